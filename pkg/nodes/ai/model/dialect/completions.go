package dialect

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// Completions is OpenAI's Chat Completions, which most providers speak.
type Completions struct {
	// SystemRole, if set, is the role that system messages get.
	SystemRole string
	// NeedsReasoning is for DeepSeek, which refuses a call without reasoning_content, if only an empty one.
	NeedsReasoning bool
	// DocumentsByURL is for Mistral, which has its own kind of part for them.
	DocumentsByURL bool
}

// reasoningFields are those of a message that go back to the server that gave them: DeepSeek's and xAI's, and OpenRouter's.
var reasoningFields = []string{"reasoning_content", "reasoning_details"}

func (d Completions) write(body *item.Object, messages []message, tools []chat.Tool) {
	written := make(item.Array, len(messages))
	for i, m := range messages {
		written[i] = d.message(m)
	}
	body.Set("messages", written)
	offerFunctions(body, tools)
}

func offerFunctions(body *item.Object, tools []chat.Tool) {
	offered := make(item.Array, len(tools))
	for i, tool := range tools {
		offered[i] = Object("type", "function").Set("function", Object("name", tool.Name, "description", tool.Description).Set("parameters", tool.Schema))
	}
	if len(offered) > 0 {
		body.Set("tools", offered)
	}
}

func roleOf(m message, systemRole string) string {
	if m.From == chat.System && systemRole != "" {
		return systemRole
	}
	return string(m.From)
}

func (d Completions) message(m message) *item.Object {
	written := Object("role", roleOf(m, d.SystemRole), "content", m.Text)
	switch {
	case m.From == chat.ToolResult:
		written.SetText("tool_call_id", m.CallID)
	case m.Calls != nil:
		d.addCalls(written, m)
	case m.Files != nil:
		written.Set("content", d.parts(m))
	}
	return written
}

func (d Completions) addCalls(written *item.Object, m message) {
	if parts := list(m.own, "content"); parts != nil { // Mistral's thinking is among them
		written.Set("content", parts)
	}
	if d.NeedsReasoning {
		written.SetText("reasoning_content", "")
	}
	for _, field := range reasoningFields {
		if reasoning := item.At(m.own, field); !item.IsMissing(reasoning) {
			written.Set(field, reasoning)
		}
	}
	calls, given := make(item.Array, len(m.Calls)), list(m.own, "tool_calls")
	for i, call := range m.Calls {
		one := Object("id", call.ID, "type", "function").Set("function", Object("name", call.Name, "arguments", item.JSON(argumentsOf(call))))
		if i < len(given) && item.At(given[i], "extra_content") != nil { // Gemini's signature, where it speaks this format
			one.Set("extra_content", item.At(given[i], "extra_content"))
		}
		calls[i] = one
	}
	written.Set("tool_calls", calls)
}

func (d Completions) parts(m message) (parts item.Array) {
	if m.Text != "" {
		parts = append(parts, Object("type", "text", "text", m.Text))
	}
	for _, file := range m.Files {
		parts = append(parts, d.part(file))
	}
	return parts
}

func (d Completions) part(file chat.File) *item.Object {
	switch {
	case isImage(file):
		image := Object("url", address(file))
		if file.Detail != "" {
			image.SetText("detail", file.Detail)
		}
		return Object("type", "image_url").Set("image_url", image)
	case d.DocumentsByURL:
		return Object("type", "document_url", "document_url", address(file))
	}
	return Object("type", "file").Set("file", Object("filename", cmp.Or(file.Name, "document.pdf"), "file_data", address(file)))
}

func (Completions) read(answer *item.Object) (reply chat.Reply, own item.Value, err error) {
	usage := answer.Get("usage")
	reply.InputTokens = count(usage, "prompt_tokens")
	// xAI counts reasoning in the total alone.
	reply.OutputTokens = max(count(usage, "completion_tokens"), count(usage, "total_tokens")-reply.InputTokens)
	choices, hasChoices := answer.Get("choices").(item.Array)
	if !hasChoices {
		return reply, nil, foreign()
	}
	if len(choices) == 0 {
		return reply, nil, nil
	}
	own = item.At(choices[0], "message")
	finish := text(choices[0], "finish_reason")
	reply.Text = text(own, "content") + textOfParts(list(own, "content"), "text")
	reply.Cut = finish == "length" || finish == "model_length"
	reply.Calls = functionCalls(own)
	switch problem := item.At(choices[0], "error"); {
	case item.Truthy(problem):
		err = embedded(problem)
	case finish == "error", finish == "insufficient_system_resource":
		err = Failure(http.StatusServiceUnavailable, Object("finish_reason", finish))
	case finish == "content_filter", text(own, "refusal") != "":
		err = Refusal(cmp.Or(text(own, "refusal"), "the provider's content filter stopped it"))
	}
	return reply, own, err
}

// holdsReasoning reports whether a message has any of what addCalls sends back beside its text and its calls.
func holdsReasoning(own item.Value) bool {
	isGiven := func(field string) bool { return !item.IsMissing(item.At(own, field)) }
	isSigned := func(call item.Value) bool { return item.At(call, "extra_content") != nil }
	return list(own, "content") != nil || slices.ContainsFunc(reasoningFields, isGiven) || slices.ContainsFunc(list(own, "tool_calls"), isSigned)
}

func functionCalls(message item.Value) (calls []chat.ToolCall) {
	for _, call := range list(message, "tool_calls") {
		calls = append(calls, chat.ToolCall{
			ID: text(call, "id"), Name: text(call, "function", "name"), Arguments: argumentsText(item.At(call, "function", "arguments")),
		})
	}
	return calls
}
