package expr

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf16"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/belay-engine/belay/pkg/expr/sandbox"
	"github.com/belay-engine/belay/pkg/model/item"
)

func bufferLibrary() *library {
	return &library{
		name:    "buffer",
		only:    scripts,
		globals: []string{"Buffer", "TextEncoder", "TextDecoder", "atob", "btoa"},
		host:    map[string]hostFunc{"toText": bytesToText, "decodeCharset": decodeCharset},
		inner:   map[string]realmFunc{"toBytes": textToBytes},
	}
}

func unknownEncoding(name string) error { return fmt.Errorf("TypeError: Unknown encoding: %s", name) }

// textToBytes is Buffer.from(text, encoding).
func textToBytes(_ *realm, args arguments) (sandbox.Input, error) {
	text := args.text(0)
	var raw []byte
	switch encoding := strings.ToLower(args.text(1)); encoding {
	case "", "utf8", "utf-8":
		return sandbox.Bytes(text), nil
	case "base64", "base64url":
		raw = decodeBase64(text)
	case "hex":
		raw, _ = hex.DecodeString(text) // Buffer keeps what comes before a bad digit
	case "latin1", "binary", "ascii":
		for _, unit := range utf16.Encode([]rune(text)) {
			raw = append(raw, byte(unit))
		}
	case "utf16le", "utf-16le", "ucs2", "ucs-2":
		for _, unit := range utf16.Encode([]rune(text)) {
			raw = append(raw, byte(unit), byte(unit>>8))
		}
	default:
		return sandbox.Input{}, unknownEncoding(encoding)
	}
	return sandbox.Bytes(string(raw)), nil
}

// decodeBase64 is as lenient as Buffer: it takes both alphabets, skips other characters and stops at padding.
func decodeBase64(text string) []byte {
	text, _, _ = strings.Cut(text, "=")
	digits := strings.Map(func(r rune) rune {
		switch {
		case r == '-':
			return '+'
		case r == '_':
			return '/'
		case r >= 'a' && r <= 'z', r >= 'A' && r <= 'Z', r >= '0' && r <= '9', r == '+', r == '/':
			return r
		}
		return -1
	}, text)
	raw, _ := base64.RawStdEncoding.DecodeString(digits) // only a last lone digit can be wrong, and it holds no byte
	return raw
}

// bytesToText is buffer.toString(encoding).
func bytesToText(_ *Scope, args arguments) (_ item.Value, err error) {
	raw := args.text(0)
	var text string
	switch encoding := strings.ToLower(args.text(1)); encoding {
	case "", "utf8", "utf-8":
		text, err = unicode.UTF8.NewDecoder().String(raw)
	case "base64":
		text = base64.StdEncoding.EncodeToString([]byte(raw))
	case "base64url":
		text = base64.RawURLEncoding.EncodeToString([]byte(raw))
	case "hex":
		text = hex.EncodeToString([]byte(raw))
	case "latin1", "binary":
		text, err = charmap.ISO8859_1.NewDecoder().String(raw)
	case "ascii":
		low := []byte(raw)
		for i := range low {
			low[i] &= 0x7f
		}
		text = string(low)
	case "utf16le", "utf-16le", "ucs2", "ucs-2":
		text, err = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().String(raw[:len(raw)&^1])
	default:
		err = unknownEncoding(encoding)
	}
	return item.String(text), err
}

// decodeCharset is TextDecoder, whose labels are those of the web.
func decodeCharset(_ *Scope, args arguments) (item.Value, error) {
	charset, err := htmlindex.Get(args.text(1))
	if err != nil {
		return nil, unknownEncoding(args.text(1))
	}
	text, err := charset.NewDecoder().String(args.text(0))
	return item.String(text), err
}
