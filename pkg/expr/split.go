package expr

import "strings"

// segment is a run of a template: plain text, or the code between {{ and }}.
type segment struct {
	text   string
	isCode bool
}

// split cuts a template into segments. The first }} closes an expression,
// wherever it stands, and one that is never closed runs to the end.
func split(source string) []segment {
	var segments []segment
	for source != "" {
		before, after, opened := strings.Cut(source, "{{")
		if before != "" {
			segments = append(segments, segment{text: before})
		}
		if !opened {
			break
		}
		var code string
		code, source, _ = strings.Cut(after, "}}")
		segments = append(segments, segment{text: code, isCode: true})
	}
	return segments
}
