package format

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

const encodingPath = "options.encoding"

var (
	notAlphanumeric = regexp.MustCompile(`[^a-z0-9]`)
	codePagePrefix  = regexp.MustCompile(`^(?:windowscodepage|ibmcodepage|windows|win|ibm|cp)`)

	charsetAliases = map[string]string{
		"latin1": "iso88591", "binary": "iso88591", "ascii": "iso88591", "latin2": "iso88592", "latin9": "iso885915",
		"macroman": "macintosh", "sjis": "shiftjis", "932": "shiftjis", "gb2312": "gbk", "936": "gbk", "949": "euckr", "950": "big5",
	}
)

// charsetKey returns the spelling that a character set's several names share.
func charsetKey(name string) string {
	key := codePagePrefix.ReplaceAllString(notAlphanumeric.ReplaceAllString(strings.ToLower(name), ""), "")
	if alias, ok := charsetAliases[key]; ok {
		return alias
	}
	return key
}

// charset is a character set, which may have a byte order mark.
type charset struct {
	encoding.Encoding
	hasMark bool
}

// findCharset takes the names that n8n's editor offers, and "" for UTF-8.
func findCharset(name string) (charset, error) {
	if name == "" {
		return charset{encoding.Nop, true}, nil
	}
	key := charsetKey(name)
	switch key {
	case "utf8":
		return charset{encoding.Nop, true}, nil
	case "utf16":
		return charset{unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), false}, nil
	case "utf16le", "ucs2":
		return charset{unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), true}, nil
	case "utf16be":
		return charset{unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), true}, nil
	}
	for _, known := range slices.Concat(charmap.All, japanese.All, korean.All, simplifiedchinese.All, traditionalchinese.All) {
		if named, ok := known.(fmt.Stringer); ok && charsetKey(named.String()) == key {
			return charset{Encoding: known}, nil
		}
	}
	return charset{}, node.Unsupported("%s %q", encodingPath, name)
}

// textCodec reads and writes text as a node's options say.
type textCodec struct {
	// fixed is set unless the encoding is an expression.
	fixed *charset
}

func newTextCodec(config *node.Config) (textCodec, error) {
	if config.Param(encodingPath).Dynamic() || config.Param("options").Template() != nil {
		return textCodec{}, nil
	}
	set, err := findCharset(config.Literal(encodingPath))
	return textCodec{&set}, err
}

func (t textCodec) charset(c *node.Context) (charset, error) {
	if t.fixed != nil {
		return *t.fixed, nil
	}
	return findCharset(c.Text(encodingPath))
}

// The editor offers the options on byte order marks only once an encoding is chosen, and n8n heeds them only then.
func markOption(c *node.Context, path string) item.Value {
	if c.Text(encodingPath) == "" {
		return nil
	}
	return c.Value(path)
}

// decode returns a file's text, which is not valid UTF-8 if the file is not. A byte order mark overrides the encoding.
func (t textCodec) decode(c *node.Context, data []byte) (string, error) {
	set, err := t.charset(c)
	if err != nil {
		return "", err
	}
	var decoder transform.Transformer = set.NewDecoder()
	if markOption(c, "options.stripBOM") != item.Bool(false) {
		decoder = unicode.BOMOverride(decoder)
	}
	text, _, err := transform.Bytes(decoder, data)
	return string(text), err
}

func (t textCodec) encode(c *node.Context, text string) ([]byte, error) {
	set, err := t.charset(c)
	if err != nil {
		return nil, err
	}
	if set.hasMark && item.Truthy(markOption(c, "options.addBOM")) {
		text = "\uFEFF" + text
	}
	data, done, err := transform.Bytes(set.NewEncoder(), []byte(text))
	if err != nil {
		return nil, fmt.Errorf("the encoding %s cannot hold the character %.1q", c.Text(encodingPath), text[done:])
	}
	return data, nil
}
