// Package wire converts between items and what HTTP carries: headers, query
// strings, forms and encoded bodies.
package wire

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/belay-engine/belay/pkg/model/item"
)

// AddHeaders sets headers on an object as n8n shows them: names in lower case,
// repeats joined by commas, and Set-Cookie as a list. Names come in sorted order.
func AddHeaders(object *item.Object, header http.Header) *item.Object {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		values := header[name]
		switch name {
		case "Set-Cookie":
			cookies := make(item.Array, len(values))
			for i, value := range values {
				cookies[i] = item.String(HeaderText(value))
			}
			object.Set("set-cookie", cookies)
		case "Cookie":
			object.SetText("cookie", HeaderText(strings.Join(values, "; ")))
		default:
			object.SetText(strings.ToLower(name), HeaderText(strings.Join(values, ", ")))
		}
	}
	return object
}

// HeaderText decodes a header's bytes, which are Latin-1.
func HeaderText(raw string) string {
	if isASCII(raw) {
		return raw
	}
	text, _ := charmap.ISO8859_1.NewDecoder().String(raw) // Every byte is valid Latin-1.
	return text
}

// HeaderValue encodes text for a header. Control characters are dropped, so
// that text cannot start another header. What Latin-1 cannot hold goes as UTF-8.
func HeaderValue(text string) string {
	text = strings.TrimSpace(strings.Map(func(r rune) rune {
		if r != '\t' && unicode.IsControl(r) {
			return -1
		}
		return r
	}, text))
	if isASCII(text) {
		return text
	}
	if latin, err := charmap.ISO8859_1.NewEncoder().String(text); err == nil {
		return latin
	}
	return text
}

// HeaderValues returns the lines that a value gives: one for each element of
// an array, and none for null, undefined or false.
func HeaderValues(value item.Value) []string {
	if item.IsMissing(value) || value == item.Bool(false) {
		return nil
	}
	elements, ok := value.(item.Array)
	if !ok {
		elements = item.Array{value}
	}
	lines := make([]string, len(elements))
	for i, element := range elements {
		lines[i] = HeaderValue(item.Text(element))
	}
	return lines
}

// MediaType returns a Content-Type in lower case and without its parameters.
func MediaType(contentType string) string {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
