package chat

import (
	"regexp"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// Tool is what a model is told of one tool.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Schema is the JSON Schema of its arguments, which are an object.
	Schema *item.Object `json:"schema"`
	// Compiled, if set, checks the arguments before the tool runs. Without it, only those that are required are looked for.
	Compiled *Schema `json:"-"`
	// Note comes back to the sub-node with each call. No model sees it.
	Note *item.Object `json:"-"`
}

// ToolService is the Service of a tool. Its function finds node.Arguments as its Request.
type ToolService struct {
	// Offer runs in the agent's Context, once for each item, and returns the tools that the sub-node stands for.
	Offer func(*node.Context) ([]Tool, error)
	// Tell, if set, gives the text that a model gets for a call's items, in place of the list of their JSON.
	// Stepwise is as in node.Arguments.
	Tell func(items []item.Item, stepwise bool) string
	// KeepsItem leaves the arguments out of the tool's item, so that they cannot change what its expressions give.
	KeepsItem bool
}

// Role implements node.Service.
func (*ToolService) Role() node.Role { return node.AsTool }

// UnknownTool stands in for a sub-node when a model calls a tool that it was not offered.
const UnknownTool = "unknown tool"

// badCall is the node.Request of a call that names no tool, or whose arguments do not fit.
type badCall ToolCall

func (c badCall) Identity() []byte { return item.AppendJSON(nil, c.Shown()) }

func (c badCall) Shown() item.Value {
	return item.NewObject(2).SetText("tool", c.Name).SetText("arguments", c.Arguments)
}

var unfitForName = regexp.MustCompile(`[^a-zA-Z0-9_-]+`)

// ToolName makes a node's name one that every provider takes.
func ToolName(nodeName string) string {
	const longest = 64
	name := unfitForName.ReplaceAllString(nodeName, "_")
	return name[:min(len(name), longest)]
}
