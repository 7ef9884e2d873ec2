package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// messenger is the OpenAI node's Message a Model.
//
// The node is its own model: it calls itself as a sub-node for each turn. So its turns
// are recorded, shown, counted against a cap on tokens and tried again as an agent's are.
type messenger struct {
	client  *outbound.Client
	tools   chat.Toolbox
	version messageVersion
}

// messageVersion is what differs between the node's versions 1 and 2, which speak different APIs.
type messageVersion interface {
	messages(*node.Context) []chat.Message
	// wantsJSON reports whether the answer is to be parsed, and whether the prompt must say so, as OpenAI insists for an answer with no schema.
	wantsJSON(*node.Context) (parsed, mustSay bool)
	prepare(*node.Context, *turn)
	mostTurns(rounds int) int
	output(answer *item.Object, simplified, parsed bool) []item.Value
}

// ownTurn is the request by which the node calls itself.
type ownTurn struct {
	*chat.Prompt
	turn *turn
}

func messageSpec(client *outbound.Client) node.Spec {
	return node.Spec{
		Type: typePrefix + "openAi", Name: "OpenAI",
		Versions: []float64{1, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7, 1.8, 2, 2.1, 2.2, 2.3},
		Doc: "Message a Model, with any attached tools. Version 1 speaks Chat Completions, and version 2 the Responses API. " +
			"A conversation, a stored prompt, the code interpreter and background mode are refused. See [Chat models](models.md#the-openai-node).",
		Parameters: slices.Concat([]node.Parameter{
			{Path: "resource", Doc: "What to work on.", Default: item.String("text"), Choices: []string{"text"}},
			{Path: "operation", Doc: "What to do.", Default: item.String("message"), Choices: []string{"message"}, Before: 2},
			{Path: "operation", Doc: "What to do.", Default: item.String("response"), Choices: []string{"response"}, Since: 2},
			{Path: "modelId", Doc: "The model's name."},
			{Path: "simplify", Doc: "Gives only the model's messages, in place of the whole response.", Default: item.Bool(true)},
			{Path: "options.maxToolsIterations", Doc: "The most rounds of tool calls. 0 stands for 1,000.", Default: item.Number(15), Since: 1.5},
		}, completionMessage{}.parameters(), responseMessage{}.parameters()),
		Compile: func(config *node.Config) (node.Program, error) {
			if config.Param("resource").Dynamic() || config.Param("operation").Dynamic() {
				return node.Program{}, node.Unsupported("an expression for the resource or the operation")
			}
			m := &messenger{client: client, version: completionMessage{}}
			var refusal, err error
			if config.Node.Version >= 2 {
				m.version = responseMessage{}
				refusal = cmp.Or(refuseOutsideEffects(config), refuseSet(config, "options.backgroundMode.values.enabled"))
			}
			m.tools, err = chat.ToolsOf(config)
			return node.Program{Each: m.run, Service: chat.ModelService{}, Children: m.tools.Children()}, cmp.Or(refusal, err)
		},
	}
}

func (m *messenger) run(c *node.Context) error {
	if own, isOwn := c.Request.(ownTurn); isOwn {
		return own.turn.take(c, m.client)
	}
	prompt := &chat.Prompt{Messages: m.version.messages(c)}
	if !slices.ContainsFunc(prompt.Messages, func(message chat.Message) bool { return strings.TrimSpace(message.Text) != "" }) {
		return cmp.Or(c.Err(), errors.New("the node needs a message with some text"))
	}
	parsed, mustSay := m.version.wantsJSON(c)
	if mustSay {
		prompt.Messages = slices.Insert(prompt.Messages, 0, chat.Message{From: chat.System, Text: "Write your answer as JSON."})
	}
	offer, err := m.tools.Offer(c)
	if err != nil {
		return err
	}
	prompt.Tools = offer.Tools
	t := newTurn(c, provider{"openai", "openAiApi", reachWithOrganization}, "modelId", prompt)
	t.keepsAnswer = true
	m.version.prepare(c, t)
	simplified := c.Bool("simplify")
	reply, err := m.converse(c, t, offer)
	if err != nil {
		return err
	}
	answer, err := item.ParseStored(string(reply.Whole))
	if err != nil {
		return fmt.Errorf("the recorded answer cannot be read: %w", err)
	}
	for _, json := range m.version.output(item.AsObject(answer), simplified, parsed) {
		c.Emit(item.Item{JSON: json})
	}
	return nil
}

func reachWithOrganization(data *item.Object, model string) (access, error) {
	way, err := openAIProvider().reach(data, model)
	if organization := strings.TrimSpace(data.Text("organizationId")); organization != "" {
		way.header.Set("OpenAI-Organization", organization)
	}
	return way, err
}

// converse takes turns until the model answers.
func (m *messenger) converse(c *node.Context, t *turn, offer *chat.Offer) (chat.Reply, error) {
	const mostRounds = 1000
	rounds := cmp.Or(max(c.Int("options.maxToolsIterations"), 0), mostRounds)
	if c.Err() != nil {
		return chat.Reply{}, c.Err()
	}
	for left := m.version.mostTurns(rounds); ; left-- {
		reply, err := askItself(c, t)
		if err != nil || reply.Calls == nil {
			return reply, err
		}
		if left <= 1 {
			failure := fault.New(fault.IterationLimit, "the model still calls tools after its Max Tool Calls Iterations of %d", rounds)
			failure.Permanent = true // another try would go through the same recorded turns
			return reply, failure
		}
		if err := offer.Answer(t.Prompt, reply); err != nil {
			return reply, err
		}
	}
}

func askItself(c *node.Context, t *turn) (chat.Reply, error) {
	given, err := c.Host.CallSubNode(node.SubCall{Node: c.Node.Name, Item: c.Item(), Request: ownTurn{t.Prompt, t}})
	if _, hasFailed := errors.AsType[*fault.Error](err); hasFailed {
		failure := fault.From(err)
		failure.Permanent = true // the turn has had all the node's tries
		return chat.Reply{}, failure
	}
	if err != nil {
		return chat.Reply{}, err
	}
	return chat.ReplyIn(given, c.Node.Name)
}

// speakerOf reads a message's role.
func speakerOf(c *node.Context, message *item.Object) chat.Speaker {
	from := chat.Speaker(cmp.Or(message.Text("role"), string(chat.User)))
	if from != chat.User && from != chat.Assistant && from != chat.System && from != "developer" {
		c.Fail(fmt.Errorf("a message's role must be user, assistant or system, not %q", from))
	}
	return from
}

// asText gives a list or an object as JSON, as an expression may put either in a message.
func asText(value item.Value) string {
	switch value.(type) {
	case *item.Object, item.Array:
		return item.JSON(value)
	}
	return item.Text(value)
}

// parseField replaces a text with the JSON value that it holds. As in n8n, any other text stays.
func parseField(holder item.Value, key string) {
	if written, isText := item.At(holder, key).(item.String); isText {
		if value, err := item.Parse(string(written)); err == nil {
			item.AsObject(holder).Set(key, value)
		}
	}
}
