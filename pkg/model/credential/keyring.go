// Package credential knows the credential types, and seals what must not be stored in the clear.
package credential

import (
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/crypto/chacha20poly1305"
	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/pb"
)

// maxKeys is how many keys a sealed value's first byte can name.
const maxKeys = 256

// Keyring seals what must not be stored in the clear. Its keys are random, and
// are themselves stored sealed with the operator's key, so that key can change
// without rewriting history.
type Keyring struct {
	keys atomic.Pointer[keys]
}

type keys struct {
	raw     [][]byte
	ciphers []cipher.AEAD
}

// NewKeyring returns a keyring with one fresh key.
func NewKeyring() *Keyring { return KeyringOf(randomKey()) }

// KeyringOf returns a keyring with a known key, for a run whose signatures must be the same each time.
func KeyringOf(key []byte) *Keyring {
	k := &Keyring{}
	k.use([][]byte{key})
	return k
}

func randomKey() []byte {
	key := make([]byte, chacha20poly1305.KeySize)
	_, _ = rand.Read(key) // never fails
	return key
}

func newCipher(secret []byte) cipher.AEAD {
	key := sha256.Sum256(secret)
	aead, _ := chacha20poly1305.NewX(key[:]) // fails only for a key of another size
	return aead
}

func (k *Keyring) use(raw [][]byte) {
	set := &keys{raw: raw}
	for _, key := range raw {
		set.ciphers = append(set.ciphers, newCipher(key))
	}
	k.keys.Store(set)
}

// Export returns the keys sealed with the operator's key.
func (k *Keyring) Export(operatorKey string) []byte {
	return seal(nil, newCipher([]byte(operatorKey)), pb.Encode(&pb.Keys{Keys: k.keys.Load().raw}))
}

// Import replaces the keys with exported ones that one of the operator's keys opens.
func (k *Keyring) Import(exported []byte, operatorKeys ...string) error {
	for _, operatorKey := range operatorKeys {
		var stored pb.Keys
		if plain, err := open(newCipher([]byte(operatorKey)), exported); err == nil && proto.Unmarshal(plain, &stored) == nil {
			k.use(stored.Keys)
			return nil
		}
	}
	return errors.New("BELAY_ENCRYPTION_KEY is not the key that this store was set up with")
}

// Rotated returns a copy that seals with a fresh key and still opens all that k does.
func (k *Keyring) Rotated() (*Keyring, error) {
	raw := k.keys.Load().raw
	if len(raw) == maxKeys {
		return nil, fmt.Errorf("the key can be rotated at most %d times", maxKeys-1)
	}
	rotated := &Keyring{}
	rotated.use(append(slices.Clone(raw), randomKey()))
	return rotated, nil
}

// Seal encrypts and authenticates plain with the newest key.
func (k *Keyring) Seal(plain []byte) []byte {
	ciphers := k.keys.Load().ciphers
	return seal([]byte{byte(len(ciphers) - 1)}, ciphers[len(ciphers)-1], plain)
}

// Open reverses Seal.
func (k *Keyring) Open(sealed []byte) ([]byte, error) {
	ciphers := k.keys.Load().ciphers
	if len(sealed) == 0 || int(sealed[0]) >= len(ciphers) {
		return nil, errors.New("sealed with a key that this process does not have")
	}
	return open(ciphers[sealed[0]], sealed[1:])
}

// SealMessage is Seal for a message.
func (k *Keyring) SealMessage(message proto.Message) []byte { return k.Seal(pb.Encode(message)) }

// OpenMessage reverses SealMessage.
func (k *Keyring) OpenMessage(sealed []byte, message proto.Message) error {
	plain, err := k.Open(sealed)
	if err != nil {
		return err
	}
	return proto.Unmarshal(plain, message)
}

// Sign returns an unguessable token for a text. Rotation does not change it.
func (k *Keyring) Sign(text string) string {
	mac := hmac.New(sha256.New, k.keys.Load().raw[0])
	mac.Write([]byte(text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:24])
}

func seal(prefix []byte, aead cipher.AEAD, plain []byte) []byte {
	start := len(prefix) + aead.NonceSize()
	out := make([]byte, start, start+len(plain)+aead.Overhead())
	nonce := out[copy(out, prefix):]
	_, _ = rand.Read(nonce) // never fails
	return aead.Seal(out, nonce, plain, nil)
}

func open(aead cipher.AEAD, sealed []byte) ([]byte, error) {
	if len(sealed) < aead.NonceSize() {
		return nil, errors.New("sealed data is cut short")
	}
	return aead.Open([]byte{}, sealed[:aead.NonceSize()], sealed[aead.NonceSize():], nil)
}
