package credential

import (
	"errors"
	"fmt"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Exported is one credential of a file that `n8n export:credentials --decrypted` wrote.
type Exported struct {
	// ID is empty if the file gives none.
	ID, Name, Type string
	Data           *item.Object
}

// ReadExport reads one credential or a list of them. It does not check them
// against their types, and its errors never quote the file.
func ReadExport(data []byte) ([]Exported, error) {
	value, err := item.ParseFile(data)
	if syntax, ok := errors.AsType[*item.SyntaxError](err); ok {
		return nil, fmt.Errorf("not valid JSON at line %d, column %d", syntax.Line, syntax.Column)
	}
	if err != nil {
		return nil, err
	}
	list, isList := value.(item.Array)
	if !isList {
		list = item.Array{value}
	}
	all := make([]Exported, len(list))
	for i, element := range list {
		if all[i], err = readExported(item.AsObject(element)); err != nil {
			return nil, fmt.Errorf("credential %d: %w", i+1, err)
		}
	}
	return all, nil
}

func readExported(source *item.Object) (Exported, error) {
	exported := Exported{ID: source.Text("id"), Name: source.Text("name"), Type: source.Text("type"), Data: item.AsObject(source.Get("data"))}
	_, encrypted := source.Get("data").(item.String)
	switch {
	case exported.Name == "" || exported.Type == "":
		return exported, errors.New(`not an n8n credential: it needs a "name" and a "type"`)
	case encrypted:
		return exported, fmt.Errorf("%q is encrypted; export it with `n8n export:credentials --decrypted`", exported.Name)
	case exported.Data == nil:
		return exported, fmt.Errorf(`%q has no "data" object`, exported.Name)
	}
	return exported, nil
}
