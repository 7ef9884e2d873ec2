package item

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// EscapeUnseen rewrites JSON for a person who must judge it. Characters that take no room, or that reorder their neighbours, become escapes.
func EscapeUnseen(json string) string {
	var shown strings.Builder
	for _, r := range json {
		if r == '\n' || !unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			shown.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&shown, `\u%04x`, unit)
		}
	}
	return shown.String()
}
