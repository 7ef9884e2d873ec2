package chat

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// Toolbox is the tools that are attached to a node.
type Toolbox struct {
	nodes []node.SubNode
	// Stepwise is as in node.Arguments.
	Stepwise bool
}

// ToolsOf returns a node's tools.
func ToolsOf(config *node.Config) (Toolbox, error) {
	nodes, err := Attached(config, node.AsTool)
	return Toolbox{nodes: nodes}, err
}

// Children returns the ids of the workflows that the tools are known to run.
func (b Toolbox) Children() (ids []string) {
	for _, sub := range b.nodes {
		ids = append(ids, sub.Program.Children...)
	}
	return ids
}

// Offer is the tools that a model may call for one item.
type Offer struct {
	Tools []Tool

	context  *node.Context
	stepwise bool
	// owners holds the sub-node of each tool.
	owners []*node.SubNode
}

// Offer describes the tools for the current item.
func (b Toolbox) Offer(c *node.Context) (*Offer, error) {
	offer := &Offer{context: c, stepwise: b.Stepwise}
	for i := range b.nodes {
		sub := &b.nodes[i]
		tools, err := sub.Program.Service.(*ToolService).Offer(c)
		if err != nil {
			return nil, err
		}
		for _, tool := range tools {
			if at := offer.find(tool.Name); at >= 0 {
				return nil, fmt.Errorf("the nodes %q and %q both offer a tool named %q; rename one", offer.owners[at].Name, sub.Name, tool.Name)
			}
			offer.Tools, offer.owners = append(offer.Tools, tool), append(offer.owners, sub)
		}
	}
	return offer, nil
}

func (o *Offer) find(name string) int {
	return slices.IndexFunc(o.Tools, func(tool Tool) bool { return tool.Name == name })
}

// NodeOf returns the name of the sub-node that offers a tool, or else the tool's own.
func (o *Offer) NodeOf(tool string) string {
	if at := o.find(tool); at >= 0 {
		return o.owners[at].Name
	}
	return tool
}

// Answer runs a reply's tools one after another, in the model's order, and adds the reply and their results to the prompt.
func (o *Offer) Answer(prompt *Prompt, reply Reply) error {
	prompt.Seen = len(prompt.Messages) + 1
	for _, message := range o.asSentBack(reply.Message) {
		prompt.Messages = append(prompt.Messages, message)
		for _, call := range message.Calls {
			result, err := o.Call(call)
			if err != nil {
				return err
			}
			prompt.Messages = append(prompt.Messages, result)
		}
	}
	return nil
}

// asSentBack gives each call a message of its own under a stepwise agent, as n8n does, unless the provider needs its message whole.
func (o *Offer) asSentBack(message Message) (parts []Message) {
	if !o.stepwise || message.Native != nil && !message.Native.Divisible {
		return []Message{message}
	}
	for calls := range slices.Chunk(message.Calls, 1) {
		parts = append(parts, Message{From: Assistant, Text: message.Text, Calls: calls, Native: message.Native})
		message.Text = ""
	}
	return parts
}

// Call runs a tool, and returns its result as a message for the model. That tells of a failure too,
// unless the failure must end the caller's try, as one that leaves a write in doubt does.
func (o *Offer) Call(call ToolCall) (Message, error) {
	result := Message{From: ToolResult, CallID: call.ID, Tool: call.Name}
	subCall, service := o.subCallFor(call)
	subCall.Need = node.Optional
	items, err := o.context.Host.CallSubNode(subCall)
	switch failure, survivable := errors.AsType[*node.Survivable](err); {
	case survivable:
		result.Text, result.Failed = o.tellFailure(failure.Cause.Message), true
		return result, nil
	case service != nil && service.Tell != nil && len(items) > 0:
		result.Text = service.Tell(items, o.stepwise)
	default:
		result.Text = item.JSON(item.JSONOf(items))
	}
	return result, err
}

// subCallFor gives no service for a call that is refused.
func (o *Offer) subCallFor(call ToolCall) (node.SubCall, *ToolService) {
	at := o.find(call.Name)
	if at < 0 {
		return o.refuse(UnknownTool, call, fmt.Sprintf("no tool is named %s; use one of those that you were given", call.Name)), nil
	}
	tool, owner := o.Tools[at], o.owners[at]
	values, err := o.read(tool, call.Arguments)
	if err != nil {
		return o.refuse(owner.Name, call, "the tool did not run, because its arguments do not fit: "+err.Error()), nil
	}
	service := owner.Program.Service.(*ToolService)
	arguments := node.Arguments{Tool: call.Name, Values: values, Stepwise: o.stepwise, Note: tool.Note}
	return node.SubCall{Node: owner.Name, Item: o.input(tool, service, call, values), Request: arguments}, service
}

func (o *Offer) refuse(subNode string, call ToolCall, why string) node.SubCall {
	refusal := &fault.Error{Code: fault.BadToolCall, Message: why, Node: subNode, Permanent: true, Delivery: fault.Unsent}
	return node.SubCall{Node: subNode, Item: o.context.Item(), Request: badCall(call), Refusal: refusal}
}

func (o *Offer) tellFailure(why string) string {
	if o.stepwise {
		return item.JSON(item.Array{item.NewObject(1).SetText("error", why)})
	}
	return `There was an error: "` + why + `"`
}

// input is the tool's item. Under a stepwise agent it holds the arguments too, but only those
// that the schema names, so that a model cannot set the item's other fields.
func (o *Offer) input(tool Tool, service *ToolService, call ToolCall, values *item.Object) item.Item {
	current := o.context.Item()
	if !o.stepwise || service.KeepsItem {
		return current
	}
	json, declared := current.Object().Clone(), item.AsObject(tool.Schema.Get("properties"))
	for name, value := range values.All() {
		if declared.Has(name) {
			json.Set(name, value)
		}
	}
	return current.With(json.SetText("toolCallId", call.ID))
}

// read drops the arguments that a tool's schema forbids.
// As in n8n, a stepwise agent passes on an argument of another type.
func (o *Offer) read(tool Tool, text string) (*item.Object, error) {
	values, err := ParseArguments(text)
	if err != nil {
		return nil, err
	}
	if tool.Schema.Get("additionalProperties") == item.Bool(false) {
		declared := item.AsObject(tool.Schema.Get("properties"))
		for _, name := range values.Keys() {
			if !declared.Has(name) {
				values.Delete(name)
			}
		}
	}
	required := item.AsArray(tool.Schema.Get("required"))
	for _, name := range required {
		if !values.Has(item.Text(name)) {
			return nil, fmt.Errorf("%s is missing", item.JSON(name))
		}
	}
	if o.stepwise || tool.Compiled == nil {
		return values, nil
	}
	for _, name := range values.Keys() { // models write null for what they leave out
		if item.IsMissing(values.Get(name)) && !slices.Contains(required, item.Value(item.String(name))) {
			values.Delete(name)
		}
	}
	return values, tool.Compiled.Check(values)
}

// ParseArguments reads what a model wrote for a call. No text at all means no arguments.
func ParseArguments(text string) (*item.Object, error) {
	if strings.TrimSpace(text) == "" {
		return item.NewObject(0), nil
	}
	value, err := item.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("they are not valid JSON: %w", err)
	}
	if values := item.AsObject(value); values != nil {
		return values, nil
	}
	return nil, fmt.Errorf("they must be a JSON object, not %s", item.TypeName(value))
}
