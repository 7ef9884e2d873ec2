package field

import (
	"strings"
	"unicode"

	"github.com/belay-engine/belay/pkg/item"
)

// parseArray parses JSON in which single quotes may stand for double ones. It returns nil for anything else.
func parseArray(text string) item.Value {
	return parseOrElse(text, func(text string) string { return strings.ReplaceAll(text, "'", `"`) })
}

// parseLiteral parses JSON, or a JavaScript literal as people type one: with bare
// words, single quotes, trailing commas and comments. It returns nil for anything else.
func parseLiteral(text string) item.Value { return parseOrElse(text, tighten) }

func parseOrElse(text string, rewrite func(string) string) item.Value {
	value, err := item.Parse(text)
	if err != nil {
		value, err = item.Parse(rewrite(text))
	}
	if err != nil {
		return nil
	}
	return value
}

// tighten rewrites a JavaScript literal as JSON. What is no literal stays invalid.
func tighten(text string) string {
	var out strings.Builder
	for text = skipBlank(text); text != ""; {
		token, rest := cutToken(text)
		text = skipBlank(rest)
		switch {
		case token == "," && (strings.HasPrefix(text, "}") || strings.HasPrefix(text, "]")):
		case token[0] == '\'' || token[0] == '"':
			writeRequoted(&out, token)
		case strings.HasPrefix(text, ":") && isWordRune(rune(token[0])), isName(token):
			out.WriteString(`"` + token + `"`)
		default:
			out.WriteString(token + " ")
		}
	}
	return out.String()
}

func skipBlank(text string) string {
	for {
		switch text = strings.TrimSpace(text); {
		case strings.HasPrefix(text, "//"):
			_, text, _ = strings.Cut(text, "\n")
		case strings.HasPrefix(text, "/*"):
			_, text, _ = strings.Cut(text[2:], "*/")
		default:
			return text
		}
	}
}

func isName(token string) bool {
	return unicode.IsLetter(rune(token[0])) && token != "true" && token != "false" && token != "null"
}

func isWordRune(r rune) bool {
	return r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_$.+-", r)
}

// cutToken takes a string, a word or one mark off the front of text.
func cutToken(text string) (token, rest string) {
	if quote := text[0]; quote == '"' || quote == '\'' {
		for i := 1; i < len(text); i++ {
			switch text[i] {
			case '\\':
				i++
			case quote:
				return text[:i+1], text[i+1:]
			}
		}
		return text[:1], ""
	}
	end := max(len(text)-len(strings.TrimLeftFunc(text, isWordRune)), 1)
	return text[:end], text[end:]
}

func writeRequoted(out *strings.Builder, token string) {
	out.WriteByte('"')
	if len(token) == 1 {
		return
	}
	for i := 1; i < len(token)-1; i++ {
		switch c := token[i]; {
		case c == '\\':
			if i++; strings.IndexByte(`"\/bfnrtu`, token[i]) >= 0 {
				out.WriteByte('\\')
			}
			out.WriteByte(token[i])
		case c == '"':
			out.WriteString(`\"`)
		case c == '\t':
			out.WriteString(`\t`)
		default:
			out.WriteByte(c)
		}
	}
	out.WriteByte('"')
}
