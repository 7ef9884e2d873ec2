// Package tool holds the tools that an agent can call: the tool forms of
// Belay's own nodes, Code, Call n8n Workflow, Calculator and Think.
package tool

import (
	"fmt"
	"regexp"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/ai/parser"
)

// Specs returns the family's node types, with the tool form of each of the others that has one.
func Specs(others []node.Spec) []node.Spec {
	return append(formsOf(others), codeSpec(), workflowSpec(), calculatorSpec(), thinkSpec())
}

// ServiceOf returns the service of a node whose arguments are those that its parameters ask for with $fromAI.
func ServiceOf(config *node.Config, description *node.Param) (*chat.ToolService, error) {
	schema, err := schemaOf(node.NewParam(config.Node.Parameters).Arguments())
	if err != nil {
		return nil, err
	}
	return serviceFor(config.Node.Name, description, schema, nil)
}

// TextService returns the service of a tool that takes a text, and gives an item with a ResponseField.
func TextService(name string, description *node.Param) (*chat.ToolService, error) {
	return serviceFor(name, description, textSchema().Set("required", item.Array{item.String(inputField)}), TellResponse)
}

// serviceFor returns the service of a node that is one tool. Tell may be nil.
func serviceFor(name string, description *node.Param, schema *item.Object, tell func([]item.Item, bool) string) (*chat.ToolService, error) {
	compiled, err := chat.CompileSchema(schema)
	if err != nil {
		return nil, err
	}
	if description.Arguments() != nil { // no call has been made yet, so the model is given the text as it is written
		description = node.NewParam(item.String(item.Text(description.Raw())[len("="):]))
	}
	tool := chat.Tool{Name: chat.ToolName(name), Schema: schema, Compiled: compiled}
	return &chat.ToolService{Tell: tell, Offer: func(c *node.Context) ([]chat.Tool, error) {
		described := tool
		described.Description = item.Text(c.Eval(description))
		return []chat.Tool{described}, c.Err()
	}}, nil
}

var argumentName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// schemaOf returns the schema of some arguments. Of two with one name, the first counts.
func schemaOf(arguments []expr.Argument) (*item.Object, error) {
	properties, required := item.NewObject(len(arguments)), []string(nil)
	for _, argument := range arguments {
		if !argumentName.MatchString(argument.Name) {
			return nil, fmt.Errorf("$fromAI needs a name in quotes, of 1 to 64 letters, digits, _ and -, and has %q", argument.Name)
		}
		if properties.Has(argument.Name) {
			continue
		}
		property := item.NewObject(3)
		switch argument.Type {
		case "":
			property.SetText("type", "string")
		case "string", "number", "boolean":
			property.SetText("type", argument.Type)
		case "json":
		default:
			return nil, fmt.Errorf("$fromAI(%q) has the type %q, which is not string, number, boolean or json", argument.Name, argument.Type)
		}
		if argument.Description != "" {
			property.SetText("description", argument.Description)
		}
		if argument.Default == nil {
			required = append(required, argument.Name)
		} else {
			property.Set("default", argument.Default)
		}
		properties.Set(argument.Name, property)
	}
	return closed(parser.ObjectSchema(properties, required...)), nil
}

// closed has an agent drop the arguments that a schema does not list.
func closed(schema *item.Object) *item.Object {
	return schema.Set("additionalProperties", item.Bool(false))
}

// inputField is the one argument of a tool that takes a text.
const inputField = "input"

func textSchema() *item.Object {
	return closed(parser.ObjectSchema(item.NewObject(1).Set(inputField, item.NewObject(1).SetText("type", "string"))))
}

// ResponseField is the one field in the item of a tool that gives a text.
const ResponseField = node.ResponseField

func respond(c *node.Context, text string) {
	c.Emit(item.Item{JSON: item.NewObject(1).SetText(ResponseField, text)})
}

// TellResponse gives that text by itself to an agent before version 3.
func TellResponse(items []item.Item, stepwise bool) string {
	if stepwise {
		return item.JSON(item.JSONOf(items))
	}
	if response := items[0].Object().Get(ResponseField); field.IsComposite(response) {
		return item.JSON(response)
	}
	return items[0].Object().Text(ResponseField)
}

// nameOf returns the name that older versions of a tool have as a parameter, or else the node's.
func nameOf(config *node.Config, parameterBefore float64) string {
	if name := config.Literal("name"); name != "" && config.Node.Version < parameterBefore {
		return name
	}
	return config.Node.Name
}
