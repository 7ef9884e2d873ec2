package standin

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
)

// ModelPath is the base path of a chat model that speaks OpenAI's Chat Completions, whatever a prompt's wording.
// The script is a JSON list. Step N answers a request with N messages of the assistant after the user's last:
//
//	{"call": [[TOOL, ARGUMENTS], ...]}   calls tools
//	{"say": TEXT}                        answers
//	{"json": VALUE}                      answers in the structured form that the request offers
//	{"report": [ROLE, ...]}              answers with the request's messages of those roles
//
// A step with "fail": [STATUS, N] first fails N times, and one with "after": MS takes that long.
func ModelPath(script string) string {
	return "/model/" + base64.RawURLEncoding.EncodeToString([]byte(script))
}

// finalTool is the tool through which an agent takes a structured answer.
const finalTool = "format_final_json_response"

// modelRequest is a request's body.
type modelRequest struct{ *item.Object }

func (m modelRequest) messages() item.Array { return item.AsArray(m.Get("messages")) }

func (m modelRequest) turn() (turn int) {
	for _, message := range m.messages() {
		switch item.AsObject(message).Text("role") {
		case "user":
			turn = 0
		case "assistant":
			turn++
		}
	}
	return turn
}

// tools maps each tool's name to its schema.
func (m modelRequest) tools() *item.Object {
	tools := item.NewObject(0)
	for _, tool := range item.AsArray(m.Get("tools")) {
		tools.Set(item.Text(item.At(tool, "function", "name")), item.At(tool, "function", "parameters"))
	}
	return tools
}

// summarize leaves out of a call's log all that an engine words itself.
func (m modelRequest) summarize(request *item.Object) {
	offered, tools := m.tools(), item.NewObject(0)
	for _, name := range slices.Sorted(slices.Values(offered.Keys())) {
		names := item.Array{}
		for _, argument := range slices.Sorted(slices.Values(item.AsObject(item.At(offered, name, "properties")).Keys())) {
			names = append(names, item.String(argument))
		}
		if name != finalTool {
			tools.Set(name, names)
		}
	}
	request.SetText("path", "/model").Set("headers", item.NewObject(1).Set("authorization", item.At(request, "headers", "authorization"))).
		Set("body", item.NewObject(3).Set("model", m.Get("model")).Set("turn", item.Number(m.turn())).Set("tools", tools))
}

func (m modelRequest) answer(w http.ResponseWriter, r *http.Request, path string, earlier int) {
	encoded, _, _ := strings.Cut(path, "/")
	script, _ := base64.RawURLEncoding.DecodeString(encoded)
	parsed, _ := item.Parse(string(script))
	steps := item.AsArray(parsed)
	if len(steps) == 0 {
		http.Error(w, "the path holds no script", http.StatusNotFound)
		return
	}
	step := item.AsObject(steps[min(m.turn(), len(steps)-1)])
	after, _ := item.AsNumber(step.Get("after"))
	pause(r, time.Duration(after)*time.Millisecond)
	if fail := item.AsArray(step.Get("fail")); len(fail) == 2 && item.Number(earlier) < fail[1].(item.Number) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(int(fail[0].(item.Number)))
		_, _ = io.WriteString(w, `{"error": {"message": "the model is busy", "type": "server_error"}}`)
		return
	}
	message, reason := m.message(step), "stop"
	if message.Has("tool_calls") {
		reason = "tool_calls"
	}
	choice := item.NewObject(3).Set("index", item.Number(0)).SetText("finish_reason", reason).Set("message", message)
	usage := item.NewObject(3).Set("prompt_tokens", item.Number(10)).Set("completion_tokens", item.Number(5)).Set("total_tokens", item.Number(15))
	send(w, item.NewObject(6).SetText("id", "chatcmpl-1").Set("created", item.Number(1)).Set("model", m.Get("model")).Set("usage", usage).
		SetText("object", "chat.completion").Set("choices", item.Array{choice}))
}

func (m modelRequest) message(step *item.Object) *item.Object {
	message := item.NewObject(3).SetText("role", "assistant").Set("content", item.Null{})
	calls := item.AsArray(step.Get("call"))
	switch value := step.Get("json"); {
	case step.Has("say"):
		message.Set("content", step.Get("say"))
	case step.Has("report"):
		message.SetText("content", m.report(item.AsArray(step.Get("report"))))
	case value != nil:
		asked := item.JSON(item.Array{m.tools().Get(finalTool), m.Get("response_format"), m.messages()})
		if strings.Contains(strings.ReplaceAll(asked, `\`, ""), `"output"`) {
			value = item.NewObject(1).Set("output", value)
		}
		if m.tools().Has(finalTool) {
			calls = item.Array{item.Array{item.String(finalTool), value}}
		} else {
			message.SetText("content", spacedJSON(value))
		}
	}
	var asked item.Array
	for i, call := range calls {
		function := item.NewObject(2).Set("name", item.AsArray(call)[0]).SetText("arguments", spacedJSON(item.AsArray(call)[1]))
		asked = append(asked, item.NewObject(4).Set("index", item.Number(i)).SetText("id", fmt.Sprintf("call_%d_%d", m.turn(), i)).
			SetText("type", "function").Set("function", function))
	}
	if asked != nil {
		message.Set("tool_calls", asked)
	}
	return message
}

func (m modelRequest) report(roles item.Array) string {
	var texts []string
	for _, message := range m.messages() {
		if !slices.Contains(roles, item.At(message, "role")) || len(item.AsArray(item.At(message, "tool_calls"))) > 0 {
			continue
		}
		text := item.Text(item.At(message, "content"))
		if parts, hasParts := item.At(message, "content").(item.Array); hasParts {
			text = ""
			for _, part := range parts {
				text += item.AsObject(part).Text("text")
			}
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, " | ")
}

// spacedJSON has the spaces that the model had when the cases were recorded.
func spacedJSON(value item.Value) string {
	var parts []string
	switch value := value.(type) {
	case item.Array:
		for _, element := range value {
			parts = append(parts, spacedJSON(element))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case *item.Object:
		for key, field := range value.All() {
			parts = append(parts, item.JSON(item.String(key))+": "+spacedJSON(field))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return item.JSON(value)
}
