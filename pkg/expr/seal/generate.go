package seal

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"fmt"
	"io"
	"math/big"
)

// The standard library's generators ignore the randomness that they are given, so these make keys from its parts.

// GenerateEd25519 makes a key from 32 random bytes.
func GenerateEd25519(random io.Reader) (Key, error) {
	seed := make([]byte, ed25519.SeedSize)
	if _, err := io.ReadFull(random, seed); err != nil {
		return Key{}, err
	}
	return keyOf(ed25519.NewKeyFromSeed(seed))
}

// GenerateEC makes a key on a curve, by its NIST or its OpenSSL name.
func GenerateEC(name string, random io.Reader) (Key, error) {
	curve := map[string]elliptic.Curve{
		"P-256": elliptic.P256(), "prime256v1": elliptic.P256(),
		"P-384": elliptic.P384(), "secp384r1": elliptic.P384(),
		"P-521": elliptic.P521(), "secp521r1": elliptic.P521(),
	}[name]
	if curve == nil {
		return Key{}, fmt.Errorf("the curve %.20q is not supported", name)
	}
	for {
		scalar, err := randomBits(curve.Params().BitSize, random)
		if err != nil {
			return Key{}, err
		}
		if key, err := ecdsa.ParseRawPrivateKey(curve, scalar); err == nil {
			return keyOf(key)
		}
	}
}

// GenerateRSA makes a key with the exponent 65537. The search for primes ends when ctx does.
func GenerateRSA(ctx context.Context, bits int, random io.Reader) (Key, error) {
	const exponent, leastBits, mostBits = 65537, 1024, 4096
	if bits < leastBits || bits > mostBits {
		return Key{}, fmt.Errorf("a new RSA key has from %d to %d bits", leastBits, mostBits)
	}
	key, totient := &rsa.PrivateKey{PublicKey: rsa.PublicKey{N: big.NewInt(1), E: exponent}}, big.NewInt(1)
	for len(key.Primes) < 2 {
		size := (bits + len(key.Primes)) / 2
		raw, err := randomBits(size, random)
		if err != nil || ctx.Err() != nil {
			return Key{}, cmp.Or(err, context.Cause(ctx))
		}
		// With the top two bits set, the product has the full length.
		prime := new(big.Int).SetBytes(raw)
		prime.SetBit(prime, size-1, 1).SetBit(prime, size-2, 1).SetBit(prime, 0, 1)
		less := new(big.Int).Sub(prime, big.NewInt(1))
		if new(big.Int).Mod(less, big.NewInt(exponent)).Sign() != 0 && prime.ProbablyPrime(8) {
			key.Primes = append(key.Primes, prime)
			key.N.Mul(key.N, prime)
			totient.Mul(totient, less)
		}
	}
	key.D = new(big.Int).ModInverse(big.NewInt(exponent), totient)
	key.Precompute()
	if err := key.Validate(); err != nil {
		return Key{}, err
	}
	return keyOf(key)
}

func randomBits(count int, random io.Reader) ([]byte, error) {
	raw := make([]byte, (count+7)/8)
	_, err := io.ReadFull(random, raw)
	raw[0] >>= 8*len(raw) - count
	return raw, err
}
