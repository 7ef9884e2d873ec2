package dialect

import (
	"errors"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// Ollama is Ollama's own chat API. Its Chat Completions cannot set the size of the context, or most other options.
type Ollama struct{}

func (d Ollama) write(body *item.Object, messages []message, tools []chat.Tool) {
	written := make(item.Array, len(messages))
	for i, m := range messages {
		written[i] = d.message(m)
	}
	body.Set("stream", item.Bool(false)).Set("messages", written)
	offerFunctions(body, tools)
}

func (Ollama) checkFile(file chat.File) error {
	if _, _, isInline := inline(file); !isInline || !isImage(file) {
		return errors.New("an Ollama model takes no documents, and images only by their content")
	}
	return nil
}

func (Ollama) message(m message) *item.Object {
	if own := item.AsObject(m.own); own != nil {
		return own // with its thinking
	}
	written := Object("role", string(m.From), "content", m.Text)
	if m.From == chat.ToolResult {
		written.SetText("tool_name", m.Tool)
	}
	for _, file := range m.Files {
		_, content, _ := inline(file)
		written.Set("images", append(list(written, "images"), item.String(content)))
	}
	for _, call := range m.Calls {
		function := Object("name", call.Name).Set("arguments", argumentsOf(call))
		written.Set("tool_calls", append(list(written, "tool_calls"), item.NewObject(1).Set("function", function)))
	}
	return written
}

func (Ollama) read(answer *item.Object) (reply chat.Reply, own item.Value, err error) {
	reply.InputTokens, reply.OutputTokens = count(answer, "prompt_eval_count"), count(answer, "eval_count")
	if own = answer.Get("message"); item.AsObject(own) == nil {
		return reply, nil, foreign()
	}
	reply.Text, reply.Calls, reply.Cut = text(own, "content"), functionCalls(own), text(answer, "done_reason") == "length"
	if answer.Get("done") == item.Bool(false) {
		err = chat.Unusable("the model stopped before its answer was complete")
	}
	return reply, own, err
}
