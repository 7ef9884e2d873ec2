// Package charset turns bytes from outside into text, by the rules of the web.
package charset

import (
	"regexp"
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

var xmlDeclaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*encoding\s*=\s*["']([\w.:-]+)`)

// xmlType returns a Content-Type with the charset that an XML declaration names, or "".
func xmlType(data []byte) string {
	const longestDeclaration = 256
	match := xmlDeclaration.FindSubmatch(data[:min(len(data), longestDeclaration)])
	// A declaration that can be read as ASCII is not in UTF-16, whatever it says.
	if match == nil || strings.EqualFold(string(match[1]), "utf-16") {
		return ""
	}
	return "text/xml; charset=" + string(match[1])
}
