package dialect

import (
	"cmp"
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// Responses is OpenAI's Responses API. Each turn sends the whole conversation.
type Responses struct {
	// SystemRole, if set, is the role that system messages get.
	SystemRole string
}

func (d Responses) write(body *item.Object, messages []message, tools []chat.Tool) {
	isStored := body.Get("store") != item.Bool(false)
	input := item.Array{}
	for _, m := range messages {
		// The API looks a reasoning item up by its id, unless it comes with its content.
		if own := item.AsArray(m.own); own != nil && (isStored || !slices.ContainsFunc(own, isBareReasoning)) {
			input = append(input, own...)
		} else {
			input = append(input, d.items(m)...)
		}
	}
	body.Set("input", input)
	var offered item.Array
	for _, tool := range tools {
		// Strict is the default here, and would make every argument a required one.
		function := Object("type", "function", "name", tool.Name, "description", tool.Description)
		offered = append(offered, function.Set("parameters", tool.Schema).Set("strict", item.Bool(false)))
	}
	if offered != nil {
		body.Set("tools", append(offered, list(body, "tools")...))
	}
}

func isBareReasoning(output item.Value) bool {
	return text(output, "type") == "reasoning" && text(output, "encrypted_content") == ""
}

func (d Responses) items(m message) (items item.Array) {
	written := Object("type", "message", "role", roleOf(m, d.SystemRole), "content", m.Text)
	switch {
	case m.From == chat.ToolResult:
		return item.Array{Object("type", "function_call_output", "call_id", m.CallID, "output", m.Text)}
	case m.Files != nil:
		return item.Array{written.Set("content", d.parts(m))}
	case m.Text != "" || m.Calls == nil:
		items = item.Array{written}
	}
	for _, call := range m.Calls {
		items = append(items, Object("type", "function_call", "call_id", call.ID, "name", call.Name, "arguments", item.JSON(argumentsOf(call))))
	}
	return items
}

func (Responses) parts(m message) (parts item.Array) {
	if m.Text != "" {
		parts = append(parts, Object("type", "input_text", "text", m.Text))
	}
	for _, file := range m.Files {
		part, key := Object("type", "input_file"), "file_url"
		if isImage(file) {
			part, key = Object("type", "input_image", "detail", cmp.Or(file.Detail, "auto")), "image_url"
		}
		switch {
		case file.ID != "":
			part.SetText("file_id", file.ID)
		case isImage(file) || file.URL != "":
			part.SetText(key, address(file))
		default:
			part.SetText("filename", cmp.Or(file.Name, "document.pdf")).SetText("file_data", address(file))
		}
		parts = append(parts, part)
	}
	return parts
}

func (Responses) read(answer *item.Object) (reply chat.Reply, own item.Value, err error) {
	reply.InputTokens, reply.OutputTokens = count(answer, "usage", "input_tokens"), count(answer, "usage", "output_tokens")
	outputs, hasOutputs := answer.Get("output").(item.Array)
	if !hasOutputs {
		return reply, nil, foreign()
	}
	for _, output := range outputs {
		switch parts := list(output, "content"); text(output, "type") {
		case "function_call":
			reply.Calls = append(reply.Calls, chat.ToolCall{
				ID: text(output, "call_id"), Name: text(output, "name"), Arguments: argumentsText(item.At(output, "arguments")),
			})
		case "message":
			if at := slices.IndexFunc(parts, func(part item.Value) bool { return text(part, "type") == "refusal" }); at >= 0 {
				return reply, nil, Refusal(text(parts[at], "refusal"))
			}
			if text(output, "phase") != "commentary" { // what the model says on its way is not its answer
				reply.Text += textOfParts(parts, "output_text")
			}
		}
	}
	switch status := text(answer, "status"); {
	case text(answer, "incomplete_details", "reason") == "content_filter":
		err = Refusal("the provider's content filter stopped it")
	case status == "incomplete":
		reply.Cut = true
	case status != "completed" && status != "":
		err = chat.Unusable("the model's response has the status %q", status)
	}
	return reply, outputs, err
}
