package chat

import "github.com/belay-engine/belay/pkg/model/item"

// SchemaLike returns the JSON Schema of values like an example. Strict makes each of its fields a required one.
func SchemaLike(example item.Value, strict bool) *item.Object {
	schema := item.NewObject(4)
	switch example := example.(type) {
	case *item.Object:
		properties, required := item.NewObject(example.Len()), item.Array{}
		for name, value := range example.All() {
			properties.Set(name, SchemaLike(value, strict))
			required = append(required, item.String(name))
		}
		schema.SetText("type", "object").Set("properties", properties)
		if strict && len(required) > 0 {
			schema.Set("required", required)
		}
		if example.Len() > 0 {
			schema.Set("additionalProperties", item.Bool(false))
		}
	case item.Array:
		elements := item.NewObject(0)
		if len(example) > 0 {
			elements = SchemaLike(example[0], strict)
		}
		schema.SetText("type", "array").Set("items", elements)
	case item.Null:
	default:
		schema.SetText("type", item.TypeName(example))
	}
	return schema
}
