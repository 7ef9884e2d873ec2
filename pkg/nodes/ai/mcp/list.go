package mcp

import (
	"context"
	"fmt"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// listing asks the node for the server's tools, an item for each.
type listing struct{}

// Identity implements node.Request.
func (listing) Identity() []byte { return []byte("list") }

// Shown implements node.Request.
func (listing) Shown() item.Value { return nil }

// offered runs in the agent's context.
func offered(c *node.Context, nodeName string) ([]chat.Tool, error) {
	listed, err := c.Host.CallSubNode(node.SubCall{Node: nodeName, Item: c.Item(), Request: listing{}})
	var tools []chat.Tool
	for _, it := range listed {
		described := it.Object()
		tools = append(tools, chat.Tool{
			Name: unusedName(tools, nodeName+"_"+described.Text("name")), Description: described.Text("description"),
			Schema: schemaOf(described), Note: described,
		})
	}
	return tools, err
}

// unusedName numbers names that become the same once they fit what providers take.
func unusedName(tools []chat.Tool, wanted string) string {
	const roomForNumber = 58
	name := chat.ToolName(wanted)
	if slices.ContainsFunc(tools, func(other chat.Tool) bool { return other.Name == name }) {
		return fmt.Sprintf("%s_%d", name[:min(len(name), roomForNumber)], len(tools)+1)
	}
	return name
}

// schemaOf fills in what a server may leave out and a provider may not.
func schemaOf(described *item.Object) *item.Object {
	schema := item.AsObject(described.Get("inputSchema")).Clone().SetText("type", "object")
	if item.AsObject(schema.Get("properties")) == nil {
		schema.Set("properties", item.NewObject(0))
	}
	return schema
}

func (s *server) list() error {
	c := s.context
	op := s.operation("list the MCP tools", node.Read, nil)
	op.Send = func(ctx context.Context, key string) ([]byte, error) { return s.inSession(ctx, key, s.listPages) }
	op.Pretend = s.pretendList
	recorded, err := c.Do(op)
	if err != nil {
		return err
	}
	all, err := capacity.ParseJSON(c.Ctx, string(recorded))
	if err != nil {
		return err
	}
	isChosen := choiceOf(c)
	tools := slices.DeleteFunc(item.AsArray(all), func(described item.Value) bool { return !isChosen(item.AsObject(described).Text("name")) })
	if len(tools) == 0 {
		return fault.New(Failed, "%s has none of the tools that the node is to offer", s.endpoint.Host)
	}
	for _, described := range tools {
		c.Emit(item.Item{JSON: described})
	}
	return nil
}

func choiceOf(c *node.Context) func(name string) bool {
	namedIn := func(path string) (names []string) {
		for _, name := range field.List(c.Value(path), false) {
			names = append(names, name.String())
		}
		return names
	}
	switch c.Text("include") {
	case "selected":
		names := namedIn("includeTools")
		return func(name string) bool { return names == nil || slices.Contains(names, name) }
	case "except":
		names := namedIn("excludeTools")
		return func(name string) bool { return !slices.Contains(names, name) }
	}
	return func(string) bool { return true }
}

// mostPages stops a server whose list never ends.
const mostPages = 100

// listPages returns all the server's tools as a JSON list.
func (s *server) listPages(ctx context.Context, live *session) ([]byte, error) {
	tools, cursor, size := item.Array{}, "", 0
	for range mostPages {
		_, err := live.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		encoded, err := live.result(err)
		if size += len(encoded); err != nil {
			return nil, err
		}
		if size > s.context.Limits.ResponseBytes {
			break
		}
		page, err := capacity.ParseJSON(ctx, string(encoded))
		if err != nil {
			return nil, err
		}
		tools = append(tools, item.AsArray(item.At(page, "tools"))...)
		if cursor = item.AsObject(page).Text("nextCursor"); cursor == "" {
			return item.AppendJSON(nil, tools), nil
		}
	}
	failure := fault.New(fault.Limit, "the list of tools at %s is longer than the limit of %d pages or %d bytes", s.endpoint.Host, mostPages, s.context.Limits.ResponseBytes)
	failure.Permanent = true
	return nil, failure
}
