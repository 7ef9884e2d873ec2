package credential

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Adopt fits the fields of an export to their type, and says what it left out. n8n
// keeps fields of its own there, and those of earlier versions and of other grants.
func Adopt(credentialType string, exported *item.Object) (data *item.Object, notes []string) {
	known, _ := TypeNamed(credentialType)
	data = item.NewObject(exported.Len())
	for name, value := range exported.All() {
		field, found := known.Field(name)
		if !found {
			notes = append(notes, fmt.Sprintf("the field %q is left out, as no node here reads it", name))
		} else if !item.IsMissing(value) {
			data.Set(name, field.Fit(value))
		}
	}
	return data, notes
}

// Fit gives a value the field's kind where nothing is lost, as for a port written as text. Any other stays as it is.
func (f Field) Fit(value item.Value) item.Value {
	kind := item.TypeName(value)
	if f.Kind == "string" && (kind == "number" || kind == "boolean") {
		return item.String(item.Text(value))
	}
	if kind == "string" && (f.Kind == "number" || f.Kind == "boolean") {
		if parsed, err := item.Parse(item.Text(value)); err == nil && item.TypeName(parsed) == f.Kind {
			return parsed
		}
	}
	return value
}
