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

	"github.com/belay-engine/belay/pkg/expr/attachment"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

const encodingPath = "options.encoding"

var (
	notAlphanumeric = regexp.MustCompile(`[^a-z0-9]`)
	codePagePrefix  = regexp.MustCompile(`^(?:windowscodepage|ibmcodepage|windows|win|ibm|cp)`)

	charsetAliases = map[string]string{
		"latin1": "1252", "iso88591": "1252", "ascii": "1252", "binary": "iso88591", "latin2": "iso88592", "latin9": "iso885915",
		"macroman": "macintosh", "sjis": "shiftjis", "932": "shiftjis", "gb2312": "gbk", "936": "gbk", "949": "euckr", "950": "big5",
	}
)

func spelling(name string) string {
	return codePagePrefix.ReplaceAllString(notAlphanumeric.ReplaceAllString(strings.ToLower(name), ""), "")
}

// charsetKey returns the spelling that a character set's several names share.
func charsetKey(name string) string {
	key := spelling(name)
	if alias, ok := charsetAliases[key]; ok {
		return alias
	}
	return key
}

// characterSet is an encoding, which may have a byte order mark.
type characterSet struct {
	encoding.Encoding
	hasMark bool
}

// findCharset takes the names that n8n's editor offers, and "" for UTF-8.
func findCharset(name string) (characterSet, error) {
	if name == "" {
		return characterSet{encoding.Nop, true}, nil
	}
	key := charsetKey(name)
	switch key {
	case "utf8":
		return characterSet{encoding.Nop, true}, nil
	case "utf16":
		return characterSet{unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), false}, nil
	case "utf16le", "ucs2":
		return characterSet{unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), true}, nil
	case "utf16be":
		return characterSet{unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), true}, nil
	}
	for _, known := range slices.Concat(charmap.All, japanese.All, korean.All, simplifiedchinese.All, traditionalchinese.All) {
		if named, ok := known.(fmt.Stringer); ok && spelling(named.String()) == key {
			return characterSet{Encoding: known}, nil
		}
	}
	return characterSet{}, node.Unsupported("%s %q", encodingPath, name)
}

// textCodec reads and writes text as a node's options say.
type textCodec struct {
	// fixed is set unless the encoding is an expression.
	fixed *characterSet
}

func newTextCodec(config *node.Config) (textCodec, error) {
	if config.Param(encodingPath).Dynamic() || config.Param("options").Template() != nil {
		return textCodec{}, nil
	}
	set, err := findCharset(config.Literal(encodingPath))
	return textCodec{&set}, err
}

func (t textCodec) charset(c *node.Context) (characterSet, error) {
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

// decode returns a file's text. A byte order mark overrides an encoding that the node chooses.
func (t textCodec) decode(c *node.Context, file item.File) (string, error) {
	if c.Text(encodingPath) == "" {
		return attachment.Text(file)
	}
	set, err := t.charset(c)
	if err != nil {
		return "", err
	}
	var decoder transform.Transformer = set.NewDecoder()
	if markOption(c, "options.stripBOM") != item.Bool(false) {
		decoder = unicode.BOMOverride(decoder)
	}
	text, _, err := transform.String(decoder, string(file.Data))
	return strings.ToValidUTF8(text, "\uFFFD"), err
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
