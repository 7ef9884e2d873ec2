package locale

import "strings"

// Part is a piece of formatted text, as formatToParts gives it.
type Part struct {
	Type  string `json:"type"`
	Value string `json:"value"`
}

// Parts is formatted text in pieces.
type Parts []Part

const literal = "literal"

func (parts Parts) String() string {
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.Value)
	}
	return text.String()
}

// parsePattern splits a pattern into its literal text and its {type} and {type:value} fields.
func parsePattern(pattern string) Parts {
	parts := make(Parts, 0, 2*strings.Count(pattern, "{")+1)
	for pattern != "" {
		text, rest, found := strings.Cut(pattern, "{")
		if text != "" {
			parts = append(parts, Part{literal, text})
		}
		if !found {
			break
		}
		var field string
		field, pattern, _ = strings.Cut(rest, "}")
		kind, value, _ := strings.Cut(field, ":")
		parts = append(parts, Part{kind, value})
	}
	return parts
}

// fill returns a pattern's parts with number in the place of {number}.
func fill(pattern string, number Parts) Parts {
	var parts Parts
	for _, part := range parsePattern(pattern) {
		if part.Type == "number" {
			parts = append(parts, number...)
		} else {
			parts = append(parts, part)
		}
	}
	return parts
}
