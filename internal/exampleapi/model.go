package exampleapi

import (
	"net/http"
	"regexp"
)

// message is one of a request to the chat model.
type message struct{ Role, Content string }

var orderNumber = regexp.MustCompile(`\d+`)

const overloadedTurns = 2

// model speaks OpenAI's Chat Completions. It has an order refunded, and is then overloaded for a while before it answers.
func (a *API) model(messages []message) (int, answer) {
	if len(messages) == 0 {
		return http.StatusBadRequest, nil
	}
	reply, last := answer{"role": "assistant"}, messages[len(messages)-1]
	a.seen[last.Content]++
	switch {
	case last.Role != "tool":
		function := answer{"name": "Refund", "arguments": `{"order":"` + orderNumber.FindString(last.Content) + `"}`}
		reply["tool_calls"] = []answer{{"id": "call_1", "type": "function", "function": function}}
	case a.seen[last.Content] <= overloadedTurns:
		return http.StatusServiceUnavailable, nil
	default:
		reply["content"] = "We are sorry about that. Your refund is on its way."
	}
	return http.StatusOK, answer{"choices": []answer{{"message": reply}}, "usage": answer{"prompt_tokens": 90, "completion_tokens": 15}}
}
