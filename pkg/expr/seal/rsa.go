package seal

import (
	"crypto"
	"crypto/rsa"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
)

var errNotRSA = errors.New("the public key must be an RSA key in PEM")

// OAEP is the padding for RSA encryption.
type OAEP struct {
	Hash  crypto.Hash
	Label []byte
}

// EncryptRSA encrypts with OAEP and SHA-256.
func EncryptRSA(publicPEM string, plain []byte, random io.Reader) ([]byte, error) {
	key, err := ParsePEM(publicPEM)
	if err != nil {
		return nil, errNotRSA
	}
	return OAEP{Hash: crypto.SHA256}.Encrypt(key, plain, random)
}

// DecryptRSA undoes EncryptRSA.
func DecryptRSA(privatePEM string, sealed []byte) ([]byte, error) {
	key, err := privateKey(privatePEM)
	if err != nil {
		return nil, err
	}
	return OAEP{Hash: crypto.SHA256}.Decrypt(key, sealed)
}

// encrypting returns the RSA key, if it has room for the value and its padding.
func encrypting(key Key, plain []byte, padding int) (*rsa.PublicKey, error) {
	public, ok := key.Public.(*rsa.PublicKey)
	if !ok {
		return nil, errNotRSA
	}
	if longest := public.Size() - padding; len(plain) > longest {
		return nil, fmt.Errorf("the value has %d bytes, and this key encrypts at most %d; use a passphrase instead", len(plain), longest)
	}
	return public, nil
}

// Encrypt encrypts for the owner of an RSA key.
func (o OAEP) Encrypt(key Key, plain []byte, random io.Reader) ([]byte, error) {
	public, err := encrypting(key, plain, 2*o.Hash.Size()+2)
	if err != nil {
		return nil, err
	}
	return rsa.EncryptOAEP(o.Hash.New(), random, public, plain, o.Label)
}

// Decrypt undoes Encrypt.
func (o OAEP) Decrypt(key Key, sealed []byte) ([]byte, error) {
	private, ok := key.Private.(*rsa.PrivateKey)
	if !ok {
		return nil, errors.New("the private key must be an RSA key")
	}
	plain, err := rsa.DecryptOAEP(o.Hash.New(), nil, private, sealed, o.Label)
	if err != nil {
		return nil, errors.New("cannot decrypt the value: the key is wrong, or the value was changed")
	}
	return plain, nil
}

// EncryptPKCS1 encrypts with the padding of PKCS #1 v1.5, which some payment APIs still ask for.
// The standard library's function ignores the randomness that it is given.
func EncryptPKCS1(key Key, plain []byte, random io.Reader) ([]byte, error) {
	const leastPadding = 11
	public, err := encrypting(key, plain, leastPadding)
	if err != nil {
		return nil, err
	}
	filler := make([]byte, public.Size()-len(plain)-3)
	for i := range filler {
		for filler[i] == 0 {
			if _, err := io.ReadFull(random, filler[i:i+1]); err != nil {
				return nil, err
			}
		}
	}
	padded := new(big.Int).SetBytes(slices.Concat([]byte{0, 2}, filler, []byte{0}, plain))
	return padded.Exp(padded, big.NewInt(int64(public.E)), public.N).FillBytes(make([]byte, public.Size())), nil
}
