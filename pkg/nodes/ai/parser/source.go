package parser

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// The editor leaves a parameter out of an export while it has its default.
const (
	sampleExample = `{"state": "California", "cities": ["Los Angeles", "San Francisco", "San Diego"]}`
	sampleSchema  = `{"type": "object", "properties": {"state": {"type": "string"}, "cities": {"type": "array", "items": {"type": "string"}}}}`
)

// Source is the group of parameters by which a node takes a JSON example or a JSON Schema.
type Source struct {
	// Default is that of schemaType. It may be a further choice, which the node then reads by itself.
	Default string
	// Since is the first version that has the group. Earlier ones have only jsonSchema.
	Since float64
	// RequiredSince is the first version in which an answer needs all of an example's fields.
	RequiredSince float64
}

// Parameters describes the group.
func (s Source) Parameters() []node.Parameter {
	choices := slices.Compact([]string{s.Default, "fromJson", "manual"})
	return []node.Parameter{
		{Path: "schemaType", Doc: "How the answer is described.", Default: item.String(s.Default), Choices: choices, Since: s.Since},
		{
			Path: "jsonSchemaExample", Doc: fmt.Sprintf("An example, which takes no expressions. From version %v all its fields are required.", s.RequiredSince),
			Default: item.String(sampleExample), Since: s.Since, When: node.When{"schemaType": {"fromJson"}},
		},
		{Path: "inputSchema", Doc: "A JSON Schema.", Default: item.String(sampleSchema), Since: s.Since, When: node.When{"schemaType": {"manual"}}},
	}
}

// Compile returns what gives the shape for an item. A constant schema is compiled here, once. Wrap, if set, changes the schema first.
func (s Source) Compile(config *node.Config, wrap func(*item.Object) *item.Object) (func(*node.Context) (*Shape, error), error) {
	path := "inputSchema"
	switch {
	case config.Node.Version < s.Since:
		path = "jsonSchema"
	case config.Literal("schemaType") == "fromJson":
		path = "jsonSchemaExample"
	}
	isExample := path == "jsonSchemaExample"
	shapeOf := func(given item.Value) (*Shape, error) {
		schema, isObject := given.(*item.Object)
		switch {
		case isExample:
			schema = SchemaLike(given, config.Node.Version >= s.RequiredSince)
		case isObject:
			schema = tidied(schema)
		default:
			return nil, errors.New("a JSON Schema must be an object")
		}
		if wrap != nil {
			schema = wrap(schema)
		}
		return NewShape(schema)
	}
	if config.Param(path).Dynamic() && !isExample {
		return func(c *node.Context) (*Shape, error) { return shapeOf(c.JSON(path)) }, nil
	}
	var shape *Shape
	given, err := literalJSON(config.Param(path).Raw())
	if err == nil {
		shape, err = shapeOf(given)
	}
	if err != nil { // n8n reads some that are not valid
		return nil, node.Unsupported("this %s (%v)", path, err)
	}
	return func(*node.Context) (*Shape, error) { return shape, nil }, nil
}

func literalJSON(raw item.Value) (item.Value, error) {
	if text, isText := raw.(item.String); isText {
		return item.Parse(strings.TrimPrefix(string(text), "="))
	}
	return raw, nil
}

// tidied drops what n8n overlooks in a schema, and a validator would stop at or hold against every answer.
func tidied(schema *item.Object) *item.Object {
	schema = schema.Clone()
	schema.Delete("$schema")
	schema.Delete("$id")
	if elements, isOne := schema.Get("items").(*item.Object); isOne {
		schema.Set("items", tidied(elements))
	}
	if _, isFlag := schema.Get("required").(item.Bool); isFlag {
		schema.Delete("required")
	}
	properties, hasProperties := schema.Get("properties").(*item.Object)
	if !hasProperties {
		return schema
	}
	var required item.Array
	tidy, listed := properties.Clone(), item.AsArray(schema.Get("required"))
	for name, property := range properties.All() {
		if slices.ContainsFunc(listed, isText(name)) || item.At(property, "required") == item.Bool(true) {
			required = append(required, item.String(name))
		}
		if property, isObject := property.(*item.Object); isObject {
			tidy.Set(name, tidied(property))
		}
	}
	schema.Set("properties", tidy).Delete("required")
	if required != nil {
		schema.Set("required", required)
	}
	return schema
}

func isText(text string) func(item.Value) bool {
	return func(value item.Value) bool { return value == item.String(text) }
}
