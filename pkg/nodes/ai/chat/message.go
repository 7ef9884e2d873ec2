// Package chat is what the AI nodes share: a conversation in no provider's
// format, and the way in which a node calls on its models, tools, memory and parser.
package chat

import (
	"encoding/json"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Journals and memories hold these types as JSON, so their names there must stay.

// Speaker is who a message is from.
type Speaker string

// The speakers.
const (
	System    Speaker = "system"
	User      Speaker = "user"
	Assistant Speaker = "assistant"
	// ToolResult answers one of the assistant's calls.
	ToolResult Speaker = "tool"
)

// Message is one message of a conversation.
type Message struct {
	From Speaker `json:"from"`
	Text string  `json:"text,omitempty"`
	// Files go with a user's message.
	Files []File `json:"files,omitempty"`
	// Calls are the tools that the assistant asks for.
	Calls []ToolCall `json:"calls,omitempty"`
	// CallID and Tool name the call that a tool's result answers. Failed is true if its text tells of a failure.
	CallID string `json:"callId,omitempty"`
	Tool   string `json:"tool,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Native is what a provider needs back with its own message in a later turn, such as signed reasoning.
	Native *Native `json:"native,omitempty"`
}

// File is an image or a document, given by its content or by its address.
type File struct {
	MimeType string `json:"mimeType,omitempty"`
	Name     string `json:"name,omitempty"`
	Data     []byte `json:"data,omitempty"`
	URL      string `json:"url,omitempty"`
	// ID stands for a file that has been uploaded to OpenAI.
	ID string `json:"id,omitempty"`
	// Detail is how closely the model is to look, where its provider offers a choice.
	Detail string `json:"detail,omitempty"`
}

// ToolCall is a model's request for a tool.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is the text that the model wrote, which need not be valid JSON.
	Arguments string `json:"arguments"`
}

// Native is a part of a message that only one kind of model can read. Any other leaves it out.
type Native struct {
	Format string          `json:"format"`
	Data   json.RawMessage `json:"data"`
	// Divisible is true if the message's calls may go back in a message each.
	Divisible bool `json:"divisible,omitempty"`
}

// Shown is the message as history has it, with no file's content.
func (m Message) Shown() *item.Object {
	shown := item.NewObject(3).SetText("from", string(m.From))
	if m.Tool != "" {
		shown.SetText("tool", m.Tool)
	}
	if m.Text != "" {
		shown.SetText("text", m.Text)
	}
	if m.Files != nil {
		shown.Set("files", item.Number(len(m.Files)))
	}
	var calls item.Array
	for _, call := range m.Calls {
		arguments, err := item.Parse(call.Arguments)
		if err != nil {
			arguments = item.String(call.Arguments)
		}
		calls = append(calls, item.NewObject(2).SetText("tool", call.Name).Set("arguments", arguments))
	}
	if calls != nil {
		shown.Set("calls", calls)
	}
	return shown
}

// ShownAll is Shown for several messages.
func ShownAll(messages []Message) item.Array {
	shown := make(item.Array, len(messages))
	for i, message := range messages {
		shown[i] = message.Shown()
	}
	return shown
}

// encode is for this package's types, which hold nothing that JSON cannot.
func encode[T any](value T) []byte {
	encoded, _ := json.Marshal(value)
	return encoded
}
