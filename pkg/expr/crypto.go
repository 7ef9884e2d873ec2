package expr

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/binary"
	"fmt"
	"hash"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/sandbox"
	"github.com/belay-engine/belay/pkg/model/item"
)

const (
	// maxRandomBytes bounds one draw; a script asks again for more.
	maxRandomBytes = 1 << 16
	// maxKeyRounds bounds a key derivation, which cannot be interrupted, to a few seconds.
	maxKeyRounds = 5_000_000
)

func hashes() map[string]func() hash.Hash {
	return map[string]func() hash.Hash{
		"md5":        md5.New,
		"sha1":       sha1.New,
		"sha224":     sha256.New224,
		"sha256":     sha256.New,
		"sha384":     sha512.New384,
		"sha512":     sha512.New,
		"sha512-224": sha512.New512_224,
		"sha512-256": sha512.New512_256,
		"sha3-224":   func() hash.Hash { return sha3.New224() },
		"sha3-256":   func() hash.Hash { return sha3.New256() },
		"sha3-384":   func() hash.Hash { return sha3.New384() },
		"sha3-512":   func() hash.Hash { return sha3.New512() },
	}
}

// hashNamed also takes the spellings SHA-256 and RSA-SHA256.
func hashNamed(name string) (func() hash.Hash, error) {
	plain := strings.Replace(strings.TrimPrefix(strings.ToLower(name), "rsa-"), "sha-", "sha", 1)
	if algorithm, known := hashes()[plain]; known {
		return algorithm, nil
	}
	return nil, fmt.Errorf("the digest %q is not supported", name)
}

func cryptoLibrary() *library {
	return &library{name: "crypto", host: map[string]hostFunc{
		"hashes": func(*Scope, arguments) (item.Value, error) { return textArray(slices.Sorted(maps.Keys(hashes()))), nil },
	}, inner: map[string]realmFunc{"digest": digest, "pbkdf2": deriveKey, "random": randomBytes}}
}

// digest takes an algorithm, a message, and for an HMAC a key.
func digest(_ *realm, args arguments) (sandbox.Input, error) {
	algorithm, err := hashNamed(args.text(0))
	if err != nil {
		return sandbox.Input{}, err
	}
	sum := algorithm()
	if args.value(2) != nil {
		sum = hmac.New(algorithm, []byte(args.text(2)))
	}
	_, err = io.WriteString(sum, args.text(1))
	return sandbox.Bytes(string(sum.Sum(nil))), err
}

// deriveKey takes the arguments of pbkdf2Sync.
func deriveKey(_ *realm, args arguments) (sandbox.Input, error) {
	algorithm, err := hashNamed(args.text(4))
	if err != nil {
		return sandbox.Input{}, err
	}
	rounds, size := args.integer(2, 0), args.integer(3, 0)
	if blocks := (size-1)/algorithm().Size() + 1; rounds < 1 || size > maxRandomBytes || rounds*blocks > maxKeyRounds {
		return sandbox.Input{}, fmt.Errorf("pbkdf2 takes from 1 to %d rounds in all, for a key of up to %d bytes", maxKeyRounds, maxRandomBytes)
	}
	key, err := pbkdf2.Key(algorithm, args.text(0), []byte(args.text(1)), rounds, size)
	return sandbox.Bytes(string(key)), err
}

func randomBytes(r *realm, args arguments) (sandbox.Input, error) {
	size := min(max(args.integer(0, 0), 0), maxRandomBytes)
	raw := make([]byte, 0, size+8)
	for len(raw) < size {
		raw = binary.LittleEndian.AppendUint64(raw, r.scope.World.Random())
	}
	return sandbox.Bytes(string(raw[:size])), nil
}
