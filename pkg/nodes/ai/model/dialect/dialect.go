// Package dialect translates between a conversation and the JSON of the providers' APIs. It does no I/O.
//
// It works on item values, which keep the order of a schema's keys, and the
// fields of a provider's own message that must go back to it unchanged.
package dialect

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// Dialect is one wire format.
type Dialect interface {
	// write adds a conversation and its tools to the body of a request, which holds the node's settings.
	write(body *item.Object, messages []message, tools []chat.Tool)
	// read returns what an answer says, and what a later turn must send back with it. The tokens count even if it fails.
	read(answer *item.Object) (reply chat.Reply, own item.Value, err error)
}

// Turn is one request to a model.
type Turn struct {
	Dialect Dialect
	// Author names the provider and the model. A model gets back only the reasoning that it wrote itself.
	Author string
	Prompt *chat.Prompt
}

// message is one of a prompt's. Its own is nil unless the model that is asked wrote it.
type message struct {
	chat.Message
	own item.Value
}

// Body returns the request's JSON, which begins with the given settings.
func (t Turn) Body(settings *item.Object) ([]byte, error) {
	if err := t.checkFiles(); err != nil {
		return nil, err
	}
	tools := make([]chat.Tool, len(t.Prompt.Tools))
	for i, tool := range t.Prompt.Tools {
		tool.Schema = fitSchema(tool.Schema)
		tools[i] = tool
	}
	body := settings.Clone()
	t.Dialect.write(body, t.messages(), tools)
	return item.AppendJSON(nil, body), nil
}

// checkFiles fails for a file that the format has no place for. Most formats leave that to the provider.
func (t Turn) checkFiles() error {
	limited, isLimited := t.Dialect.(interface{ checkFile(chat.File) error })
	if !isLimited {
		return nil
	}
	for _, m := range t.Prompt.Messages {
		for _, file := range m.Files {
			if err := limited.checkFile(file); err != nil {
				return err
			}
		}
	}
	return nil
}

// nothingSaid stands for an earlier answer that was empty. Mistral refuses such a message, and also a tool's result
// with no answer after it, so a memory that holds one would fail every later turn of its session.
const nothingSaid = "(I had nothing to add.)"

// messages gives new ids to the calls that come from a memory or from another model, as each provider has its own rules for them.
func (t Turn) messages() []message {
	messages := make([]message, len(t.Prompt.Messages))
	renamed := map[string]string{}
	for place, given := range t.Prompt.Messages {
		m := message{Message: given}
		if given.Native != nil && given.Native.Format == t.Author {
			m.own, _ = item.ParseStored(string(given.Native.Data)) // what cannot be read counts as another's
		}
		if given.From == chat.Assistant && given.Calls == nil && isBlank(given.Text) {
			m.Text = nothingSaid
		}
		m.Calls = nil
		for i, call := range given.Calls {
			renamed[call.ID] = call.ID
			if m.own == nil {
				renamed[call.ID] = callID(place, i)
			}
			call.ID = renamed[call.ID]
			m.Calls = append(m.Calls, call)
		}
		if id, known := renamed[given.CallID]; known {
			m.CallID = id
		}
		messages[place] = m
	}
	return messages
}

// callID makes an id that every provider takes. Mistral's rule is the strictest: nine letters or digits.
func callID(place, index int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d/%d", place, index))
	return hex.EncodeToString(sum[:5])[:9]
}

// Reply reads an answer that came with a 2xx, and fails unless that holds a text or a whole call. The reply's tokens count either way.
func (t Turn) Reply(body item.Value) (chat.Reply, error) {
	answer := item.AsObject(body)
	if answer == nil {
		return chat.Reply{}, foreign()
	}
	if item.Truthy(answer.Get("error")) {
		return chat.Reply{}, embedded(answer.Get("error"))
	}
	reply, own, err := t.Dialect.read(answer)
	if err != nil {
		return reply, err
	}
	if reply.Calls != nil {
		_, inCompletions := t.Dialect.(Completions)
		reply.Native = &chat.Native{Format: t.Author, Data: item.AppendJSON(nil, own), Divisible: inCompletions && !holdsReasoning(own)}
	}
	return t.Accept(reply)
}

// followsTool reports whether a tool has just run. A model that has done its work that way may have nothing to add.
func (t Turn) followsTool() bool {
	messages := t.Prompt.Messages
	return len(messages) > 0 && messages[len(messages)-1].From == chat.ToolResult
}

// Accept checks that a reply answers, and gives an id to each call that has none of its own.
func (t Turn) Accept(reply chat.Reply) (chat.Reply, error) {
	reply.From = chat.Assistant
	switch {
	case reply.Cut && reply.Calls != nil:
		return reply, chat.Unusable("the model reached its limit of tokens in the middle of a tool call; raise that limit")
	case reply.Cut && isBlank(reply.Text):
		return reply, chat.Unusable("the model reached its limit of tokens before it gave an answer; raise that limit")
	case reply.Calls == nil && isBlank(reply.Text) && !t.followsTool():
		return reply, chat.Unusable("the model's answer is empty")
	}
	taken := make(map[string]bool, len(reply.Calls))
	for i := range reply.Calls {
		call := &reply.Calls[i]
		if call.Name == "" {
			return reply, chat.Unusable("the model called a tool without naming it")
		}
		if call.ID == "" || taken[call.ID] {
			call.ID = callID(len(t.Prompt.Messages), i)
		}
		taken[call.ID] = true
	}
	return reply, nil
}
