// Package charset turns bytes from outside into text, by the rules of the web.
package charset

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	web "golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// xmlDeclaration passes over UTF-16, which cannot be true of a declaration that reads as ASCII.
var xmlDeclaration = regexp.MustCompile(`(?i)^\s*<\?xml\s[^>]*encoding\s*=\s*["'](?:utf-16|([\w.:-]+))`)

// Decode returns data as valid UTF-8. declared is the charset that came with it, or "".
//
// The first of these decides: a byte order mark, the declared charset, bytes that are valid UTF-8,
// and a declaration inside XML or HTML. What is left is Windows-1252, which is also what latin1 means.
// A declared charset that cannot be read is an error. The text beside that error is fit only for a message.
func Decode(data []byte, declared string) (text string, err error) {
	// The library would judge UTF-8 by its first 1,024 bytes, and it reads no XML declaration.
	const iso2022Shift, byteOrderMark = "\x1b$", "\uFEFF"
	known, name := web.Lookup(declared)
	isUTF8 := (known == nil || name == "utf-8") && utf8.Valid(data) && !bytes.Contains(data, []byte(iso2022Shift))
	if isUTF8 {
		return strings.TrimPrefix(string(data), byteOrderMark), nil
	}
	if match := xmlDeclaration.FindSubmatch(data); declared == "" && match != nil {
		declared = string(match[1])
	}
	found, name, isCertain := web.DetermineEncoding(data, "text/plain; charset="+strconv.Quote(declared))
	if declared != "" && !isCertain || name == "replacement" {
		err = fmt.Errorf("the declared charset %.40q is not supported", declared)
	}
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(found.NewDecoder()), data) // decoders replace what they cannot read
	return strings.ToValidUTF8(string(decoded), "\uFFFD"), err
}
