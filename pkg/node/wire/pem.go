package wire

import (
	"regexp"
	"strings"
)

var pemMarker = regexp.MustCompile(`\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*`)

// PEM restores the line breaks that a key or certificate loses when it is pasted into a one-line field.
func PEM(text string) []byte {
	text = strings.ReplaceAll(text, `\n`, "\n")
	return []byte(pemMarker.ReplaceAllString(text, "\n$1\n"))
}
