package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"golang.org/x/crypto/chacha20poly1305"
	"golang.org/x/crypto/scrypt"
)

// A sealed value is a version byte, a salt, a nonce, the tag and the ciphertext. These are where each starts.
const (
	saltAt  = 1
	nonceAt = saltAt + 16
	tagAt   = nonceAt + 12
	textAt  = tagAt + 16

	version = 1
)

const chaCha = "chacha20-poly1305"

var keyLengths = map[string]int{"aes-128-gcm": 16, "aes-192-gcm": 24, "aes-256-gcm": 32, chaCha: 32}

// Ciphers returns the names that Encrypt and Decrypt take.
func Ciphers() []string { return slices.Sorted(maps.Keys(keyLengths)) }

func newCipher(name, passphrase string, salt []byte) (cipher.AEAD, error) {
	const cost, blockSize, parallelism = 1 << 16, 8, 1
	length, known := keyLengths[name]
	if !known {
		return nil, fmt.Errorf("the cipher %q is none of %q", name, Ciphers())
	}
	key, err := scrypt.Key([]byte(passphrase), salt, cost, blockSize, parallelism, length)
	if err != nil {
		return nil, err
	}
	if name == chaCha {
		return chacha20poly1305.New(key)
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCM(block)
}

// Encrypt seals plain under a key that scrypt derives from the passphrase.
func Encrypt(cipherName, passphrase string, plain []byte, random io.Reader) ([]byte, error) {
	header := make([]byte, tagAt)
	header[0] = version
	if _, err := io.ReadFull(random, header[saltAt:]); err != nil {
		return nil, err
	}
	aead, err := newCipher(cipherName, passphrase, header[saltAt:nonceAt])
	if err != nil {
		return nil, err
	}
	sealed := aead.Seal(nil, header[nonceAt:], plain, nil)
	return slices.Concat(header, sealed[len(plain):], sealed[:len(plain)]), nil
}

// Decrypt undoes Encrypt.
func Decrypt(cipherName, passphrase string, sealed []byte) ([]byte, error) {
	if len(sealed) < textAt || sealed[0] != version {
		return nil, errors.New("the value was not encrypted by a Crypto node with a passphrase")
	}
	aead, err := newCipher(cipherName, passphrase, sealed[saltAt:nonceAt])
	if err != nil {
		return nil, err
	}
	plain, err := aead.Open(nil, sealed[nonceAt:tagAt], slices.Concat(sealed[textAt:], sealed[tagAt:textAt]), nil)
	if err != nil {
		return nil, errors.New("cannot decrypt the value: the passphrase or the cipher is wrong, or the value was changed")
	}
	return plain, nil
}

// EncryptRSA encrypts with OAEP and SHA-256.
func EncryptRSA(publicPEM string, plain []byte, random io.Reader) ([]byte, error) {
	der := keyBytes(publicPEM)
	parsed, _ := x509.ParsePKIXPublicKey(der)
	key, ok := parsed.(*rsa.PublicKey)
	if !ok {
		var err error
		if key, err = x509.ParsePKCS1PublicKey(der); err != nil {
			return nil, errors.New("the public key must be an RSA key in PEM")
		}
	}
	if longest := key.Size() - 2*sha256.Size - 2; len(plain) > longest {
		return nil, fmt.Errorf("the value has %d bytes, and this key encrypts at most %d; use a passphrase instead", len(plain), longest)
	}
	return rsa.EncryptOAEP(sha256.New(), random, key, plain, nil)
}

// DecryptRSA undoes EncryptRSA.
func DecryptRSA(privatePEM string, sealed []byte) ([]byte, error) {
	parsed, err := privateKey(privatePEM)
	if err != nil {
		return nil, err
	}
	key, ok := parsed.(*rsa.PrivateKey)
	if !ok {
		return nil, errors.New("the private key must be an RSA key")
	}
	plain, err := rsa.DecryptOAEP(sha256.New(), nil, key, sealed, nil)
	if err != nil {
		return nil, errors.New("cannot decrypt the value: the key is wrong, or the value was changed")
	}
	return plain, nil
}
