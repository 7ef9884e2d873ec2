package expr

import (
	"cmp"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"fmt"

	"github.com/belay-engine/belay/pkg/expr/sandbox"
	"github.com/belay-engine/belay/pkg/expr/seal"
	"github.com/belay-engine/belay/pkg/model/item"
)

// Node's crypto.constants.
const (
	pkcs1Padding = 1
	oaepPadding  = 4
	pssPadding   = 6

	saltAsDigest = -1
)

// keyPairsLibrary is signatures and RSA encryption. JavaScript holds a key as PEM,
// which most host functions take first, with Node's options after it.
func keyPairsLibrary() *library {
	return &library{name: "keypairs", inner: map[string]realmFunc{
		"read":     readKey,
		"generate": generateKey,
		"write":    withKey(writeKey),
		"sign":     withKey(sign),
		"verify":   withKey(verify),
		"encrypt":  withKey(encryptForKey),
		"decrypt":  withKey(decryptWithKey),
	}}
}

// keyCall is a host function's call, with the arguments that follow the key and the options.
type keyCall struct {
	arguments
	key     seal.Key
	options *item.Object
	random  RandomBytes
}

func withKey(use func(keyCall) (sandbox.Input, error)) realmFunc {
	return func(r *realm, args arguments) (sandbox.Input, error) {
		key, err := seal.ParsePEM(args.text(0))
		if err != nil {
			return sandbox.Input{}, err
		}
		return use(keyCall{args[min(len(args), 2):], key, args.object(1), RandomBytes{r.scope.World}})
	}
}

func (c keyCall) option(name string, otherwise int) int {
	return arguments{c.options.Get(name)}.integer(0, otherwise)
}

// readKey takes a format, a key in it, and whether only its public half is wanted.
func readKey(_ *realm, args arguments) (sandbox.Input, error) {
	var key seal.Key
	var err error
	switch args.text(0) {
	case "der":
		key, err = seal.ParseDER(args.bytes(1))
	case "jwk":
		key, err = seal.ParseJWK(args.bytes(1))
	default:
		key, err = seal.ParsePEM(args.text(1))
	}
	if item.Truthy(args.value(2)) {
		key.Private = nil
	} else if err == nil && key.Private == nil {
		err = errors.New("this is a public key, and a private one is needed")
	}
	return describeKey(key, err)
}

// generateKey takes the arguments of generateKeyPairSync.
func generateKey(r *realm, args arguments) (sandbox.Input, error) {
	random, options := RandomBytes{r.scope.World}, keyCall{options: args.object(1)}
	switch kind := args.text(0); kind {
	case "rsa":
		if options.option("publicExponent", 65537) != 65537 {
			return sandbox.Input{}, errors.New("a new RSA key's exponent is 65537")
		}
		return describeKey(seal.GenerateRSA(r.scope.Ctx, options.option("modulusLength", 0), random))
	case "ec":
		return describeKey(seal.GenerateEC(args.object(1).Text("namedCurve"), random))
	case "ed25519":
		return describeKey(seal.GenerateEd25519(random))
	default:
		return sandbox.Input{}, fmt.Errorf("the key type %.20q is not supported", kind)
	}
}

func describeKey(key seal.Key, err error) (sandbox.Input, error) {
	if err != nil {
		return sandbox.Input{}, err
	}
	form := "pkcs8"
	if key.Private == nil {
		form = "spki"
	}
	der, label, err := key.DER(form)
	encoded := pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der})
	return sandbox.Data(item.NewObject(2).SetText("pem", string(encoded)).SetText("kind", key.Kind())), err
}

func writeKey(c keyCall) (sandbox.Input, error) {
	if c.options.Text("format") == "jwk" {
		return bytesResult(c.key.JWK())
	}
	der, label, err := c.key.DER(c.options.Text("type"))
	if c.options.Text("format") == "der" {
		return bytesResult(der, err)
	}
	return bytesResult(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}), err)
}

// scheme reads the options, and the digest's name from the first argument.
func (c keyCall) scheme() (scheme seal.Scheme, err error) {
	scheme.Plain = c.options.Text("dsaEncoding") == "ieee-p1363"
	switch padding, salt := c.option("padding", pkcs1Padding), c.option("saltLength", saltAsDigest-1); {
	case padding == pkcs1Padding:
	case padding != pssPadding || salt == 0:
		return scheme, errors.New("a signature's padding is RSA_PKCS1_PADDING, or RSA_PKCS1_PSS_PADDING with a salt")
	case salt < saltAsDigest:
		scheme.PSS = &rsa.PSSOptions{SaltLength: rsa.PSSSaltLengthAuto}
	default:
		scheme.PSS = &rsa.PSSOptions{SaltLength: salt}
	}
	if name := c.text(0); name != "" || c.key.Kind() != "ed25519" {
		scheme.Hash, err = hashNamed(cmp.Or(name, "sha256"))
	}
	return scheme, err
}

func sign(c keyCall) (sandbox.Input, error) {
	scheme, err := c.scheme()
	if err != nil {
		return sandbox.Input{}, err
	}
	return bytesResult(scheme.Sign(c.key, c.bytes(1), c.random))
}

func verify(c keyCall) (sandbox.Input, error) {
	scheme, err := c.scheme()
	if err != nil {
		return sandbox.Input{}, err
	}
	valid, err := scheme.Verify(c.key, c.bytes(1), c.bytes(2))
	return boolean(valid), err
}

// oaep reads the options, and the label from the second argument.
func (c keyCall) oaep() (seal.OAEP, error) {
	if c.option("padding", oaepPadding) != oaepPadding {
		return seal.OAEP{}, errors.New("the padding must be RSA_PKCS1_OAEP_PADDING or, to encrypt, RSA_PKCS1_PADDING")
	}
	hash, err := hashNamed(cmp.Or(c.options.Text("oaepHash"), "sha1"))
	return seal.OAEP{Hash: hash, Label: c.bytes(1)}, err
}

func encryptForKey(c keyCall) (sandbox.Input, error) {
	if c.option("padding", oaepPadding) == pkcs1Padding {
		return bytesResult(seal.EncryptPKCS1(c.key, c.bytes(0), c.random))
	}
	padding, err := c.oaep()
	if err != nil {
		return sandbox.Input{}, err
	}
	return bytesResult(padding.Encrypt(c.key, c.bytes(0), c.random))
}

func decryptWithKey(c keyCall) (sandbox.Input, error) {
	padding, err := c.oaep()
	if err != nil {
		return sandbox.Input{}, err
	}
	return bytesResult(padding.Decrypt(c.key, c.bytes(0)))
}
