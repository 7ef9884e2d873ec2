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
	secretName = regexp.MustCompile(`(?i:passphrase|passwd|signature|hmac|credential|[_-]key$)|[a-z]Key$`)
	// urlPassword matches the password in an address, after its user.
	urlPassword = regexp.MustCompile(`(://[^/:@\s]*:)[^/@\s]+@`)
)

func suggestsSecret(name string) bool {
	return credential.SuggestsSecret(name) || secretName.MatchString(name)
}

// withoutSecrets replaces what history has masked, and the text of each field whose name suggests a secret.
func (w *writer) withoutSecrets(name string, value item.Value) item.Value {
	return rewriteTexts(name, value, func(name, text string) string {
		clean := urlPassword.ReplaceAllString(journal.ReplacePlaceholders(text, casefile.MadeUpSecret), "${1}"+casefile.MadeUpSecret+"@")
		if text != "" && suggestsSecret(name) {
			clean, w.secrets[text] = casefile.MadeUpSecret, true
		}
		if clean != text {
			w.replaced[cmp.Or(name, "body")] = true
		}
		return clean
	})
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
	return item.AsObject(rewriteTexts("", c, func(_, text string) string { return replacer.Replace(text) }))
}

// rewriteTexts returns a copy of a value. The function gets each text with the name of its field.
func rewriteTexts(name string, value item.Value, rewrite func(name, text string) string) item.Value {
	switch value := value.(type) {
	case item.String:
		return item.String(rewrite(name, string(value)))
	case item.Array:
		list := make(item.Array, len(value))
		for i, element := range value {
			list[i] = rewriteTexts(name, element, rewrite)
		}
		return list
	case *item.Object:
		object := item.NewObject(value.Len())
		for key, field := range value.All() {
			object.Set(key, rewriteTexts(key, field, rewrite))
		}
		return object
	}
	return value
}

// parse reads what the server has encoded. It gives nil for nothing.
func parse(encoded json.RawMessage) item.Value {
	value, _ := item.ParseStored(string(encoded))
	return value
}
