package expr

import (
	"crypto/subtle"

	"github.com/belay-engine/belay/pkg/expr/sandbox"
	"github.com/belay-engine/belay/pkg/expr/seal"
	"github.com/belay-engine/belay/pkg/model/item"
)

// ciphersLibrary keeps a cipher's state in JavaScript, where it counts as the script's memory.
// So its host functions take a name, a key and an initial vector first.
func ciphersLibrary() *library {
	return &library{name: "ciphers", host: map[string]hostFunc{
		"names": func(*Scope, arguments) (item.Value, error) { return textArray(seal.AllCiphers()), nil },
	}, inner: map[string]realmFunc{
		"describe": withCipher(func(c *seal.Cipher, _ arguments) (sandbox.Input, error) {
			return sandbox.Data(item.NewObject(2).Set("blockSize", item.Number(c.BlockSize())).Set("authenticates", item.Bool(c.Authenticates()))), nil
		}),
		"blocks": withCipher(func(c *seal.Cipher, args arguments) (sandbox.Input, error) {
			data := args.bytes(0)
			return bytesResult(data, c.Blocks(data, item.Truthy(args.value(1))))
		}),
		"stream": withCipher(func(c *seal.Cipher, args arguments) (sandbox.Input, error) {
			out, _ := c.Stream(args.bytes(0), nil)
			return bytesResult(out, nil)
		}),
		"tag": withCipher(func(c *seal.Cipher, args arguments) (sandbox.Input, error) {
			_, tag := c.Stream(args.bytes(0), args.bytes(1))
			return bytesResult(tag, nil)
		}),
		"xor": func(_ *realm, args arguments) (sandbox.Input, error) {
			data := args.bytes(0)
			return bytesResult(data[:subtle.XORBytes(data, data, args.bytes(1))], nil)
		},
	}}
}

func withCipher(use func(*seal.Cipher, arguments) (sandbox.Input, error)) realmFunc {
	return func(_ *realm, args arguments) (sandbox.Input, error) {
		c, err := seal.NewCipher(args.text(0), args.bytes(1), args.bytes(2))
		if err != nil {
			return sandbox.Input{}, err
		}
		return use(c, args[min(len(args), 3):])
	}
}
