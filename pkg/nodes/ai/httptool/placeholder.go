package httptool

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
)

const placeholderPattern = `\{[a-zA-Z0-9_-]+\}`

var (
	placeholder = regexp.MustCompile(placeholderPattern)
	// jsonPart is a string of a JSON text, or a placeholder outside any.
	jsonPart = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|` + placeholderPattern)
	// urlStart is a placeholder for an address. Or it is a scheme and a host, a placeholder that ends the host, and the rest.
	urlStart = regexp.MustCompile(`(?s)^(?:(` + placeholderPattern + `)|([^/]*//[^/?#]*[a-zA-Z0-9\]])(` + placeholderPattern + `)($|[/?#].*))`)
)

func nameOf(placeholder string) string { return placeholder[1 : len(placeholder)-1] }

func placeholdersIn(text string) (found []argument) {
	for _, match := range placeholder.FindAllString(text, -1) {
		found = append(found, argument{name: nameOf(match)})
	}
	return found
}

func asItIs(text string) string { return text }

func escapeComponent(text string) string {
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}

// fillText replaces each placeholder once, so that a value which looks like one stays as it is.
func fillText(text string, values *item.Object, escape func(string) string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		value := values.Get(nameOf(match))
		if field.IsComposite(value) {
			return escape(item.JSON(value))
		}
		return escape(item.Text(value))
	})
}

// fillJSON puts text into a string, and a value anywhere else.
func fillJSON(text string, values *item.Object) string {
	inString := func(text string) string {
		quoted := item.JSON(item.String(text))
		return quoted[1 : len(quoted)-1]
	}
	return jsonPart.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '"' {
			return fillText(match, values, inString)
		}
		return item.JSON(values.Get(nameOf(match)))
	})
}

// fillURL keeps each value within the place that the workflow gave it.
func fillURL(text string, values *item.Object) (string, error) {
	var start string
	switch parts := urlStart.FindStringSubmatch(text); {
	case parts == nil:
	case parts[1] != "": // the workflow leaves the address to the model
		start, text = fillText(parts[1], values, asItIs), text[len(parts[1]):]
	default:
		// Joined to the host, a value could make it another host, so it is taken for a path.
		path := strings.TrimPrefix(fillText(parts[3], values, asItIs), "/")
		start, text = fillText(parts[2], values, escapeComponent)+"/"+strings.ReplaceAll(escapeComponent(path), "%2F", "/"), parts[4]
	}
	pathEnd := strings.IndexAny(text+"?", "?#")
	for segment := range strings.SplitSeq(text[:pathEnd], "/") {
		// No escape keeps these from being read as a step up.
		if filled := fillText(segment, values, asItIs); filled != segment && (filled == "." || filled == "..") {
			return "", fmt.Errorf("%s in the URL cannot be %q", segment, filled)
		}
	}
	return start + fillText(text, values, escapeComponent), nil
}
