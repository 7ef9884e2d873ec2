// Package terminal words text for the commands' output.
package terminal

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"unicode"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Line keeps users' text to one line, and from steering the terminal or reordering what it shows. Tabs stay.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text)
}

// Cell is Line for a table, in which a tab would start the next column.
func Cell(text string) string { return strings.ReplaceAll(Line(text), "\t", " ") }

// Counted gives a number with its noun, as in "2 items".
func Counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// JSONLines indents a value. Characters that a terminal would hide or act on are escaped, so that a reader sees all that is there.
func JSONLines(value []byte) []string {
	var indented bytes.Buffer
	if json.Indent(&indented, value, "", "  ") != nil {
		return []string{Line(string(value))}
	}
	return strings.Split(item.EscapeUnseen(indented.String()), "\n")
}
