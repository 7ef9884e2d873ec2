package recall

import (
	"cmp"
	"encoding/json"
	"regexp"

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
	switch value := value.(type) {
	case item.String:
		text := urlPassword.ReplaceAllString(journal.ReplacePlaceholders(string(value), casefile.MadeUpSecret), "${1}"+casefile.MadeUpSecret+"@")
		if value != "" && suggestsSecret(name) {
			text = casefile.MadeUpSecret
		}
		if text != string(value) {
			w.replaced[cmp.Or(name, "body")] = true
		}
		return item.String(text)
	case item.Array:
		list := make(item.Array, len(value))
		for i, element := range value {
			list[i] = w.withoutSecrets(name, element)
		}
		return list
	case *item.Object:
		object := item.NewObject(value.Len())
		for key, field := range value.All() {
			object.Set(key, w.withoutSecrets(key, field))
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
