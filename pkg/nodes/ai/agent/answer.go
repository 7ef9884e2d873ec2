package agent

import (
	"slices"
	"strconv"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// finalTool takes a structured answer. It has n8n's name, because users' prompts mention it.
const finalTool = "format_final_json_response"

// askFor returns what a model is told of the form of its answer, and the tool to give it through, if any.
func askFor(format *chat.Format) (instructions string, tools []chat.Tool) {
	if format.Schema == nil {
		return format.Instructions, nil
	}
	final := chat.Tool{Name: finalTool, Description: "Hands in the finished answer, and ends the work.", Schema: format.Schema}
	return "When your work is done, hand in the whole answer by calling " + finalTool + ", once and by itself. An answer in plain text is not accepted.", []chat.Tool{final}
}

// finalText returns the answer that a reply holds, if it is the last.
func finalText(reply chat.Reply, format *chat.Format) (text string, isFinal bool) {
	at := slices.IndexFunc(reply.Calls, func(call chat.ToolCall) bool { return call.Name == finalTool })
	if format != nil && format.Schema != nil && at >= 0 {
		return reply.Calls[at].Arguments, true
	}
	return reply.Text, len(reply.Calls) == 0
}

// outputOf returns the item for an answer, and the text that a memory keeps of it. The format may be nil.
func outputOf(text string, format *chat.Format) (output *item.Object, remembered string, err error) {
	if format == nil {
		return item.NewObject(2).SetText("output", text), text, nil
	}
	parsed, err := format.Parse(withEnvelope(text, format))
	if err != nil {
		return nil, "", err
	}
	switch parsed := parsed.(type) {
	case *item.Object:
		output = parsed.Clone()
	case item.Array:
		output = item.NewObject(len(parsed))
		for i, element := range parsed {
			output.Set(strconv.Itoa(i), element)
		}
	default:
		output = item.NewObject(2).Set("output", parsed)
	}
	return output, item.JSON(parsed), nil
}

// withEnvelope puts an answer under the key "output" if the schema wants it there and the model has left that out.
func withEnvelope(text string, format *chat.Format) string {
	value, err := item.Parse(text)
	if err != nil || item.At(format.Schema, "properties", "output") == nil || item.At(value, "output") != nil {
		return text
	}
	return item.JSON(item.NewObject(1).Set("output", value))
}
