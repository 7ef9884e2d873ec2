// Package httptool holds the older HTTP Request Tool, in whose request a model fills in {placeholders}.
package httptool

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/ai/tool"
	"github.com/belay-engine/belay/pkg/nodes/web/request"
)

// Specs returns the family's node types.
func Specs() []node.Spec {
	client := &outbound.Client{}
	return []node.Spec{{
		Type: nodetype.AI + "toolHttpRequest", Name: "HTTP Request Tool (older)", Versions: []float64{1, 1.1},
		Doc: "Makes one call, in which the model fills in each `{placeholder}`. What it gives stays a value: it is escaped in the URL and in JSON. " +
			"Only a placeholder at the very start of the URL is taken as an address.",
		Parameters: slices.Concat([]node.Parameter{
			{Path: "toolDescription", Doc: "What the model is told."},
			{Path: "method", Doc: "The method.", Default: item.String("GET")},
			{Path: "url", Doc: "The address to call."},
			{
				Path: "authentication", Doc: "Where the credential's type is named, as in HTTP Request.", Default: item.String("none"),
				Choices: []string{"none", "genericCredentialType", "predefinedCredentialType"},
			},
			{Path: "placeholderDefinitions.values", Doc: "The `name`, `description` and `type` of placeholders. Any other is a text."},
		}, query.parameters(), headers.parameters(), body.parameters(), request.OptimizeParameters()),
		Compile: func(config *node.Config) (node.Program, error) {
			if node.NewParam(config.Node.Parameters).Arguments() != nil {
				return node.Program{}, node.Unsupported("$fromAI in the older HTTP Request Tool")
			}
			offer := func(c *node.Context) ([]chat.Tool, error) { return describe(c, config) }
			each := func(c *node.Context) error { return send(c, client) }
			// The service comes with a refusal too, so that n8n can make the calls alone.
			return node.Program{Service: &chat.ToolService{Offer: offer, Tell: tool.TellResponse, KeepsItem: true}, Each: each}, request.CheckCredential(config)
		},
	}}
}

func describe(c *node.Context, config *node.Config) ([]chat.Tool, error) {
	schema, err := readTemplate(c, config).schema()
	description := item.Text(c.Eval(config.Param("toolDescription")))
	if c.Fail(err); c.Err() != nil {
		return nil, c.Err()
	}
	compiled, err := chat.CompileSchema(schema)
	return []chat.Tool{{Name: chat.ToolName(config.Node.Name), Description: description, Schema: schema, Compiled: compiled}}, err
}

func send(c *node.Context, client *outbound.Client) error {
	call, err := readTemplate(c, c.Config).fill(c.Arguments)
	if c.Fail(err); c.Err() != nil {
		return c.Err()
	}
	response, err := call.Send(c, client)
	if err != nil {
		return err
	}
	text, err := textOf(c, response)
	if err == nil {
		c.Emit(item.Item{JSON: item.NewObject(1).SetText(tool.ResponseField, text)})
	}
	return err
}

// textOf is what the model gets for a response, which may be nil.
func textOf(c *node.Context, response *outbound.Response) (string, error) {
	if response == nil || len(response.Body) == 0 {
		return "", nil
	}
	if bytes.IndexByte(response.Body, 0) >= 0 && !strings.Contains(strings.ToLower(response.Header.Get("Content-Type")), "utf-16") {
		return "", errors.New("the call succeeded, but its answer is a file, which a model cannot read")
	}
	value, err := response.LooseWithin(c.Ctx)
	if err == nil {
		value, err = request.Optimize(c, value)
	}
	if text, isText := value.(item.String); isText || err != nil {
		return string(text), err
	}
	return request.Indented(value), nil
}
