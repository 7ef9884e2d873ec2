package dialect

import "github.com/belay-engine/belay/pkg/model/item"

// fitSchema returns a tool's schema in a form that every provider takes, and that allows the same arguments.
func fitSchema(schema *item.Object) *item.Object {
	fit := item.AsObject(withItems(schema.Clone()))
	fit.Delete("$schema")
	fit.SetText("type", "object")
	if !fit.Has("properties") {
		fit.Set("properties", item.NewObject(0))
	}
	return fit
}

// withItems gives each list in a schema the `items` that OpenAI and Gemini insist on.
func withItems(value item.Value) item.Value {
	if schemas, isList := value.(item.Array); isList {
		fit := make(item.Array, len(schemas))
		for i, schema := range schemas {
			fit[i] = withItems(schema)
		}
		return fit
	}
	schema := item.AsObject(value)
	if schema == nil {
		return value
	}
	fit := schema.Clone()
	for keyword, inner := range schema.All() {
		switch keyword {
		case "items", "additionalProperties", "anyOf", "oneOf", "allOf":
			fit.Set(keyword, withItems(inner))
		case "properties", "$defs", "definitions":
			named := item.NewObject(item.AsObject(inner).Len())
			for name, schema := range item.AsObject(inner).All() {
				named.Set(name, withItems(schema))
			}
			fit.Set(keyword, named)
		}
	}
	if text(fit, "type") == "array" && !fit.Has("items") {
		fit.Set("items", item.NewObject(0))
	}
	return fit
}
