package memory

import (
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// This file has the form that n8n gives a message in its table.

// keyField holds, in the response_metadata of an exchange's first row, the key of the operation that added it.
const keyField = "belay_key"

var rowTypes = map[chat.Speaker]string{chat.System: "system", chat.User: "human", chat.Assistant: "ai", chat.ToolResult: "tool"}

// withoutNUL replaces the one character that jsonb cannot hold. The first pair steps over an escaped backslash.
var withoutNUL = strings.NewReplacer(`\\`, `\\`, `\u0000`, `\ufffd`)

// rowsOf returns a JSON list.
func rowsOf(exchange []chat.Message, key string) string {
	rows := make(item.Array, len(exchange))
	for i, message := range exchange {
		metadata := item.NewObject(1)
		if i == 0 && key != "" {
			metadata.SetText(keyField, key)
		}
		rows[i] = rowOf(message).Set("additional_kwargs", item.NewObject(0)).Set("response_metadata", metadata)
	}
	return withoutNUL.Replace(item.JSON(rows))
}

func rowOf(message chat.Message) *item.Object {
	row := item.NewObject(6).SetText("type", rowTypes[message.From]).SetText("content", strings.ToValidUTF8(message.Text, "\ufffd"))
	switch message.From {
	case chat.Assistant:
		calls := item.Array{}
		for _, call := range message.Calls {
			parsed, _ := item.Parse(call.Arguments) // the tool's result has told of any that are not an object
			arguments, isObject := parsed.(*item.Object)
			if !isObject {
				arguments = item.NewObject(0)
			}
			calls = append(calls, item.NewObject(4).SetText("id", call.ID).Set("args", arguments).SetText("name", call.Name).SetText("type", "tool_call"))
		}
		row.Set("tool_calls", calls).Set("invalid_tool_calls", item.Array{})
	case chat.ToolResult:
		row.SetText("name", message.Tool).SetText("tool_call_id", message.CallID)
	default:
	}
	return row
}

// messageOf reads a row. It knows the four types that n8n writes.
func messageOf(row *item.Object) (message chat.Message, known bool) {
	for speaker, name := range rowTypes {
		if row.Text("type") == name {
			message.From = speaker
		}
	}
	message.Text = textOf(row.Get("content"))
	if message.From == chat.ToolResult {
		message.CallID, message.Tool = row.Text("tool_call_id"), row.Text("name")
	}
	for _, value := range item.AsArray(row.Get("tool_calls")) {
		call := item.AsObject(value)
		message.Calls = append(message.Calls, chat.ToolCall{ID: call.Text("id"), Name: call.Text("name"), Arguments: item.JSON(call.Get("args"))})
	}
	return message, message.From != ""
}

// textOf reads content, which may be a list of parts.
func textOf(content item.Value) string {
	switch content := content.(type) {
	case item.Array:
		var text strings.Builder
		for _, part := range content {
			text.WriteString(item.Text(item.At(part, "text")))
		}
		return text.String()
	case *item.Object:
		return item.JSON(content)
	}
	return item.Text(content)
}
