package tool

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/parser"
)

// inputParameters are those of a tool that takes a text, or else an object whose schema the user gives.
func inputParameters(before float64) []node.Parameter {
	return []node.Parameter{
		{Path: "specifyInputSchema", Doc: "Whether `query` is an object in place of a text.", Default: item.Bool(false), Before: before},
		{Path: "schemaType", Doc: "How that object is described.", Default: item.String("fromJson"), Choices: []string{"fromJson", "manual"}, Before: before},
		{Path: "jsonSchemaExample", Doc: "An example of it.", Default: item.String(`{"some_input": "some_value"}`), Before: before},
		{Path: "inputSchema", Doc: "Its JSON Schema.", Default: item.String(`{"type": "object", "properties": {"some_input": {"type": "string"}}}`), Before: before},
	}
}

// inputSchemaOf returns the schema that the user has given, or nil. Strict makes each field of an example a required one.
func inputSchemaOf(config *node.Config, strict bool) (*item.Object, error) {
	if config.Literal("specifyInputSchema") != "true" {
		return nil, nil
	}
	path := "jsonSchemaExample"
	if config.Literal("schemaType") == "manual" {
		path = "inputSchema"
	}
	given, err := config.Constant(path)
	if text, isText := given.(item.String); isText {
		if given, err = item.Parse(string(text)); err != nil {
			err = fmt.Errorf("parameter %s is not valid JSON: %w", path, err)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case item.AsObject(given) == nil:
		return nil, fmt.Errorf("parameter %s must be a JSON object", path)
	case path == "inputSchema":
		return item.AsObject(given), nil
	}
	return closed(parser.SchemaLike(given, strict)), nil
}
