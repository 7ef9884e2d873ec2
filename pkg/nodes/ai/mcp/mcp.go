// Package mcp holds the MCP Client Tool, which gives an agent the tools of a Model Context Protocol server.
//
// Each operation has a session of its own, since the next one may be made by another worker.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/ai/tool"
)

// The codes of this node's own failures.
const (
	// ToolFailed means that the server ran the tool, and says that it failed.
	ToolFailed fault.Code = "mcp_tool_failed"
	// Failed means that the server answered with an error of the protocol, or did not keep to it.
	Failed fault.Code = "mcp_failed"
)

// Specs returns the family's node types.
func Specs() []node.Spec {
	client := &outbound.Client{}
	transports := []string{streamable, overSSE}
	return []node.Spec{{
		Type: nodetype.AI + "mcpClientTool", Name: "MCP Client Tool", Versions: []float64{1, 1.1, 1.2, 1.3, 1.4},
		Doc: "Offers the tools of an MCP server, each under the node's name and its own. Listing them is one recorded read, and each call one operation; " +
			"see [Agents](agents.md#mcp-servers).",
		Parameters: []node.Parameter{
			{Path: "sseEndpoint", Doc: "The server's address.", Before: 1.1},
			{Path: "endpointUrl", Doc: "The server's address.", Since: 1.1},
			{Path: "serverTransport", Doc: "How it is reached.", Default: item.String(overSSE), Choices: transports, Before: 1.2},
			{Path: "serverTransport", Doc: "How it is reached.", Default: item.String(streamable), Choices: transports, Since: 1.2},
			{
				Path: "authentication", Doc: "The kind of credential.", Default: item.String("none"),
				Choices: []string{"none", "bearerAuth", "headerAuth", "multipleHeadersAuth", outbound.MCPOAuth2Type},
			},
			{Path: "include", Doc: "Which tools are offered.", Default: item.String("all"), Choices: []string{"all", "selected", "except"}},
			{Path: "includeTools", Doc: "The names of those that are. With none, all are.", When: node.When{"include": {"selected"}}},
			{Path: "excludeTools", Doc: "The names of those that are not.", When: node.When{"include": {"except"}}},
			{Path: "options.timeout", Doc: "Milliseconds for a listing or a call, with its handshake.", Default: item.Number(defaultTimeout.Milliseconds())},
		},
		Compile: func(config *node.Config) (node.Program, error) {
			offer := func(c *node.Context) ([]chat.Tool, error) { return offered(c, config.Node.Name) }
			each := func(c *node.Context) error { return serve(c, client) }
			return node.Program{Service: &chat.ToolService{Offer: offer, Tell: tell, KeepsItem: true}, Each: each}, nil
		},
	}}
}

func serve(c *node.Context, client *outbound.Client) error {
	s, err := serverOf(c, client)
	if err != nil {
		return err
	}
	if arguments, isCall := c.Request.(node.Arguments); isCall {
		return s.call(arguments)
	}
	return s.list()
}

const structuredField = "structuredContent"

func (s *server) call(arguments node.Arguments) error {
	name, values := arguments.Note.Text("name"), item.AppendJSON(nil, arguments.Values)
	op := s.operation("call the MCP tool "+name, effectOf(arguments.Note), values)
	op.Send = func(ctx context.Context, key string) ([]byte, error) {
		result, err := s.inSession(ctx, key, func(ctx context.Context, live *session) ([]byte, error) {
			_, err := live.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(values)})
			return live.result(err)
		})
		if err != nil {
			return nil, err
		}
		return result, failureIn(ctx, result)
	}
	op.Pretend = s.pretendCall
	recorded, err := s.context.Do(op)
	if err != nil {
		return err
	}
	var result item.Value
	if recorded != nil {
		if result, err = capacity.ParseJSON(s.context.Ctx, string(recorded)); err != nil {
			return err
		}
	}
	output := item.NewObject(2).Set(tool.ResponseField, cmp.Or(item.At(result, "content"), item.Value(item.Array{})))
	if structured := item.At(result, structuredField); !item.IsMissing(structured) {
		output.Set(structuredField, structured)
	}
	s.context.Emit(item.Item{JSON: output})
	return nil
}

// effectOf takes the server's word on its own tool, as a GET or a PUT takes an API's.
func effectOf(note *item.Object) node.Effect {
	switch {
	case item.At(note, "annotations", "readOnlyHint") == item.Bool(true):
		return node.Read
	case item.At(note, "annotations", "idempotentHint") == item.Bool(true):
		return node.Idempotent
	}
	return node.Write
}

// failureIn returns the failure that a call's result reports, if any.
func failureIn(ctx context.Context, encoded []byte) error {
	result, err := capacity.ParseJSON(ctx, string(encoded))
	if err != nil { // it has no Delivery, so the call is in doubt
		return fmt.Errorf("the tool's result cannot be read: %s", err.Error())
	}
	if !item.Truthy(item.At(result, "isError")) {
		return nil
	}
	var texts []string
	for _, content := range item.AsArray(item.At(result, "content")) {
		if text := item.AsObject(content).Text("text"); text != "" {
			texts = append(texts, text)
		}
	}
	return fault.New(ToolFailed, "%s", cmp.Or(strings.Join(texts, "\n"), "the tool failed, and gave no reason"))
}

func tell(items []item.Item, stepwise bool) string {
	if structured := items[0].Object().Get(structuredField); structured != nil && !stepwise {
		return item.JSON(structured)
	}
	return tool.TellResponse(items, stepwise)
}
