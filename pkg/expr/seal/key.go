package seal

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-jose/go-jose/v4"
)

// These bound the time of one operation, which cannot be interrupted.
const (
	mostRSABits  = 8192
	mostKeyBytes = 16 << 10
)

var (
	pemBody = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*(?:KEY|CERTIFICATE)-----(.*?)-----END`)

	errNoKey        = errors.New("the key must be an RSA, ECDSA or Ed25519 key in PEM, without a password")
	errNoPrivateKey = errors.New("the private key must be in PEM, without a password")
)

// Key is an RSA, ECDSA or Ed25519 key.
type Key struct {
	// Private is nil in a public key.
	Private crypto.Signer
	Public  crypto.PublicKey
}

// ParsePEM reads the first key or certificate, also one whose line breaks were lost or escaped in pasting.
// Of a text that has both, it reads the private key.
func ParsePEM(pem string) (Key, error) {
	var first Key
	for _, match := range pemBody.FindAllStringSubmatch(strings.ReplaceAll(pem, `\n`, "\n"), 8) {
		der, _ := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(match[1]), "")) // a broken key fails to parse
		key, err := ParseDER(der)
		if err == nil && key.Private != nil {
			return key, nil
		}
		if first.Public == nil {
			first = key
		}
	}
	if first.Public == nil {
		return first, errNoKey
	}
	return first, nil
}

func privateKey(pem string) (Key, error) {
	key, err := ParsePEM(pem)
	if err != nil || key.Private == nil {
		return key, errNoPrivateKey
	}
	return key, nil
}

// ParseDER reads a key in the form pkcs8, pkcs1, sec1 or spki, or a certificate's.
func ParseDER(der []byte) (Key, error) {
	if len(der) > mostKeyBytes {
		return Key{}, errNoKey
	}
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return keyOf(key)
	}
	if key, err := x509.ParsePKIXPublicKey(der); err == nil {
		return keyOf(key)
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return keyOf(key)
	}
	if key, err := x509.ParsePKCS1PublicKey(der); err == nil {
		return keyOf(key)
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return keyOf(key)
	}
	if certificate, err := x509.ParseCertificate(der); err == nil {
		return keyOf(certificate.PublicKey)
	}
	return Key{}, errNoKey
}

// ParseJWK reads a JSON Web Key.
func ParseJWK(json []byte) (Key, error) {
	var jwk jose.JSONWebKey
	if len(json) > mostKeyBytes || jwk.UnmarshalJSON(json) != nil {
		return Key{}, errors.New("the JWK is not a whole RSA, EC or Ed25519 key")
	}
	return keyOf(jwk.Key)
}

func keyOf(parsed crypto.PublicKey) (Key, error) {
	key := Key{Public: parsed}
	if signer, ok := parsed.(crypto.Signer); ok {
		key = Key{signer, signer.Public()}
	}
	if key.Kind() == "" {
		return Key{}, errNoKey
	}
	if public, ok := key.Public.(*rsa.PublicKey); ok && public.N.BitLen() > mostRSABits {
		return Key{}, fmt.Errorf("an RSA key has at most %d bits", mostRSABits)
	}
	return key, nil
}

// Kind is rsa, ec or ed25519.
func (k Key) Kind() string {
	switch k.Public.(type) {
	case *rsa.PublicKey:
		return "rsa"
	case *ecdsa.PublicKey:
		return "ec"
	case ed25519.PublicKey:
		return "ed25519"
	}
	return ""
}

// DER writes the key in a form that ParseDER reads, and returns the label that this has in PEM.
func (k Key) DER(form string) (der []byte, label string, err error) {
	rsaPrivate, _ := k.Private.(*rsa.PrivateKey)
	rsaPublic, _ := k.Public.(*rsa.PublicKey)
	ecPrivate, _ := k.Private.(*ecdsa.PrivateKey)
	switch {
	case form == "pkcs8" && k.Private != nil:
		der, err = x509.MarshalPKCS8PrivateKey(k.Private)
		return der, "PRIVATE KEY", err
	case form == "spki" && k.Private == nil:
		der, err = x509.MarshalPKIXPublicKey(k.Public)
		return der, "PUBLIC KEY", err
	case form == "pkcs1" && rsaPrivate != nil:
		return x509.MarshalPKCS1PrivateKey(rsaPrivate), "RSA PRIVATE KEY", nil
	case form == "pkcs1" && rsaPublic != nil:
		return x509.MarshalPKCS1PublicKey(rsaPublic), "RSA PUBLIC KEY", nil
	case form == "sec1" && ecPrivate != nil:
		der, err = x509.MarshalECPrivateKey(ecPrivate)
		return der, "EC PRIVATE KEY", err
	}
	return nil, "", fmt.Errorf("this key cannot be written as the type %.20q", form)
}

// JWK writes the key as a JSON Web Key.
func (k Key) JWK() ([]byte, error) {
	if k.Private != nil {
		return jose.JSONWebKey{Key: k.Private}.MarshalJSON()
	}
	return jose.JSONWebKey{Key: k.Public}.MarshalJSON()
}
