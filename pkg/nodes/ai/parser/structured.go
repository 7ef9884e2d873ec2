package parser

import (
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// wrapper is the one key of a structured answer. A tool's arguments must be an object, and the user's schema need not be one.
const wrapper = "output"

var structuredSource = Source{Default: "fromJson", Since: 1.2, RequiredSince: 1.3}

func structuredSpec() node.Spec {
	return node.Spec{
		Type: "@n8n/n8n-nodes-langchain.outputParserStructured", Name: "Structured Output Parser", Versions: []float64{1, 1.1, 1.2, 1.3},
		Doc: "Asks a model for JSON, checks the answer, and gives it as `output`. [Agents](agents.md#output-parsers) has the rules.",
		Parameters: slices.Concat(structuredSource.Parameters(), []node.Parameter{
			{Path: "jsonSchema", Doc: "A JSON Schema.", Default: item.String(sampleSchema), Before: 1.2},
			{Path: "autoFix", Doc: "Has the parser's own model mend an answer that does not fit, once."},
			{Path: "customizeRetryPrompt", Doc: "Uses `prompt` for that."},
			{Path: "prompt", Doc: mendingPromptDoc},
		}),
		Compile: compileStructured,
	}
}

func compileStructured(config *node.Config) (node.Program, error) {
	isFirstVersion := config.Node.Version < 1.1
	wrap := wrapped
	if isFirstVersion {
		wrap = wrappedWithList
	}
	shapeFor, err := structuredSource.Compile(config, wrap)
	if err != nil {
		return node.Program{}, err
	}
	var menders chat.Models
	if autoFix := config.Param("autoFix"); item.Truthy(autoFix.Raw()) {
		if menders, err = chat.ModelsOf(config); err != nil {
			return node.Program{}, err
		}
	}
	return program(config, func(c *node.Context) (*chat.Format, error) {
		shape, err := shapeFor(c)
		if err != nil {
			return nil, err
		}
		format := shape.Format()
		if isFirstVersion {
			format.Parse = func(text string) (item.Value, error) {
				value, err := shape.Parse(text)
				return item.At(value, wrapper), err
			}
		}
		if !c.Bool("autoFix") {
			return format, nil
		}
		mending := Mending{Models: menders, Seen: c.Item()}
		if c.Bool("customizeRetryPrompt") {
			mending.Prompt = c.Text("prompt")
		}
		return mending.Around(c, format), nil
	}), nil
}

func wrapped(schema *item.Object) *item.Object {
	return ObjectSchema(item.NewObject(1).Set(wrapper, rerooted(schema, "#/properties/"+wrapper)), wrapper)
}

// wrappedWithList also takes a list of what the schema describes.
func wrappedWithList(schema *item.Object) *item.Object {
	one := rerooted(schema, "#/anyOf/0")
	return wrapped(item.NewObject(1).Set("anyOf", item.Array{one, typed("array").Set("items", one)}))
}

// rerooted keeps a schema's references to itself true when it becomes a part of another.
func rerooted(schema item.Value, root string) item.Value {
	switch schema := schema.(type) {
	case item.Array:
		moved := make(item.Array, len(schema))
		for i, element := range schema {
			moved[i] = rerooted(element, root)
		}
		return moved
	case *item.Object:
		moved := item.NewObject(schema.Len())
		for key, value := range schema.All() {
			moved.Set(key, rerooted(value, root))
		}
		if target, isText := schema.Get("$ref").(item.String); isText && (target == "#" || strings.HasPrefix(string(target), "#/")) {
			moved.SetText("$ref", root+string(target[1:]))
		}
		return moved
	}
	return schema
}
