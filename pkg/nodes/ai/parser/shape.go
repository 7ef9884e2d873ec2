package parser

import (
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// Shape is a JSON Schema that answers must fit. It is safe for concurrent use.
type Shape struct {
	schema       *item.Object
	compiled     *chat.Schema
	instructions string
}

// NewShape compiles a schema.
func NewShape(schema *item.Object) (*Shape, error) {
	compiled, err := chat.CompileSchema(schema)
	if err != nil {
		return nil, err
	}
	instructions := "Reply with one JSON value and no other text. A program will read it, and check it against this JSON Schema:\n" + item.JSON(schema)
	return &Shape{schema, compiled, instructions}, nil
}

// Format returns the shape as the form of an answer.
func (s *Shape) Format() *chat.Format {
	return &chat.Format{Instructions: s.instructions, Schema: s.schema, Parse: s.Parse}
}

// Parse returns an answer's JSON, arranged as the schema has it.
func (s *Shape) Parse(text string) (item.Value, error) {
	value, err := ReadJSON(text)
	if err != nil {
		return nil, err
	}
	value = arranged(value, s.schema)
	if err := s.compiled.Check(value); err != nil {
		return nil, chat.Unusable("the model's answer does not fit the schema: %v", err)
	}
	return value, nil
}

// ReadJSON reads an answer that is JSON, or that has it in a Markdown code block.
func ReadJSON(text string) (item.Value, error) {
	const fence = "```"
	if strings.TrimSpace(text) == "" {
		return nil, chat.Unusable("the model's answer is empty, and JSON is needed")
	}
	value, err := item.Parse(strings.TrimSpace(text))
	if _, block, isFenced := strings.Cut(text, fence); err != nil && isFenced {
		block = strings.TrimPrefix(strings.TrimPrefix(block, "json"), "JSON")
		// JSON's strings may hold fences but no line break, so a fence that begins a line ends the block.
		end := strings.Index(block, "\n"+fence)
		if end < 0 {
			end = strings.LastIndex(block, fence)
		}
		if end >= 0 {
			block = block[:end]
		}
		value, err = item.Parse(strings.TrimSpace(block))
	}
	if err != nil {
		return nil, chat.Unusable("the model's answer is not JSON: %v", err)
	}
	return value, nil
}

// arranged puts an object's fields in the schema's order, and fills in their defaults.
// It drops the fields that the schema does not name, unless that has a rule for them.
func arranged(value item.Value, schema *item.Object) item.Value {
	schema = alternativeFor(value, schema)
	if schema == nil {
		return value
	}
	switch value := value.(type) {
	case item.Array:
		elements := make(item.Array, len(value))
		for i, element := range value {
			elements[i] = arranged(element, item.AsObject(schema.Get("items")))
		}
		return elements
	case *item.Object:
		return arrangedObject(value, schema)
	}
	return value
}

func arrangedObject(given, schema *item.Object) *item.Object {
	properties := item.AsObject(schema.Get("properties"))
	object := item.NewObject(given.Len())
	for name, property := range properties.All() {
		if given.Has(name) {
			object.Set(name, arranged(given.Get(name), item.AsObject(property)))
		} else if usual := item.At(property, "default"); !item.IsMissing(usual) {
			object.Set(name, usual)
		}
	}
	rulesOthers := func(keyword string) bool { return schema.Has(keyword) }
	if properties.Len() > 0 && !slices.ContainsFunc([]string{"additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "if", "$ref"}, rulesOthers) {
		return object
	}
	for name, value := range given.All() {
		if !properties.Has(name) {
			object.Set(name, arranged(value, item.AsObject(schema.Get("additionalProperties"))))
		}
	}
	return object
}

// alternativeFor returns the schema, or the only one of its alternatives, that names a value's type. Otherwise it returns nil.
func alternativeFor(value item.Value, schema *item.Object) (found *item.Object) {
	namesType := func(schema item.Value) bool {
		types, isName := item.At(schema, "type"), isText(typeOf(value))
		return isName(types) || slices.ContainsFunc(item.AsArray(types), isName)
	}
	if schema == nil || namesType(schema) {
		return schema
	}
	for _, alternative := range slices.Concat(item.AsArray(schema.Get("anyOf")), item.AsArray(schema.Get("oneOf"))) {
		if !namesType(alternative) {
			continue
		}
		if found != nil {
			return nil
		}
		found = item.AsObject(alternative)
	}
	return found
}
