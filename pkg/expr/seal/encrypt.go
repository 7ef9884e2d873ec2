package seal

import (
	"errors"
	"fmt"
	"io"
	"slices"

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

// Ciphers returns the names that Encrypt and Decrypt take.
func Ciphers() []string { return []string{"aes-128-gcm", "aes-192-gcm", "aes-256-gcm", chaCha} }

// cipherFor takes the salt and the nonce from a sealed value's header.
func cipherFor(name, passphrase string, header []byte) (*Cipher, error) {
	const cost, blockSize, parallelism = 1 << 16, 8, 1
	if !slices.Contains(Ciphers(), name) {
		return nil, fmt.Errorf("the cipher %q is none of %q", name, Ciphers())
	}
	key, err := scrypt.Key([]byte(passphrase), header[saltAt:nonceAt], cost, blockSize, parallelism, algorithms[name].keyBytes)
	if err != nil {
		return nil, err
	}
	return NewCipher(name, key, header[nonceAt:tagAt])
}

// Encrypt seals plain under a key that scrypt derives from the passphrase.
func Encrypt(cipherName, passphrase string, plain []byte, random io.Reader) ([]byte, error) {
	header := make([]byte, tagAt)
	header[0] = version
	if _, err := io.ReadFull(random, header[saltAt:]); err != nil {
		return nil, err
	}
	c, err := cipherFor(cipherName, passphrase, header)
	if err != nil {
		return nil, err
	}
	text, tag := c.Stream(plain, nil)
	return slices.Concat(header, tag, text), nil
}

// Decrypt undoes Encrypt.
func Decrypt(cipherName, passphrase string, sealed []byte) ([]byte, error) {
	if len(sealed) < textAt || sealed[0] != version {
		return nil, errors.New("the value was not encrypted by a Crypto node with a passphrase")
	}
	c, err := cipherFor(cipherName, passphrase, sealed)
	if err != nil {
		return nil, err
	}
	plain, err := c.aead.Open(nil, c.iv, slices.Concat(sealed[textAt:], sealed[tagAt:textAt]), nil)
	if err != nil {
		return nil, errors.New("cannot decrypt the value: the passphrase or the cipher is wrong, or the value was changed")
	}
	return plain, nil
}
