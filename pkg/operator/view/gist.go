package view

import (
	"strings"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
)

// Gist words a call's input or its output for one line: a tool's JSON, or what the last message says and asks for.
func Gist(call client.SubCall, value []byte) string {
	parsed, _ := item.Parse(string(value)) // what cannot be read is shown as it is
	if _, isNone := parsed.(item.Null); isNone {
		return ""
	}
	if messages := item.AsArray(parsed); len(messages) > 0 {
		parsed = messages[len(messages)-1]
	}
	message := item.AsObject(parsed)
	if call.Kind == client.ToolCall || !message.Has("from") {
		return string(value)
	}
	var tools []string
	for _, asked := range item.AsArray(message.Get("calls")) {
		tools = append(tools, item.AsObject(asked).Text("tool"))
	}
	if tools == nil {
		return message.Text("text")
	}
	return strings.TrimSuffix("calls "+strings.Join(tools, ", ")+": "+message.Text("text"), ": ")
}
