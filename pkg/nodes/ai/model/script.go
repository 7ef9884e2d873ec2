package model

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/ai/model/dialect"
)

// In `belay test`, a case says what a model does in the same words whatever its provider.

// scriptIn returns the script that a stand-in has answered with, or nil for a provider's own kind of answer.
func scriptIn(answer item.Value) *item.Object {
	script := item.AsObject(answer)
	switch {
	case script.Has("say") || script.Has("call"):
		return script
	case script.Len() == 1 && script.Has("ok"): // the plain success of any call
		return dialect.Object("say", "ok")
	}
	return nil
}

// scripted returns the reply that a script describes, and an answer that a provider could have given for its text.
func (t *turn) scripted(script *item.Object) (reply chat.Reply, answer item.Value, err error) {
	tokens, _ := item.AsNumber(script.Get("tokens"))
	reply.Text, reply.OutputTokens = asText(script.Get("say")), int(tokens)
	groups, isList := script.Get("call").(item.Array)
	if !isList {
		groups = item.Array{script.Get("call")}
	}
	offered := make([]string, len(t.Prompt.Tools))
	for i, tool := range t.Prompt.Tools {
		offered[i] = tool.Name
	}
	for _, group := range groups {
		for name, arguments := range item.AsObject(group).All() {
			if name != chat.UnknownTool && !slices.Contains(offered, chat.ToolName(name)) {
				return reply, nil, fault.Fatal(fault.NodeFailed, "the case has the model call %q, but its tools are %q", name, offered)
			}
			reply.Calls = append(reply.Calls, chat.ToolCall{Name: chat.ToolName(name), Arguments: asText(arguments)})
		}
	}
	reply, err = t.Accept(reply)
	return reply, t.answerWith(reply.Text), err
}

// answerWith is for the OpenAI node, whose item is the answer itself.
func (t *turn) answerWith(text string) *item.Object {
	answer := dialect.Object("model", t.model)
	if _, isResponse := t.Dialect.(dialect.Responses); isResponse {
		content := item.Array{dialect.Object("type", "output_text", "text", text)}
		return answer.Set("output", item.Array{dialect.Object("type", "message", "status", "completed", "role", "assistant").Set("content", content)})
	}
	choice := item.NewObject(3).Set("index", item.Number(0)).Set("message", dialect.Object("role", "assistant", "content", text))
	return answer.Set("choices", item.Array{choice.SetText("finish_reason", "stop")})
}
