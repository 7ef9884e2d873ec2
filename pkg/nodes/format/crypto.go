package format

import (
	"crypto/hmac"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/expr/seal"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func cryptoSpec() node.Spec {
	digests := []string{"hash", "hmac"}
	hashes := []string{"MD5", "SHA1", "SHA256", "SHA384", "SHA512", "SHA3-256", "SHA3-384", "SHA3-512"}
	return node.Spec{
		Type:     "n8n-nodes-base.crypto",
		Name:     "Crypto",
		Versions: []float64{1, 2},
		Doc: "Hashes, signs, encrypts or decrypts a value, or makes a random one. Version 2 takes its secrets from a `crypto` credential.\n" +
			"Belay and n8n can each decrypt what the other has encrypted.",
		Parameters: slices.Concat(
			[]node.Parameter{
				{Path: "action", Doc: "What to do.", Default: item.String("hash"), Choices: []string{"hash", "hmac", "sign", "generate"}, Before: 2},
				{Path: "action", Doc: "What to do.", Default: item.String("hash"), Choices: []string{"hash", "hmac", "sign", "generate", "encrypt", "decrypt"}, Since: 2},
				{Path: "value", Doc: "The text to work on.", Default: item.String("")},
				{Path: "dataPropertyName", Doc: "The field for the result. A dot in it is part of the name.", Default: dataKey},
			},
			only("action", digests,
				node.Parameter{Path: "type", Doc: "The hash.", Default: item.String("MD5"), Choices: hashes, Before: 2},
				node.Parameter{Path: "type", Doc: "The hash.", Default: item.String("SHA256"), Choices: hashes, Since: 2},
				node.Parameter{Path: "binaryData", Doc: "Work on a file. The item's files are then dropped."},
				node.Parameter{Path: "binaryPropertyName", Doc: "That file.", Default: dataKey},
				node.Parameter{Path: "secret", Doc: "The key for an HMAC.", Before: 2},
			),
			only("action", append(digests, "sign"),
				node.Parameter{Path: "encoding", Doc: "How to write the result.", Default: item.String("hex"), Choices: []string{"hex", "base64"}},
			),
			only("action", []string{"sign"},
				node.Parameter{Path: "algorithm", Doc: "The hash by OpenSSL's name, such as `RSA-SHA256`: MD5 or one of the SHA families."},
				node.Parameter{Path: "privateKey", Doc: "An RSA or elliptic-curve key in PEM.", Before: 2},
			),
			only("action", []string{"generate"},
				node.Parameter{Path: "encodingType", Doc: "The kind of text.", Default: item.String("uuid"), Choices: []string{"uuid", "hex", "base64", "ascii"}},
				node.Parameter{Path: "stringLength", Doc: "Its length, except for a UUID.", Default: item.Number(32)},
			),
			only("action", []string{"encrypt", "decrypt"},
				node.Parameter{Path: "mode", Doc: "Whether to use the passphrase or the RSA keys.", Default: item.String("symmetric"), Choices: []string{"symmetric", "asymmetric"}},
				node.Parameter{Path: "cipher", Doc: "The cipher for a passphrase.", Default: item.String("aes-256-gcm"), Choices: seal.Ciphers()},
			),
		),
		Compile: func(config *node.Config) (node.Program, error) {
			if algorithm := config.Param("algorithm"); config.Literal("action") == "sign" && !algorithm.Dynamic() {
				if _, known := seal.HashNamed(item.Text(algorithm.Raw())); !known {
					return node.Program{}, node.Unsupported("algorithm %q", item.Text(algorithm.Raw()))
				}
			}
			return node.Program{Each: runCrypto}, nil
		},
	}
}

func runCrypto(c *node.Context) error {
	out := c.Item()
	var result string
	var err error
	switch action := c.Text("action"); action {
	case "hash", "hmac":
		if result, err = digest(c, action == "hmac"); c.Bool("binaryData") {
			out.Files = nil
		}
	case "sign":
		result, err = sign(c)
	case "generate":
		result, err = generate(c)
	case "encrypt":
		result, err = encrypt(c)
	case "decrypt":
		result, err = decrypt(c)
	default:
		err = unknownChoice(c, "action")
	}
	if err != nil {
		return err
	}
	out.JSON = out.Object().Clone().SetText(c.Text("dataPropertyName"), result)
	c.Emit(out)
	return nil
}

