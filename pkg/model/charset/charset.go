// Package charset turns bytes from outside into text, by the rules of the web.
package charset

import (
	"bytes"
	"encoding/xml"
	"io"
	"strings"
	"unicode/utf8"

	web "golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns data as valid UTF-8. declared is the charset that came with it, or "".
//
// The first of these decides: a byte order mark, the declared charset, bytes that are valid UTF-8,
// and a declaration inside XML or HTML. What is left is Windows-1252, which is also what latin1 means.
func Decode(data []byte, declared string) string {
	found, _ := web.Lookup(declared)
	if found == nil && utf8.Valid(data) {
		found = encoding.Nop // DetermineEncoding would judge by the first 1,024 bytes
	} else if found == nil {
		found, _, _ = web.DetermineEncoding(data, xmlType(data))
	}
	text, _, _ := transform.String(unicode.BOMOverride(found.NewDecoder()), string(data)) // decoders replace what they cannot read
	return strings.ToValidUTF8(text, "\uFFFD")
}

// xmlType returns a Content-Type with the charset that an XML declaration names, or "".
func xmlType(data []byte) (contentType string) {
	const longestDeclaration = 256
	tokens := xml.NewDecoder(io.LimitReader(bytes.NewReader(data), longestDeclaration))
	tokens.CharsetReader = func(name string, rest io.Reader) (io.Reader, error) {
		contentType = "text/xml; charset=" + name
		return rest, nil
	}
	_, _ = tokens.RawToken() // anything else declares nothing
	return contentType
}
