package wire

import (
	"html"
	"mime"
	"net/url"
	"regexp"
	"strings"

	"github.com/belay-engine/belay/pkg/model/charset"
)

// FileName returns the name in the Content-Disposition of a whole body, or "".
// Servers escape it as they would in a URL.
func FileName(disposition string) string {
	return fileName(disposition, func(name string) string {
		if plain, err := url.PathUnescape(name); err == nil {
			return plain
		}
		return name
	})
}

var characterReference = regexp.MustCompile(`&#\d+;`)

// UploadName is FileName for a part of a form. Browsers escape only its quotes, and the
// characters that the form's charset lacks, so any other percent sign is part of the name.
func UploadName(disposition string) string {
	return fileName(disposition, func(name string) string {
		name = undeclared(strings.ReplaceAll(name, "%22", `"`))
		return characterReference.ReplaceAllStringFunc(name, html.UnescapeString)
	})
}

func fileName(disposition string, unescape func(string) string) string {
	name := extendedFileName(disposition)
	if name == "" {
		name, _ = Parameter(disposition, "filename")
		if decoded, err := new(mime.WordDecoder).DecodeHeader(name); err == nil {
			name = decoded
		}
		name = undeclared(unescape(name))
	}
	return name[strings.LastIndexAny(name, `/\`)+1:]
}

// extendedFileName reads the forms of RFC 2231: a name with its charset, or one in several pieces.
func extendedFileName(disposition string) string {
	value, _ := Parameter(disposition, "filename*")
	if pieces := strings.SplitN(value, "'", 3); len(pieces) == 3 {
		// A name with a broken escape, or in a charset that cannot be read, gives way to the plain one.
		plain, _ := url.PathUnescape(pieces[2])
		if name, err := charset.Decode([]byte(plain), pieces[0]); err == nil {
			return name
		}
		return ""
	}
	if !strings.Contains(disposition, "*0") {
		return ""
	}
	_, parameters, _ := mime.ParseMediaType(disposition)
	return undeclared(parameters["filename"])
}

// undeclared decodes a name or a value that came with no charset, so there is none to refuse.
func undeclared(raw string) string {
	text, _ := charset.Decode([]byte(raw), "")
	return text
}
