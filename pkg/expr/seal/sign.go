package seal

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/asn1"
	"errors"
	"io"
	"math/big"
)

// Scheme is a way to sign. By default an RSA key signs with PKCS #1 v1.5, and an ECDSA key deterministically, in DER.
type Scheme struct {
	// Hash is 0 for Ed25519, which has its own.
	Hash crypto.Hash
	// PSS, if set, is an RSA key's padding.
	PSS *rsa.PSSOptions
	// Plain writes ECDSA's two numbers side by side, as a JWT has them.
	Plain bool
}

type ecdsaSignature struct{ R, S *big.Int }

// Sign signs with a private key in PEM, in the default way.
func Sign(pem string, hash crypto.Hash, message []byte) ([]byte, error) {
	key, err := privateKey(pem)
	if err != nil {
		return nil, err
	}
	return Scheme{Hash: hash}.Sign(key, message, nil)
}

func (s Scheme) check(key Key) error {
	if (s.Hash == 0) != (key.Kind() == "ed25519") {
		return errors.New("an Ed25519 key signs without a digest, and an RSA or ECDSA key with one")
	}
	return nil
}

// Sign returns a signature. Only PSS draws on random.
func (s Scheme) Sign(key Key, message []byte, random io.Reader) ([]byte, error) {
	if err := s.check(key); err != nil {
		return nil, err
	}
	switch private := key.Private.(type) {
	case ed25519.PrivateKey:
		return ed25519.Sign(private, message), nil
	case *rsa.PrivateKey:
		if s.PSS != nil {
			return rsa.SignPSS(random, private, s.Hash, digest(s.Hash, message), s.PSS)
		}
		return private.Sign(nil, digest(s.Hash, message), s.Hash)
	case *ecdsa.PrivateKey:
		der, err := private.Sign(nil, digest(s.Hash, message), s.Hash)
		if err != nil || !s.Plain {
			return der, err
		}
		var numbers ecdsaSignature
		if _, err := asn1.Unmarshal(der, &numbers); err != nil {
			return nil, err
		}
		size := numberSize(&private.PublicKey)
		return append(numbers.R.FillBytes(make([]byte, size)), numbers.S.FillBytes(make([]byte, size))...), nil
	}
	return nil, errors.New("signing needs a private key")
}

// Verify reports whether a signature is right. It fails only if the key does not suit the scheme.
func (s Scheme) Verify(key Key, message, signature []byte) (bool, error) {
	if err := s.check(key); err != nil {
		return false, err
	}
	switch public := key.Public.(type) {
	case ed25519.PublicKey:
		return ed25519.Verify(public, message, signature), nil
	case *rsa.PublicKey:
		if s.PSS != nil {
			return rsa.VerifyPSS(public, s.Hash, digest(s.Hash, message), signature, s.PSS) == nil, nil
		}
		return rsa.VerifyPKCS1v15(public, s.Hash, digest(s.Hash, message), signature) == nil, nil
	case *ecdsa.PublicKey:
		if !s.Plain {
			return ecdsa.VerifyASN1(public, digest(s.Hash, message), signature), nil
		}
		if size := numberSize(public); len(signature) == 2*size {
			return ecdsa.Verify(public, digest(s.Hash, message), new(big.Int).SetBytes(signature[:size]), new(big.Int).SetBytes(signature[size:])), nil
		}
	}
	return false, nil
}

func numberSize(key *ecdsa.PublicKey) int { return (key.Params().BitSize + 7) / 8 }
