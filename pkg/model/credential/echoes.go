package credential

import (
	"fmt"
	"html"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/belay-engine/belay/pkg/model/item"
)

// mostQuotings is how often an echo may be put in a JSON string: by the server, by a
// failure's message, which quotes the answer, and by a workflow that sends the failure on.
const mostQuotings = 3

// Echoes returns secrets in each form in which they can come back: as they are,
// without a scheme such as "Bearer", and escaped for a URL, for HTML or for JSON.
func Echoes(secrets []string) []string {
	var forms []string
	for _, secret := range secrets {
		forms = appendEscaped(forms, secret)
		// A header loses the spaces around its value on the way.
		if trimmed := strings.TrimSpace(secret); trimmed != secret {
			forms = appendEscaped(forms, trimmed)
		}
		if words := strings.Fields(secret); len(words) == 2 && len(words[1]) >= ShortestGuess {
			forms = appendEscaped(forms, words[1])
		}
	}
	slices.Sort(forms)
	return slices.DeleteFunc(slices.Compact(forms), func(form string) bool { return form == "" })
}

func appendEscaped(forms []string, text string) []string {
	inURL := url.QueryEscape(text)
	// A private key is long, and is never sent.
	if inURL == text || strings.HasPrefix(text, "-----BEGIN") {
		return append(forms, text)
	}
	forms = append(forms, inURL, strings.ReplaceAll(inURL, "+", "%20"))
	inHTML, inJSON := html.EscapeString(text), JSONEscaped(text)
	named := strings.ReplaceAll(inHTML, "&#34;", "&quot;")
	inASCII := withUnicodeEscapes(inJSON, func(r rune) bool { return r >= utf8.RuneSelf })
	echoes := []string{
		text, inHTML, named, strings.ReplaceAll(named, "&#39;", "&#x27;"), strings.ReplaceAll(named, "&#39;", "&#039;"),
		// JSON as JavaScript, Python, PHP and Go write it.
		inJSON, inASCII, strings.ReplaceAll(inASCII, "/", `\/`),
		withUnicodeEscapes(inJSON, func(r rune) bool { return r == '<' || r == '>' || r == '&' }),
	}
	slices.Sort(echoes)
	for _, echo := range slices.Compact(echoes) {
		for range mostQuotings {
			forms, echo = append(forms, echo), JSONEscaped(echo)
		}
	}
	return forms
}

// JSONEscaped returns a text as it stands between the quotes of a JSON string.
func JSONEscaped(text string) string {
	quoted := item.JSON(item.String(text))
	return quoted[1 : len(quoted)-1]
}

func withUnicodeEscapes(text string, escapes func(rune) bool) string {
	var escaped []byte
	for _, r := range text {
		if !escapes(r) {
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return string(escaped)
}
