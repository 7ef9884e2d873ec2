package expr

import (
	"crypto"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/pbkdf2"
	"encoding/binary"
	"fmt"
	"io"

	"golang.org/x/crypto/scrypt"

	"github.com/belay-engine/belay/pkg/expr/sandbox"
	"github.com/belay-engine/belay/pkg/expr/seal"
	"github.com/belay-engine/belay/pkg/model/item"
)

const (
	// maxRandomBytes bounds one draw; a script asks again for more.
	maxRandomBytes = 1 << 16
	// maxKeyRounds bounds a key derivation, which cannot be interrupted, to a few seconds.
	maxKeyRounds = 5_000_000
	// maxScryptBytes does the same for scrypt, whose memory is outside the script's.
	maxScryptBytes = 64 << 20
)

func hashNamed(name string) (crypto.Hash, error) {
	if algorithm, known := seal.HashNamed(name); known {
		return algorithm, nil
	}
	return 0, fmt.Errorf("the digest %q is not supported", name)
}

func bytesResult(raw []byte, err error) (sandbox.Input, error) {
	return sandbox.Bytes(string(raw)), err
}

func cryptoLibrary() *library {
	return &library{name: "crypto", host: map[string]hostFunc{
		"lacking": hostLacking("crypto"),
		"hashes":  func(*Scope, arguments) (item.Value, error) { return textArray(seal.Hashes()), nil },
	}, inner: map[string]realmFunc{"digest": digest, "pbkdf2": deriveKey, "hkdf": expandKey, "scrypt": stretchKey, "random": randomBytes}}
}

// digest takes an algorithm, a message, and for an HMAC a key.
func digest(_ *realm, args arguments) (sandbox.Input, error) {
	algorithm, err := hashNamed(args.text(0))
	if err != nil {
		return sandbox.Input{}, err
	}
	sum := algorithm.New()
	if args.value(2) != nil {
		sum = hmac.New(algorithm.New, []byte(args.text(2)))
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
	if blocks := (size-1)/algorithm.Size() + 1; rounds < 1 || size > maxRandomBytes || rounds*blocks > maxKeyRounds {
		return sandbox.Input{}, fmt.Errorf("pbkdf2 takes from 1 to %d rounds in all, for a key of up to %d bytes", maxKeyRounds, maxRandomBytes)
	}
	key, err := pbkdf2.Key(algorithm.New, args.text(0), []byte(args.text(1)), rounds, size)
	return sandbox.Bytes(string(key)), err
}

// expandKey takes the arguments of hkdfSync.
func expandKey(_ *realm, args arguments) (sandbox.Input, error) {
	algorithm, err := hashNamed(args.text(0))
	if err != nil {
		return sandbox.Input{}, err
	}
	return bytesResult(hkdf.Key(algorithm.New, args.bytes(1), args.bytes(2), args.text(3), max(args.integer(4, 0), 0)))
}

// stretchKey takes scrypt's password, salt, key length, N, r and p.
func stretchKey(_ *realm, args arguments) (sandbox.Input, error) {
	size, cost, blockSize, parallelism := args.integer(2, -1), args.integer(3, 0), args.integer(4, 0), args.integer(5, 0)
	work := 128 * float64(cost) * float64(blockSize) * float64(parallelism)
	if size < 0 || size > maxRandomBytes || min(cost, blockSize, parallelism) < 1 || work > maxScryptBytes {
		return sandbox.Input{}, fmt.Errorf("scrypt takes 128*N*r*p up to %d MiB, for a key of up to %d bytes", maxScryptBytes>>20, maxRandomBytes)
	}
	return bytesResult(scrypt.Key(args.bytes(0), args.bytes(1), cost, blockSize, parallelism, size))
}

func randomBytes(r *realm, args arguments) (sandbox.Input, error) {
	raw := make([]byte, min(max(args.integer(0, 0), 0), maxRandomBytes))
	_, err := RandomBytes{r.scope.World}.Read(raw)
	return bytesResult(raw, err)
}

// RandomBytes reads the journaled chance of a try, so that the try draws the same when it runs again.
type RandomBytes struct{ World World }

func (r RandomBytes) Read(into []byte) (int, error) {
	for at := 0; at < len(into); at += 8 {
		copy(into[at:], binary.LittleEndian.AppendUint64(nil, r.World.Random()))
	}
	return len(into), nil
}