// cryptoValue refuses anything but text: the hash of a missing value would look like any other.
func cryptoValue(c *node.Context) string {
	value := c.Required("value")
	if _, ok := value.(item.String); !ok {
		c.Fail(fmt.Errorf("the value must be text, not %s", item.TypeName(value)))
	}
	return item.Text(value)
}

// cryptoSecret returns a parameter in version 1, and a field of the credential after that.
func cryptoSecret(c *node.Context, parameter, credentialField string) string {
	if c.Node.Version < 2 {
		return item.Text(c.Required(parameter))
	}
	return credentialSecret(c, credentialField)
}

func credentialSecret(c *node.Context, name string) string {
	credential, err := c.Credential("crypto")
	if c.Fail(err); credential.Text(name) == "" {
		c.Fail(fmt.Errorf("the crypto credential has no %s", name))
	}
	return credential.Text(name)
}

func encodeResult(c *node.Context, data []byte) string {
	if c.Text("encoding") == "base64" {
		return base64.StdEncoding.EncodeToString(data)
	}
	return hex.EncodeToString(data)
}

func digest(c *node.Context, keyed bool) (string, error) {
	kind, known := seal.HashNamed(c.Text("type"))
	if !known {
		return "", unknownChoice(c, "type")
	}
	var sum hash.Hash
	if keyed {
		sum = hmac.New(kind.New, []byte(cryptoSecret(c, "secret", "hmacSecret")))
	} else {
		sum = kind.New()
	}
	if c.Bool("binaryData") {
		file, err := sourceFile(c, "binaryPropertyName")
		c.Fail(err)
		sum.Write(file.Data)
	} else {
		sum.Write([]byte(cryptoValue(c)))
	}
	return encodeResult(c, sum.Sum(nil)), c.Err()
}

func sign(c *node.Context) (string, error) {
	kind, known := seal.HashNamed(c.Text("algorithm"))
	if !known {
		return "", unknownChoice(c, "algorithm")
	}
	signature, err := seal.Sign(cryptoSecret(c, "privateKey", "signPrivateKey"), kind, []byte(cryptoValue(c)))
	return encodeResult(c, signature), err
}

func encrypt(c *node.Context) (string, error) {
	var sealed []byte
	var err error
	if plain := []byte(cryptoValue(c)); c.Text("mode") == "asymmetric" {
		sealed, err = seal.EncryptRSA(credentialSecret(c, "encryptionPublicKey"), plain, expr.RandomBytes{World: c.World})
	} else {
		sealed, err = seal.Encrypt(c.Text("cipher"), credentialSecret(c, "encryptionPassphrase"), plain, expr.RandomBytes{World: c.World})
	}
	return base64.StdEncoding.EncodeToString(sealed), err
}

func decrypt(c *node.Context) (string, error) {
	var plain []byte
	var err error
	if sealed := decodeBase64(cryptoValue(c)); c.Text("mode") == "asymmetric" {
		plain, err = seal.DecryptRSA(credentialSecret(c, "encryptionPrivateKey"), sealed)
	} else {
		plain, err = seal.Decrypt(c.Text("cipher"), credentialSecret(c, "encryptionPassphrase"), sealed)
	}
	return strings.ToValidUTF8(string(plain), "\uFFFD"), err
}

func generate(c *node.Context) (string, error) {
	const alphanumerics = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	var character func(random uint64) byte
	switch c.Text("encodingType") {
	case "uuid":
		id, err := uuid.NewRandomFromReader(expr.RandomBytes{World: c.World})
		return id.String(), err
	case "hex":
		character = func(random uint64) byte { return "0123456789abcdef"[random%16] }
	case "base64":
		character = func(random uint64) byte { return alphanumerics[random%uint64(len(alphanumerics))] }
	case "ascii":
		character = func(random uint64) byte { return byte(random % 128) }
	default:
		return "", unknownChoice(c, "encodingType")
	}
	length, spending := c.Int("stringLength"), newBudget(c)
	if length < 0 {
		return "", fmt.Errorf("the length must not be negative, and is %d", length)
	}
	if !spending.Spend(length) {
		return "", spending.Err()
	}
	text := make([]byte, length)
	for i := 0; i < length && spending.Spend(0); i++ {
		text[i] = character(c.World.Random())
	}
	return string(text), spending.Err()
}
