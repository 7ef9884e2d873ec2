// Package markup fills a message's template so that what the author wrote is
// markup, and what an expression gives stays text.
package markup

import (
	"sort"
	"strings"
	"unicode/utf16"

	"github.com/belay-engine/belay/pkg/node"
)

// RawNote in a node's notes says that its expressions give markup.
const RawNote = "belay:raw"

// Dialect returns how to escape a value that follows some of the author's text.
type Dialect func(written string) (escape func(value string) string)

// Format is what a field of a message takes. The zero value is plain text of any length.
type Format struct {
	Dialect Dialect
	// Limit, if set, is the most UTF-16 units that the service takes. The longest
	// values are shortened to fit, so that a long error does not cost the alert.
	Limit int
	// FreeEscapes is true if the service counts after it has read the markup.
	FreeEscapes bool
	// Counted is true of a text that also counts towards a limit for the whole message.
	Counted bool
	// Required is true if the service refuses the message when the text is empty.
	Required bool
}

// Text returns a parameter in a format.
func Text(c *node.Context, path string, format Format) string {
	template := c.Config.Param(path).Template()
	if template == nil { // it is constant, or part of a group that one expression gives
		return format.Join([]string{c.Text(path)}, nil)
	}
	values, err := template.Printed(&c.Scope)
	if c.Fail(err); err != nil {
		return ""
	}
	return format.of(c).Join(template.Written(), values)
}

// of returns the format as a node's notes have it.
func (f Format) of(c *node.Context) Format {
	if strings.Contains(c.Node.Notes, RawNote) {
		f.Dialect = nil
	}
	return f
}

// Join puts each value after the written text of the same index.
func (f Format) Join(written, values []string) string {
	escapes, before := make([]func(string) string, len(values)), ""
	for i := range values {
		if before += written[i]; f.Dialect != nil {
			escapes[i] = f.Dialect(before)
		}
	}
	join := func(longest int, escaped bool) string {
		var out strings.Builder
		for i, value := range values {
			if value = shorten(value, longest); escaped && escapes[i] != nil {
				value = escapes[i](value)
			}
			out.WriteString(written[i] + value)
		}
		return out.String() + written[len(values)]
	}
	tooLong := func(longest int) bool { return units(join(longest, !f.FreeEscapes)) > f.Limit }
	switch {
	case f.Limit == 0:
		return join(-1, true)
	case !tooLong(f.Limit):
		return join(f.Limit, true)
	case !tooLong(0):
		return join(sort.Search(f.Limit, tooLong)-1, true)
	case f.FreeEscapes: // the written markup is free too, so the service has the last word
		return join(f.Limit, true)
	}
	return cut(join(f.Limit, true), f.Limit)
}

// cut shortens a text of more than so many UTF-16 units.
func cut(text string, limit int) string {
	return shorten(text, sort.Search(limit+1, func(longest int) bool { return units(shorten(text, longest)) > limit })-1)
}

// shorten cuts text to so many characters, the last an ellipsis. A negative number leaves it whole.
func shorten(text string, longest int) string {
	count, last := 0, 0
	for at := range text {
		if count == longest {
			return text[:last] + "…"
		}
		count, last = count+1, at
	}
	return text
}

func units(text string) int {
	count := 0
	for _, r := range text {
		count += utf16.RuneLen(r)
	}
	return count
}
