// Package seal signs, encrypts and decrypts, for scripts and for n8n's Crypto node.
// It draws on no randomness but what its caller hands it, so a try that runs again gives the same bytes.
package seal

import (
	"crypto"
	"maps"
	"slices"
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
		"md5": crypto.MD5, "sha1": crypto.SHA1,
		"sha224": crypto.SHA224, "sha256": crypto.SHA256, "sha384": crypto.SHA384, "sha512": crypto.SHA512,
		"sha512-224": crypto.SHA512_224, "sha512-256": crypto.SHA512_256,
		"sha3-224": crypto.SHA3_224, "sha3-256": crypto.SHA3_256, "sha3-384": crypto.SHA3_384, "sha3-512": crypto.SHA3_512,
	}
	hashSpellings = strings.NewReplacer(
		"id-rsassa-pkcs1-v1_5-with-", "", "withrsaencryption", "", "rsa-", "", "ssl3-", "", "/", "-", "sha1-2", "sha1", "sha-", "sha",
	)
)

// Hashes returns the plain names of the hashes.
func Hashes() []string { return slices.Sorted(maps.Keys(hashes)) }

// HashNamed returns the hash for one of OpenSSL's names, such as SHA256, SHA-256 or RSA-SHA256.
func HashNamed(name string) (crypto.Hash, bool) {
	hash, known := hashes[hashSpellings.Replace(strings.ToLower(name))]
	return hash, known
}

func digest(hash crypto.Hash, message []byte) []byte {
	sum := hash.New()
	sum.Write(message)
	return sum.Sum(nil)
}
