package expr

import "strings"

// segment is a run of a template: plain text, or the code between {{ and }}.
type segment struct {
	text   string
	isCode bool
}

// split cuts a template into segments. The first }} closes an expression,
// wherever it stands, and one that is never closed runs to the end. A backslash
// escapes either pair, so text before an expression has its doubled backslashes halved.
func split(source string) []segment {
	var segments []segment
	for source != "" {
		before, after, opened := cutUnescaped(source, "{{")
		if !opened {
			return append(segments, segment{text: source})
		}
		if before != "" {
			segments = append(segments, segment{text: strings.ReplaceAll(before, `\\`, `\`)})
		}
		var code string
		code, source, _ = cutUnescaped(after, "}}")
		segments = append(segments, segment{text: strings.ReplaceAll(code, `\}}`, "}}"), isCode: true})
	}
	return segments
}

// cutUnescaped is strings.Cut at the first braces that follow an even number of backslashes.
func cutUnescaped(source, braces string) (before, after string, found bool) {
	for from := 0; ; {
		at := strings.Index(source[from:], braces)
		if at < 0 {
			return source, "", false
		}
		before, from = source[:from+at], from+at+len(braces)
		if backslashes := len(before) - len(strings.TrimRight(before, `\`)); backslashes%2 == 0 {
			return before, source[from:], true
		}
	}
}

// RewriteCode returns a template's source with the code between each {{ and }} replaced.
func RewriteCode(source string, rewrite func(code string) string) string {
	var out strings.Builder
	for {
		before, after, opened := cutUnescaped(source, "{{")
		out.WriteString(before)
		if !opened {
			return out.String()
		}
		code, rest, closed := cutUnescaped(after, "}}")
		out.WriteString("{{" + rewrite(code))
		if source = rest; closed {
			out.WriteString("}}")
		}
	}
}
