package parser

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
)

func typed(name string) *item.Object { return item.NewObject(3).SetText("type", name) }

// ObjectSchema returns the JSON Schema of an object with these properties.
func ObjectSchema(properties *item.Object, required ...string) *item.Object {
	schema := typed("object").Set("properties", properties)
	var names item.Array
	for _, name := range required {
		names = append(names, item.String(name))
	}
	if names != nil {
		schema.Set("required", names)
	}
	return schema
}

// typeOf is JSON Schema's name for a value's type.
func typeOf(value item.Value) string {
	switch value.(type) {
	case *item.Object:
		return "object"
	case item.Array:
		return "array"
	case item.String:
		return "string"
	case item.Bool:
		return "boolean"
	case item.Null, nil:
		return "null"
	}
	return "number"
}

// SchemaLike returns the JSON Schema of values like an example.
func SchemaLike(example item.Value, allRequired bool) *item.Object {
	return schemaOfExamples(item.Array{example}, allRequired)
}

// schemaOfExamples describes the values that stand in one place of an example, such as the elements of a list.
func schemaOfExamples(examples item.Array, allRequired bool) *item.Object {
	var types, elements item.Array
	fields := item.NewObject(0)
	for _, example := range examples {
		if name := typeOf(example); !slices.ContainsFunc(types, isText(name)) {
			types = append(types, item.String(name))
		}
		elements = append(elements, item.AsArray(example)...)
		for key, value := range item.AsObject(example).All() {
			fields.Set(key, append(item.AsArray(fields.Get(key)), value))
		}
	}
	schema := item.NewObject(2)
	if slices.ContainsFunc(types, isText("object")) {
		properties := item.NewObject(fields.Len())
		for key, values := range fields.All() {
			properties.Set(key, schemaOfExamples(item.AsArray(values), allRequired))
		}
		var required []string
		if allRequired {
			required = fields.Keys()
		}
		schema = ObjectSchema(properties, required...)
	}
	schema.Set("type", types)
	if len(types) == 1 {
		schema.Set("type", types[0])
	}
	if len(elements) > 0 {
		schema.Set("items", schemaOfElements(elements, allRequired))
	}
	return schema
}

// schemaOfElements lets a list of mixed types hold anything.
func schemaOfElements(elements item.Array, allRequired bool) *item.Object {
	if slices.ContainsFunc(elements, func(element item.Value) bool { return typeOf(element) != typeOf(elements[0]) }) {
		return item.NewObject(0)
	}
	return schemaOfExamples(elements, allRequired)
}
