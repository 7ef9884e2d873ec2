package chat

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
)

// ModelService is the Service of a chat model. Its function finds a *Prompt as its Request, and calls Answer.
type ModelService struct{}

// Role implements node.Service.
func (ModelService) Role() node.Role { return node.AsModel }

// Prompt is all that a model is given for one turn.
type Prompt struct {
	Messages []Message `json:"messages"`
	Tools    []Tool    `json:"tools,omitempty"`
	// Seen is how many of the messages history has from earlier turns.
	Seen int `json:"-"`
	// Recalled is how many of them come from a memory, and RecalledAt where those begin.
	Recalled, RecalledAt int `json:"-"`
}

// Identity implements node.Request.
func (p *Prompt) Identity() []byte { return encode(p) }

// Shown implements node.Request. It only counts what was recalled: those words are
// other executions', which alone can mask their secrets, and which may be erased.
func (p *Prompt) Shown() item.Value {
	messages := p.Messages[p.Seen:]
	if p.Seen == 0 && p.Recalled > 0 {
		count := Message{From: "memory", Text: fmt.Sprintf("%d earlier messages", p.Recalled)}
		messages = slices.Concat(messages[:p.RecalledAt], []Message{count}, messages[p.RecalledAt+p.Recalled:])
	}
	return ShownAll(messages)
}

// Reply is a model's answer.
type Reply struct {
	Message
	// Cut is true if the model stopped at its limit of tokens.
	Cut bool `json:"cut,omitempty"`
	// InputTokens takes in those read from a cache, and OutputTokens those spent on reasoning.
	InputTokens  int `json:"inputTokens,omitempty"`
	OutputTokens int `json:"outputTokens,omitempty"`
	// Whole is the provider's answer as it came, for a node that gives that as its item.
	Whole json.RawMessage `json:"whole,omitempty"`
}

// Encode gives the reply as an operation's result.
func (r Reply) Encode() []byte { return encode(r) }

// DecodeReply reverses Encode.
func DecodeReply(encoded []byte) (reply Reply, err error) {
	if err := json.Unmarshal(encoded, &reply); err != nil {
		return reply, fmt.Errorf("the model's recorded answer cannot be read: %w", err)
	}
	return reply, nil
}

// Answer ends a model's function with an encoded Reply. The function has set the Context's Turn.
func Answer(c *node.Context, encoded []byte) error {
	reply, err := DecodeReply(encoded)
	c.Turn.InputTokens, c.Turn.OutputTokens, c.Turn.Shown = reply.InputTokens, reply.OutputTokens, reply.Shown()
	emitEncoded(c, encoded)
	return err
}

// Models names a node's model, and its fallback if it has one.
type Models struct{ First, Fallback string }

// Ask makes one turn. The models' expressions see the given item.
func (m Models) Ask(c *node.Context, seen item.Item, prompt *Prompt) (Reply, error) {
	call := node.SubCall{Node: m.First, Item: seen, Request: prompt}
	if m.Fallback != "" {
		call.Need = node.Preferred
	}
	given, err := c.Host.CallSubNode(call)
	if first, mayFallBack := errors.AsType[*node.Survivable](err); mayFallBack {
		call.Node, call.Need = m.Fallback, node.Fallback
		if given, err = c.Host.CallSubNode(call); err != nil {
			err = failureOfBoth(first.Cause, err)
		}
	}
	if err != nil {
		return Reply{}, err
	}
	return ReplyIn(given, call.Node)
}

// failureOfBoth is the failure of a turn that the fallback could not take either. Another try
// begins with the first model, so it is worth making if that one's trouble may pass, and must wait for it.
func failureOfBoth(first *fault.Error, err error) error {
	second, isFailure := errors.AsType[*fault.Error](err)
	if !isFailure || second.Fatal || !policy.IsTransient(first) {
		return err
	}
	both := *second
	if !policy.IsTransient(second) {
		both = *first
		both.Message += "; the fallback model failed too: " + second.Message
	}
	both.RetryAfter = max(both.RetryAfter, first.RetryAfter)
	return &both
}

// ReplyIn returns the reply among the items that a model has given.
func ReplyIn(given []item.Item, model string) (Reply, error) {
	if len(given) == 0 {
		return Reply{}, fault.Fatal(fault.RequestChanged, "the turn of %q cannot be skipped, as the node needs its answer; confirm the replay instead", model)
	}
	return DecodeReply(encodedIn(given[0]))
}

// Unusable returns the failure of an answer that is not what the node needs. A retry asks the model again.
func Unusable(format string, args ...any) *fault.Error {
	return fault.New(fault.UnusableAnswer, format, args...)
}

// IsUnusable reports whether an error is such a failure.
func IsUnusable(err error) bool {
	failure, isFault := errors.AsType[*fault.Error](err)
	return isFault && failure.Code == fault.UnusableAnswer
}

// A sub-node gives its caller items, so a value of this package travels as the text of one.
const encodedField = "encoded"

func emitEncoded(c *node.Context, encoded []byte) {
	c.Emit(item.Item{JSON: item.NewObject(1).SetText(encodedField, string(encoded))})
}

func encodedIn(it item.Item) []byte { return []byte(it.Object().Text(encodedField)) }
