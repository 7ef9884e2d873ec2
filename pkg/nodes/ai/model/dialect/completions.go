package dialect

import (
	"cmp"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// Completions is OpenAI's Chat Completions, which most providers speak.
type Completions struct{}

// Write implements Dialect.
func (d Completions) Write(body *item.Object, prompt *chat.Prompt) error {
	messages := make(item.Array, len(prompt.Messages))
	for i, message := range prompt.Messages {
		messages[i] = d.message(message)
	}
	body.Set("messages", messages)
	if len(prompt.Tools) > 0 {
		body.Set("tools", functionTools(prompt.Tools))
	}
	return nil
}

func functionTools(tools []chat.Tool) item.Array {
	offered := make(item.Array, len(tools))
	for i, tool := range tools {
		offered[i] = Object("type", "function").Set("function", Object("name", tool.Name, "description", tool.Description).Set("parameters", tool.Schema))
	}
	return offered
}

func (d Completions) message(message chat.Message) *item.Object {
	written := Object("role", string(message.From), "content", message.Text)
	if message.From == chat.ToolResult {
		written.SetText("tool_call_id", message.CallID)
	}
	if message.Files != nil {
		written.Set("content", d.parts(message))
	}
	var calls item.Array
	for _, call := range message.Calls {
		calls = append(calls, Object("id", call.ID, "type", "function").Set("function", Object("name", call.Name, "arguments", call.Arguments)))
	}
	if calls != nil {
		written.Set("tool_calls", calls)
	}
	return written
}

func (Completions) parts(message chat.Message) (parts item.Array) {
	if message.Text != "" {
		parts = append(parts, Object("type", "text", "text", message.Text))
	}
	for _, file := range message.Files {
		image := Object("url", address(file))
		if file.Detail != "" {
			image.SetText("detail", file.Detail)
		}
		parts = append(parts, Object("type", "image_url").Set("image_url", image))
	}
	return parts
}

// Read implements Dialect.
func (Completions) Read(answer *item.Object) (reply chat.Reply, err error) {
	choices := list(answer, "choices")
	if len(choices) == 0 {
		return reply, foreign()
	}
	message, finish := item.At(choices[0], "message"), text(choices[0], "finish_reason")
	if refusal := text(message, "refusal"); refusal != "" || finish == "content_filter" {
		return reply, refused(cmp.Or(refusal, "the provider's content filter stopped it"))
	}
	reply.Text, reply.Cut = contentText(item.At(message, "content")), finish == "length"
	for _, call := range list(message, "tool_calls") {
		reply.Calls = append(reply.Calls, chat.ToolCall{
			ID: text(call, "id"), Name: text(call, "function", "name"), Arguments: argumentsText(item.At(call, "function", "arguments")),
		})
	}
	reply.InputTokens, reply.OutputTokens = count(answer, "usage", "prompt_tokens"), count(answer, "usage", "completion_tokens")
	return reply, nil
}

// contentText reads a content that is a text, or a list of parts of which some are texts.
func contentText(content item.Value) string {
	var all strings.Builder
	for _, part := range item.AsArray(content) {
		if text(part, "type") == "text" {
			all.WriteString(text(part, "text"))
		}
	}
	return text(content) + all.String()
}
