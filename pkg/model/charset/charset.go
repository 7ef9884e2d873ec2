// Package charset turns bytes from outside into text, by the rules of the web.
package charset

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	web "golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns data as valid UTF-8. declared is the charset that came with it, or "".
//
// The first of these decides: a byte order mark, the declared charset, a declaration inside XML or HTML,
// and bytes that are valid UTF-8. What is left is Windows-1252, which is also what latin1 means.
// A declared charset that cannot be read is an error. The text beside that error is fit only for a message.
func Decode(data []byte, declared string) (string, error) {
	found, err := named(cmp.Or(declared, declaredInside(data)), data)
	if found == nil && utf8.Valid(data) {
		found = encoding.Nop // DetermineEncoding would judge by the first 1,024 bytes
	} else if found == nil {
		found, _, _ = web.DetermineEncoding(data, "")
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(found.NewDecoder()), data) // decoders replace what they cannot read
	return strings.ToValidUTF8(string(text), "\uFFFD"), err
}

// unlisted are the charsets in use that neither of the library's indexes gives.
var unlisted = map[string]encoding.Encoding{
	"cp874": charmap.Windows874, "cp932": japanese.ShiftJIS, "cp949": korean.EUCKR, "cp950": traditionalchinese.Big5,
}

// named returns the charset of a name, or nil if the name says nothing about the data.
func named(name string, data []byte) (encoding.Encoding, error) {
	if found := unlisted[strings.ToLower(name)]; found != nil || name == "" {
		return found, nil
	}
	found, err := htmlindex.Get(name)
	if err != nil {
		found, err = ianaindex.IANA.Encoding(name)
	}
	switch isMadeUp := err != nil; {
	case isMadeUp && utf8.Valid(data): // such as utf8mb4 or binary
		return nil, nil
	case found == nil || found == encoding.Replacement:
		return nil, fmt.Errorf("the declared charset %.40q is not supported", name)
	}
	return found, nil
}

var declaration = regexp.MustCompile(`(?i)^\s*(?:<\?xml\s[^>]*encoding|(?:<[^>]*>[^<]*)*?<meta\s[^>]*charset)\s*=\s*["']?([\w.:-]+)`)

// declaredInside returns the charset that an XML document or a page names at its start, or "".
// DetermineEncoding reads no XML declaration, and passes over a name that browsers lack.
func declaredInside(data []byte) string {
	match := declaration.FindSubmatch(data[:min(len(data), 1024)])
	switch {
	case match == nil, bytes.HasPrefix(bytes.ToLower(match[1]), []byte("utf-16")): // it could be read as ASCII, so it is not true
		return ""
	case utf8.Valid(data) && utf8.RuneCount(data) < len(data): // the document has been saved again as UTF-8
		return ""
	}
	return string(match[1])
}
