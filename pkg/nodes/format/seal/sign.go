// Package seal signs, encrypts and decrypts in the forms of n8n's Crypto node.
// It draws on no randomness but what its caller hands it.
package seal

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"regexp"
	"strings"

	// These make their hashes available through crypto.Hash.
	_ "crypto/md5"
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha3"
	_ "crypto/sha512"
)

var (
	hashes = map[string]crypto.Hash{
		"md5": crypto.MD5, "sha1": crypto.SHA1, "sha1-2": crypto.SHA1,
		"sha224": crypto.SHA224, "sha256": crypto.SHA256, "sha384": crypto.SHA384, "sha512": crypto.SHA512,
		"sha512-224": crypto.SHA512_224, "sha512-256": crypto.SHA512_256,
		"sha3-224": crypto.SHA3_224, "sha3-256": crypto.SHA3_256, "sha3-384": crypto.SHA3_384, "sha3-512": crypto.SHA3_512,
	}
	hashAffixes = strings.NewReplacer("id-rsassa-pkcs1-v1_5-with-", "", "withrsaencryption", "", "rsa-", "", "ssl3-", "", "/", "-")

	pemBody = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*KEY-----(.*?)-----END`)
)

// HashNamed returns the hash for one of OpenSSL's names, such as SHA256 or RSA-SHA256.
func HashNamed(name string) (crypto.Hash, bool) {
	hash, known := hashes[hashAffixes.Replace(strings.ToLower(name))]
	return hash, known
}

// keyBytes returns the DER of a key in PEM, also one whose line breaks were lost or escaped in pasting.
func keyBytes(pem string) []byte {
	match := pemBody.FindStringSubmatch(strings.ReplaceAll(pem, `\n`, "\n"))
	if match == nil {
		return nil
	}
	der, _ := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(match[1]), "")) // a broken key fails to parse
	return der
}

func privateKey(pem string) (crypto.PrivateKey, error) {
	der := keyBytes(pem)
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key, nil
	}
	return nil, errors.New("the private key must be in PEM, without a password")
}

// Sign returns a PKCS #1 v1.5 signature for an RSA key, and a deterministic ECDSA one for an elliptic-curve key.
func Sign(pem string, hash crypto.Hash, message []byte) ([]byte, error) {
	key, err := privateKey(pem)
	if err != nil {
		return nil, err
	}
	sum := hash.New()
	sum.Write(message)
	switch key := key.(type) {
	case *rsa.PrivateKey:
		return key.Sign(nil, sum.Sum(nil), hash)
	case *ecdsa.PrivateKey:
		return key.Sign(nil, sum.Sum(nil), hash)
	}
	return nil, errors.New("the private key must be an RSA or ECDSA key")
}
