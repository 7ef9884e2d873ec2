package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/crypto/chacha20poly1305"
)

// Mode is how a cipher goes through a message.
type Mode string

// The modes. ECB and CBC work on whole blocks; the others lay a key stream over the message.
const (
	ECB      Mode = "ecb"
	CBC      Mode = "cbc"
	CTR      Mode = "ctr"
	GCM      Mode = "gcm"
	Poly1305 Mode = "poly1305"
)

// algorithm is what a cipher's name stands for. ChaCha20 has no block.
type algorithm struct {
	mode     Mode
	keyBytes int
	newBlock func(key []byte) (cipher.Block, error)
}

var algorithms = func() map[string]algorithm {
	named := map[string]algorithm{
		chaCha:         {Poly1305, chacha20poly1305.KeySize, nil},
		"des-ede3":     {ECB, 24, des.NewTripleDESCipher},
		"des-ede3-ecb": {ECB, 24, des.NewTripleDESCipher},
		"des-ede3-cbc": {CBC, 24, des.NewTripleDESCipher},
	}
	for _, bits := range []int{128, 192, 256} {
		named[fmt.Sprintf("aes%d", bits)] = algorithm{CBC, bits / 8, aes.NewCipher}
		for _, mode := range []Mode{ECB, CBC, CTR, GCM} {
			named[fmt.Sprintf("aes-%d-%s", bits, mode)] = algorithm{mode, bits / 8, aes.NewCipher}
		}
	}
	return named
}()

// AllCiphers returns the names that NewCipher takes.
func AllCiphers() []string { return slices.Sorted(maps.Keys(algorithms)) }

// Cipher is a symmetric cipher with its key and its initial vector. Its methods do not change it.
type Cipher struct {
	Mode  Mode
	iv    []byte
	block cipher.Block
	// aead is set in the modes that authenticate.
	aead cipher.AEAD
}

// NewCipher takes one of OpenSSL's names, such as aes-256-cbc.
func NewCipher(name string, key, iv []byte) (*Cipher, error) {
	named, known := algorithms[strings.ToLower(name)]
	if !known {
		return nil, fmt.Errorf("the cipher %.40q is not supported", name)
	}
	if len(key) != named.keyBytes {
		return nil, fmt.Errorf("the key of %s has %d bytes, not %d", name, named.keyBytes, len(key))
	}
	c := &Cipher{Mode: named.mode, iv: iv}
	var err error
	if c.Mode == Poly1305 {
		c.aead, err = chacha20poly1305.New(key)
	} else if c.block, err = named.newBlock(key); err == nil && c.Mode == GCM {
		c.aead, err = cipher.NewGCMWithNonceSize(c.block, len(iv))
	}
	if err != nil {
		return nil, err
	}
	if len(iv) != c.ivBytes() {
		return nil, fmt.Errorf("the initialization vector of %s has %d bytes, not %d", name, c.ivBytes(), len(iv))
	}
	return c, nil
}

func (c *Cipher) ivBytes() int {
	switch {
	case c.aead != nil:
		return c.aead.NonceSize()
	case c.Mode == ECB:
		return 0
	}
	return c.block.BlockSize()
}

// BlockSize is 0 in a mode that has a key stream.
func (c *Cipher) BlockSize() int {
	if c.Mode == ECB || c.Mode == CBC {
		return c.block.BlockSize()
	}
	return 0
}

// Authenticates reports whether the mode has a tag.
func (c *Cipher) Authenticates() bool { return c.aead != nil }

// Blocks encrypts or decrypts whole blocks, in place.
func (c *Cipher) Blocks(data []byte, decrypt bool) error {
	size := c.BlockSize()
	switch {
	case size == 0 || len(data)%size != 0:
		return errors.New("the data is not a whole number of blocks")
	case c.Mode == CBC && decrypt:
		cipher.NewCBCDecrypter(c.block, c.iv).CryptBlocks(data, data)
	case c.Mode == CBC:
		cipher.NewCBCEncrypter(c.block, c.iv).CryptBlocks(data, data)
	default:
		transform := c.block.Encrypt
		if decrypt {
			transform = c.block.Decrypt
		}
		for block := range slices.Chunk(data, size) {
			transform(block, block)
		}
	}
	return nil
}

// Stream lays the start of the key stream over data. A mode that authenticates also gives the tag of data and extra.
func (c *Cipher) Stream(data, extra []byte) (out, tag []byte) {
	if c.aead != nil {
		sealed := c.aead.Seal(nil, c.iv, data, extra)
		return sealed[:len(data)], sealed[len(data):]
	}
	out = make([]byte, len(data))
	cipher.NewCTR(c.block, c.iv).XORKeyStream(out, data)
	return out, nil
}
