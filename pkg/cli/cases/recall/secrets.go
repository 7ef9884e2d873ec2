package recall

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/cli/cases/casefile"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
)

var (
	// secretName adds to the names that history takes for secrets, since a case goes into a repository.
	secretName = regexp.MustCompile(`(?i:passphrase|passwd|passcode|signature|hmac|credential|[_-]key$|(?:^|[_-])(?:pass|pwd|pin|otp|cvv|cvc|sig|jwt)$)|[a-z]Key$`)
	// harmlessWord matches what only looks like a secret's name.
	harmlessWord = regexp.MustCompile(`[Aa]uthor(?:s|ed|ity)?(\b|_|[A-Z])|(?i:idempotency[_-]?key)`)
	// secretNumber matches the names whose numbers are secrets, and not counts or times such as total_tokens.
	secretNumber = regexp.MustCompile(`(?i)(?:pass(?:word|wd|code)?|pwd|pin|otp|cvv|cvc|secret|token|api[_-]?key)$`)

	// namedInText match a name and then its value: in an attribute, in a query or a form, in a URL that is inside
	// one of those, in a header's line, in JSON that is cut off, and in XML.
	namedInText = []*regexp.Regexp{
		regexp.MustCompile(`([\w.-]+)=["']([^"'<>]+)`),
		regexp.MustCompile(`([\w.-]+)(?:\]|%5D)?=([^\s&;?"'<>]+)`),
		regexp.MustCompile(`%(?:3F|26)([\w.-]+)%3D((?:[\w.~-]|%25)+)`),
		regexp.MustCompile(`(?m)^([\w-]+): +([^\r\n]+)`),
		regexp.MustCompile(`"([\w.-]+)\\?"\s*:\s*\\?"([^"\\]+)`),
		regexp.MustCompile(`<([\w:.-]+)(?:\s[^<>]*)?>(?:<!\[CDATA\[)?\s*([^<\s][^<]*?)(?:\]\]>)?\s*</`),
	}
	// secretForms match a secret that its form gives away: the password in an address, what follows
	// a scheme, a private key, a JWT, the path of a chat's webhook, and the keys that start with their issuer's mark.
	secretForms = []*regexp.Regexp{
		regexp.MustCompile(`://[^/:@\s]*:([^/@\s]+)@`),
		regexp.MustCompile(`\b(?:Bearer|(?i:authorization):\s*\w+) ([\w.~+/=-]{8,})`),
		regexp.MustCompile(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:PRIVATE KEY-----|$))`),
		regexp.MustCompile(`\b(eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+)`),
		regexp.MustCompile(`(?:hooks\.slack\.com/\w+|discord\.com/api/webhooks/\d+)/([\w/-]+)`),
		regexp.MustCompile(`\b((?:[sr]k_(?:live|test)_|whsec_|xox[a-z]-|gh[opsur]_|github_pat_|glpat-|sk-)[\w-]{16,})`),
	}
)

const (
	// madeUpNumber stands for a secret that is a number.
	madeUpNumber = item.Number(1111)
	// inside joins a field's name to that of a secret around it.
	inside = " in "
)

func suggestsSecret(name string) bool {
	name = harmlessWord.ReplaceAllString(name, "$1")
	return credential.SuggestsSecret(name) || secretName.MatchString(name)
}

// isSecretNumber goes by a field's own name, since what lies beside a token is mostly its lifetime.
func isSecretNumber(name string) bool {
	own, _, _ := strings.Cut(name, inside)
	return suggestsSecret(own) && secretNumber.MatchString(own)
}

// withoutSecrets returns a copy of a field's value in which what history has masked is replaced, and all that a name or a form shows to be a secret.
func (w *writer) withoutSecrets(name string, value item.Value) item.Value {
	return rewriteLeaves(name, value, func(name string, leaf item.Value) item.Value {
		text, isText := leaf.(item.String)
		switch {
		case isText && text != "" && suggestsSecret(name):
			return item.String(w.replace(name, string(text)))
		case isText:
			return item.String(w.textWithoutSecrets(cmp.Or(name, "body"), string(text)))
		case item.TypeName(leaf) == "number" && isSecretNumber(name):
			w.replace(name, item.JSON(leaf))
			return madeUpNumber
		}
		return leaf
	})
}

// replace notes a secret, and returns what stands for it.
func (w *writer) replace(name, secret string) string {
	w.replaced[name], w.secrets[secret] = true, true
	return casefile.MadeUpSecret
}

// textWithoutSecrets looks into a text, which may be JSON, a form, XML or a line of a log. It keeps every byte of one that holds none.
func (w *writer) textWithoutSecrets(name, text string) string {
	if value, err := item.ParseFile([]byte(text)); err == nil && (item.AsObject(value) != nil || strings.HasPrefix(strings.TrimSpace(text), "[")) {
		if clean := w.withoutSecrets(name, value); !item.Equal(clean, value) {
			return item.JSON(clean)
		}
		return text
	}
	if unmasked := journal.ReplacePlaceholders(text, casefile.MadeUpSecret); unmasked != text {
		text, w.replaced[name] = unmasked, true
	}
	for _, pattern := range secretForms {
		text = replaceLastGroups(pattern, text, func(_, secret string) string { return w.replace(name, secret) })
	}
	for _, pattern := range namedInText {
		text = replaceLastGroups(pattern, text, func(inner, value string) string {
			if suggestsSecret(inner) {
				return w.replace(name, value)
			}
			return value
		})
	}
	return text
}

// replaceLastGroups replaces the last group of each match. The function gets the first group and the last.
func replaceLastGroups(pattern *regexp.Regexp, text string, replace func(first, last string) string) string {
	var out strings.Builder
	done := 0
	for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
		start, end := at[len(at)-2], at[len(at)-1]
		out.WriteString(text[done:start] + replace(text[at[2]:at[3]], text[start:end]))
		done = end
	}
	return out.String() + text[done:]
}

// withoutCopies replaces the texts that were taken for secrets wherever else they stand, as in a URL that an error quotes.
func (w *writer) withoutCopies(c *item.Object) *item.Object {
	secrets := slices.DeleteFunc(slices.Collect(maps.Keys(w.secrets)), func(text string) bool { return len(text) < credential.ShortestGuess })
	copies := credential.Echoes(secrets)
	slices.SortFunc(copies, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, text := range copies {
		pairs = append(pairs, text, casefile.MadeUpSecret)
	}
	replacer := strings.NewReplacer(pairs...)
	return item.AsObject(rewriteLeaves("", c, func(_ string, leaf item.Value) item.Value {
		if text, isText := leaf.(item.String); isText {
			return item.String(replacer.Replace(string(text)))
		}
		return leaf
	}))
}

// rewriteLeaves returns a copy of a value. The function gets each single value with the name that it goes by.
func rewriteLeaves(name string, value item.Value, rewrite func(name string, leaf item.Value) item.Value) item.Value {
	switch value := value.(type) {
	case item.Array:
		list := make(item.Array, len(value))
		for i, element := range value {
			list[i] = rewriteLeaves(name, element, rewrite)
		}
		return list
	case *item.Object:
		object := item.NewObject(value.Len())
		for key, field := range value.All() {
			object.Set(key, rewriteLeaves(nameOf(key, value, name), field, rewrite))
		}
		return object
	}
	return rewrite(name, value)
}

// nameOf returns the name that a field goes by: that of its pair, as in {name: Authorization, value: …},
// or its own with that of a secret around it, as in "login in credentials".
func nameOf(key string, in *item.Object, outer string) string {
	if strings.EqualFold(key, "value") {
		for label, paired := range in.All() {
			if (strings.EqualFold(label, "name") || strings.EqualFold(label, "key")) && suggestsSecret(item.Text(paired)) {
				return item.Text(paired)
			}
		}
	}
	if suggestsSecret(outer) && !suggestsSecret(key) {
		return key + inside + outer
	}
	return key
}

// parse reads what the server has encoded. It gives nil for nothing.
func parse(encoded json.RawMessage) item.Value {
	value, _ := item.ParseStored(string(encoded))
	return value
}
