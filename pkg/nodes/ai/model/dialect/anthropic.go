package dialect

import (
	"cmp"
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// Anthropic is Anthropic's Messages API.
type Anthropic struct{}

func (d Anthropic) write(body *item.Object, messages []message, tools []chat.Tool) {
	if system := systemText(messages); system != "" {
		body.SetText("system", system)
	}
	written := item.Array{}
	for _, m := range openedByUser(messages) {
		switch m.From {
		case chat.Assistant:
			written = appendParts(written, "assistant", "content", d.blocks(m))
		case chat.User, chat.ToolResult:
			written = appendParts(written, "user", "content", d.blocks(m))
		}
	}
	body.Set("messages", written)
	if text(body, "thinking", "type") == "enabled" && continuesAnothers(messages) {
		body.Delete("thinking") // with a budget, a run of tool calls must begin with Claude's own thinking
	}
	offered := make(item.Array, len(tools))
	for i, tool := range tools {
		offered[i] = Object("name", tool.Name, "description", tool.Description).Set("input_schema", tool.Schema)
	}
	if len(offered) > 0 {
		body.Set("tools", offered)
	}
}

// continuesAnothers reports whether another model has called tools since the user's last message.
func continuesAnothers(messages []message) bool {
	for _, m := range slices.Backward(messages) {
		if m.From == chat.User {
			break
		}
		if m.Calls != nil && m.own == nil {
			return true
		}
	}
	return false
}

func (d Anthropic) blocks(m message) (blocks item.Array) {
	if own := item.AsArray(m.own); own != nil {
		// Thinking goes back whole and in order. The API gives blank texts, and refuses them.
		return slices.DeleteFunc(own, func(block item.Value) bool { return text(block, "type") == "text" && isBlank(text(block, "text")) })
	}
	if m.From == chat.ToolResult {
		result := Object("type", "tool_result", "tool_use_id", m.CallID, "content", m.Text)
		if m.Failed {
			result.Set("is_error", item.Bool(true))
		}
		return item.Array{result}
	}
	if !isBlank(m.Text) {
		blocks = append(blocks, Object("type", "text", "text", m.Text))
	}
	for _, file := range m.Files {
		blocks = append(blocks, d.file(file))
	}
	for _, call := range m.Calls {
		blocks = append(blocks, Object("type", "tool_use", "id", call.ID, "name", call.Name).Set("input", argumentsOf(call)))
	}
	return blocks
}

func (Anthropic) file(file chat.File) *item.Object {
	source := Object("type", "url", "url", file.URL)
	if mimeType, content, isInline := inline(file); isInline {
		source = Object("type", "base64", "media_type", mimeType, "data", content)
	}
	if isImage(file) {
		return Object("type", "image").Set("source", source)
	}
	return Object("type", "document").Set("source", source)
}

func (Anthropic) read(answer *item.Object) (reply chat.Reply, own item.Value, err error) {
	usage := answer.Get("usage")
	reply.InputTokens = count(usage, "input_tokens") + count(usage, "cache_creation_input_tokens") + count(usage, "cache_read_input_tokens")
	reply.OutputTokens = count(usage, "output_tokens")
	blocks, hasBlocks := answer.Get("content").(item.Array)
	if !hasBlocks {
		return reply, nil, foreign()
	}
	reply.Text = textOfParts(blocks, "text")
	for _, block := range blocks {
		if text(block, "type") == "tool_use" {
			reply.Calls = append(reply.Calls, chat.ToolCall{ID: text(block, "id"), Name: text(block, "name"), Arguments: argumentsText(item.At(block, "input"))})
		}
	}
	switch text(answer, "stop_reason") {
	case "refusal":
		err = Refusal(cmp.Or(text(answer, "stop_details", "explanation"), "its stop reason is refusal"))
	case "pause_turn":
		err = chat.Unusable("the model paused before it had an answer")
	case "max_tokens", "model_context_window_exceeded":
		reply.Cut = true
	}
	return reply, blocks, err
}
