package wire

import (
	"regexp"
	"strings"
)

var (
	// closingQuote is told from a quote within a value by what follows it: the end, or another parameter.
	closingQuote = regexp.MustCompile(`^"\s*(?:;\s*)*(?:$|;\s*[\w*-]+\s*(?:[=;]|$))`)
	quotedPairs  = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
)

// Parameter returns a parameter of a Content-Type or Content-Disposition header, and whether it is there.
//
// mime.ParseMediaType would not do: it gives up on the whole header for what senders often write,
// such as a space or "=" in a value without quotes, or a bare quote in a value with them.
func Parameter(header, name string) (value string, found bool) {
	for rest := header; rest != ""; {
		end := strings.IndexAny(rest, "=;")
		if end < 0 {
			break
		}
		key, hasValue := strings.TrimSpace(rest[:end]), rest[end] == '='
		rest = rest[end+1:]
		if !hasValue {
			continue
		}
		value, rest = cutValue(strings.TrimSpace(rest))
		if strings.EqualFold(key, name) {
			return value, true
		}
	}
	return "", false
}

func cutValue(text string) (value, rest string) {
	inside, isQuoted := strings.CutPrefix(text, `"`)
	if !isQuoted {
		value, rest, _ = strings.Cut(text, ";")
		return strings.TrimSpace(value), rest
	}
	for at := 0; at < len(inside); at++ {
		if inside[at] == '\\' {
			at++
		} else if inside[at] == '"' && closingQuote.MatchString(inside[at:]) {
			return quotedPairs.Replace(inside[:at]), inside[at+1:]
		}
	}
	return strings.TrimSuffix(inside, `"`), ""
}

// Charset returns the charset that a Content-Type names, or "".
func Charset(contentType string) string {
	name, _ := Parameter(contentType, "charset")
	return strings.Trim(name, "'")
}
