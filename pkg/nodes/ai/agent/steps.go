package agent

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// steps lists each tool call with its result, in the form of n8n's intermediateSteps.
func (t *conversation) steps() item.Array {
	steps, messages := item.Array{}, t.prompt.Messages[t.opening:]
	for at, turn := range messages {
		for i, call := range turn.Calls {
			var action *item.Object
			if t.tools.Stepwise {
				action = stepwiseAction(call, t.offer.NodeOf(call.Name))
			} else {
				action = turnAction(turn, i)
			}
			steps = append(steps, item.NewObject(2).Set("action", action).SetText("observation", messages[at+1+i].Text))
		}
	}
	return steps
}

func argumentsOf(call chat.ToolCall) *item.Object {
	values, _ := chat.ParseArguments(call.Arguments) // the step's result tells of a mistake
	return values.Clone()
}

func loggedCall(call chat.ToolCall, values *item.Object) item.Value {
	return item.NewObject(4).SetText("id", call.ID).SetText("name", call.Name).Set("args", values).SetText("type", "tool_call")
}

// turnAction is the form before version 3. The first call of a turn holds the model's message, here without the provider's own fields.
func turnAction(turn chat.Message, index int) *item.Object {
	call, log := turn.Calls[index], item.Array{}
	if index == 0 {
		var calls item.Array
		for _, call := range turn.Calls {
			calls = append(calls, loggedCall(call, argumentsOf(call)))
		}
		log = append(log, item.NewObject(1).Set("kwargs", item.NewObject(2).SetText("content", turn.Text).Set("tool_calls", calls)))
	}
	values := argumentsOf(call)
	return item.NewObject(5).SetText("tool", call.Name).Set("toolInput", values).SetText("toolCallId", call.ID).
		SetText("log", fmt.Sprintf("Invoking %q with %s\n%s", call.Name, item.JSON(values), turn.Text)).Set("messageLog", log)
}

// stepwiseAction is the form from version 3, in which each call has a message of its own.
func stepwiseAction(call chat.ToolCall, nodeName string) *item.Object {
	values, none, empty := argumentsOf(call), item.Array{}, item.NewObject(0)
	calls := item.Array{loggedCall(call, values.Clone().SetText("id", call.ID))}
	fields := item.NewObject(5).Set("content", none).Set("tool_calls", calls).Set("invalid_tool_calls", none).
		Set("additional_kwargs", empty).Set("response_metadata", empty)
	message := item.NewObject(9).Set("lc_serializable", item.Bool(true)).Set("lc_kwargs", fields).
		Set("lc_namespace", item.Array{item.String("langchain_core"), item.String("messages")}).
		Set("content", none).Set("additional_kwargs", empty).Set("response_metadata", empty).
		SetText("type", "ai").Set("tool_calls", calls).Set("invalid_tool_calls", none)
	return item.NewObject(6).SetText("tool", call.Name).Set("toolInput", values).SetText("log", "Calling "+nodeName).
		Set("messageLog", item.Array{message}).SetText("toolCallId", call.ID).SetText("type", "tool_call")
}
