package view

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
)

// answerStart finds where a failure's message begins to quote an answer's body as JSON, as in `503 - "busy"`.
var answerStart = regexp.MustCompile(`\b\d{3} - ["{\[]`)

// ReadableCause rewrites a failure's message for people. The line has no escapes and, if the
// message quotes an answer that is an object or a list, gives what that says. The body is then the answer.
func ReadableCause(message string) (line string, body item.Value) {
	found := answerStart.FindStringIndex(message)
	if found == nil {
		return message, nil
	}
	head, quoted := message[:found[1]-1], message[found[1]-1:]
	if text, isText := unquote(quoted); isText {
		quoted = text
	}
	body, _ = item.Parse(quoted) // what is not JSON is shown as it is
	if item.AsObject(body) == nil && item.AsArray(body) == nil {
		return strings.TrimSuffix(strings.TrimSpace(head+quoted), " -"), nil
	}
	return head + cmp.Or(saying(body), quoted), body
}

// unquote also reads a JSON string that a summary has cut short, perhaps in the middle of an escape.
func unquote(quoted string) (string, bool) {
	const cutMark, longestEscape = "…", len(`\u0000`)
	if text, err := item.Parse(quoted); err == nil {
		whole, isText := text.(item.String)
		return string(whole), isText
	}
	start, wasCut := strings.CutSuffix(quoted, cutMark)
	for dropped := 0; wasCut && dropped < min(longestEscape, len(start)); dropped++ {
		if text, err := item.Parse(start[:len(start)-dropped] + `"`); err == nil {
			return item.Text(text) + cutMark, true
		}
	}
	return "", false
}

// saying returns the sentence in an API's error, from the fields in which APIs commonly put one.
func saying(body item.Value) string {
	if text, isText := body.(item.String); isText {
		return string(text)
	}
	if list := item.AsArray(body); len(list) > 0 {
		return saying(list[0])
	}
	for _, field := range []string{"message", "error_description", "detail", "error", "errors"} {
		if value := item.AsObject(body).Get(field); value != nil {
			if said := saying(value); said != "" {
				return said
			}
		}
	}
	return ""
}
