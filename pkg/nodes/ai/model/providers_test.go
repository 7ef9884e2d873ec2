package model_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
)

// provider is a strict stand-in. Its first answer calls Charge twice, and its second says "Done".
type provider struct {
	path                string
	header, key         string
	calls, final        string
	refuse              func(*rules, item.Value)
	inTokens, outTokens int
}

// rules collects what a provider's documentation says that it refuses.
type rules struct {
	broken []string
	// again is true once the stand-in has made its calls, and so must get its reasoning back.
	again bool
}

func (r *rules) need(holds bool, format string, args ...any) {
	if !holds {
		r.broken = append(r.broken, fmt.Sprintf(format, args...))
	}
}

func (r *rules) onlyKeys(value item.Value, allowed string) {
	for key := range item.AsObject(value).All() {
		r.need(slices.Contains(strings.Fields(allowed), key), "the key %s is not allowed in %s", key, item.JSON(value))
	}
}

func (r *rules) schema(schema item.Value) {
	r.need(at(schema, "type") == "object" && item.At(schema, "properties") != nil && item.At(schema, "$schema") == nil, "%s is no schema of an object", item.JSON(schema))
	for name, property := range item.AsObject(item.At(schema, "properties")).All() {
		r.need(at(property, "type") != "array" || item.At(property, "items") != nil, "the list %s has no items", name)
	}
}

// ledger checks that each call has an id of its own, and gets one result before the conversation goes on.
type ledger struct {
	*rules
	pattern    string
	seen, open []string
}

func (l *ledger) call(id string) {
	l.need(regexp.MustCompile(l.pattern).MatchString(id) && !slices.Contains(l.seen, id), "the id %q is not allowed", id)
	l.seen, l.open = append(l.seen, id), append(l.open, id)
}

func (l *ledger) result(id string) {
	l.need(slices.Contains(l.open, id), "the result %q has no call", id)
	l.open = slices.DeleteFunc(l.open, func(other string) bool { return other == id })
}

func (l *ledger) settled() { l.need(len(l.open) == 0, "the calls %q have no result", l.open) }

func at(value item.Value, keys ...string) string       { return item.Text(item.At(value, keys...)) }
func each(value item.Value, keys ...string) item.Array { return item.AsArray(item.At(value, keys...)) }

func isObjectText(text string) bool {
	value, _ := item.Parse(text)
	return item.AsObject(value) != nil
}

// completions is a server of Chat Completions. It gives its calls with some reasoning, which must come back.
func completions(path, idPattern, reasoning string) provider {
	const usage = `"usage":{"prompt_tokens":11,"completion_tokens":5,"total_tokens":18}`
	given, _ := item.Parse(`{"role":"assistant"` + reasoning + `}`)
	return provider{
		path: path, header: "Authorization", key: "Bearer " + madeUpKey, inTokens: 11, outTokens: 7,
		calls: `{"choices":[{"finish_reason":"tool_calls","message":{"role":"assistant","reasoning":"private"` + reasoning + `,"tool_calls":[
			{"id":"aaaaaaaa1","function":{"name":"Charge","arguments":"{\"order\":\"A7\"}"}},{"id":"aaaaaaaa2","function":{"name":"Charge","arguments":""}}]}}],` + usage + `}`,
		final: `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":"Done","refusal":null}}],` + usage + `}`,
		refuse: func(r *rules, body item.Value) {
			calls, returned := ledger{rules: r, pattern: idPattern}, false
			for _, m := range each(body, "messages") {
				r.onlyKeys(m, "content tool_calls tool_call_id "+strings.Join(item.AsObject(given).Keys(), " "))
				if at(m, "role") == "tool" {
					calls.result(at(m, "tool_call_id"))
					continue
				}
				calls.settled()
				r.need(at(m, "content") != "" || item.At(m, "tool_calls") != nil, "a message has neither content nor calls")
				for _, call := range each(m, "tool_calls") {
					calls.call(at(call, "id"))
					r.need(at(call, "type") == "function" && isObjectText(at(call, "function", "arguments")), "%s is no call", item.JSON(call))
					r.need(item.At(given, "reasoning_content") == nil || item.At(m, "reasoning_content") != nil, "reasoning_content is missing")
					for key, value := range item.AsObject(given).All() {
						returned = returned || at(call, "id") == "aaaaaaaa1"
						r.need(at(call, "id") != "aaaaaaaa1" || item.Equal(item.At(m, key), value), "%s has changed", key)
					}
				}
			}
			calls.settled()
			r.need(returned == r.again, "the server's own message did not come back")
			for _, tool := range each(body, "tools") {
				r.schema(item.At(tool, "function", "parameters"))
			}
		},
	}
}

func responses() provider {
	const usage = `"error":null,"status":"completed","usage":{"input_tokens":11,"output_tokens":7}`
	const output = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"c2VjcmV0"},` +
		`{"type":"function_call","id":"fc_1","call_id":"call_1","name":"Charge","arguments":"{\"order\":\"A7\"}"},` +
		`{"type":"function_call","id":"fc_2","call_id":"call_2","name":"Charge","arguments":"{}"}`
	return provider{
		path: "/responses", header: "Authorization", key: "Bearer " + madeUpKey, inTokens: 11, outTokens: 7,
		calls: `{"output":[` + output + `],` + usage + `}`,
		final: `{"output":[{"type":"message","phase":"commentary","content":[{"type":"output_text","text":"Checking."}]},
			{"type":"message","content":[{"type":"output_text","text":"Done"}]}],` + usage + `}`,
		refuse: func(r *rules, body item.Value) {
			r.onlyKeys(body, "model input tools include")
			calls := ledger{rules: r, pattern: `^.{1,64}$`}
			for _, input := range each(body, "input") {
				switch at(input, "type") {
				case "function_call":
					calls.call(at(input, "call_id"))
				case "function_call_output":
					calls.result(at(input, "call_id"))
				case "message":
					calls.settled()
				}
			}
			calls.settled()
			r.need(strings.Contains(item.JSON(item.At(body, "input")), output) == r.again, "a call came without its reasoning")
			r.need(at(body, "include") == "reasoning.encrypted_content", "the reasoning is not asked for")
			for _, tool := range each(body, "tools") {
				r.schema(item.At(tool, "parameters"))
				r.need(item.At(tool, "strict") == item.Bool(false), "a strict schema must require every property")
			}
		},
	}
}

func anthropic() provider {
	const usage = `"usage":{"input_tokens":1,"cache_creation_input_tokens":4,"cache_read_input_tokens":6,"output_tokens":7}`
	const thinking = `{"type":"thinking","thinking":"","signature":"c2ln"},{"type":"redacted_thinking","data":"eA=="}`
	return provider{
		path: "/v1/messages", header: "X-Api-Key", key: madeUpKey, inTokens: 11, outTokens: 7,
		calls: `{"stop_reason":"tool_use","content":[` + thinking + `,{"type":"text","text":"\n"},
			{"type":"tool_use","id":"toolu_1","name":"Charge","input":{"order":"A7"}},{"type":"tool_use","id":"toolu_2","name":"Charge","input":{}}],` + usage + `}`,
		final: `{"stop_reason":"end_turn","content":[` + thinking + `,{"type":"text","text":"Do"},{"type":"text","text":"ne"}],` + usage + `}`,
		refuse: func(r *rules, body item.Value) {
			r.need(item.At(body, "max_tokens") != nil && at(body, "system") == "Be brief.", "max_tokens or system is missing")
			calls, opening := ledger{rules: r, pattern: `^[a-zA-Z0-9_-]+$`}, ""
			for i, m := range each(body, "messages") {
				r.need(at(m, "role") == []string{"user", "assistant"}[i%2], "the roles do not alternate")
				if i%2 == 1 {
					calls.settled()
				}
				for _, block := range each(m, "content") {
					if i%2 == 1 && opening == "" {
						opening = at(block, "type")
					}
					switch at(block, "type") {
					case "tool_use":
						calls.call(at(block, "id"))
						r.need(item.AsObject(item.At(block, "input")) != nil, "a call's input is no object")
					case "tool_result":
						calls.result(at(block, "tool_use_id"))
					case "text":
						calls.settled()
						r.need(strings.TrimSpace(at(block, "text")) != "", "a text is blank")
						opening = ""
					}
				}
			}
			calls.settled()
			r.need(at(body, "thinking", "type") != "enabled" || opening == "" || opening == "thinking", "the turn does not begin with thinking")
			r.need(strings.Contains(item.JSON(body), `"content":[`+thinking) == r.again, "the thinking has changed")
			for _, tool := range each(body, "tools") {
				r.schema(item.At(tool, "input_schema"))
			}
		},
	}
}

func gemini() provider {
	const usage = `"usageMetadata":{"promptTokenCount":11,"candidatesTokenCount":3,"thoughtsTokenCount":4}`
	const parts = `[{"functionCall":{"name":"Charge","args":{"order":"A7"}},"thoughtSignature":"c2ln"},{"functionCall":{"name":"Charge","id":"own"}}]`
	return provider{
		path: "/v1beta/models/gemini-3-flash-preview:generateContent", header: "X-Goog-Api-Key", key: madeUpKey, inTokens: 11, outTokens: 7,
		calls: `{"candidates":[{"finishReason":"STOP","content":{"role":"model","parts":` + parts + `}}],` + usage + `}`,
		final: `{"candidates":[{"finishReason":"STOP","content":{"role":"model","parts":[{"text":"Hm.","thought":true},{"text":"Done"}]}}],` + usage + `}`,
		refuse: func(r *rules, body item.Value) {
			r.onlyKeys(body, "contents tools systemInstruction generationConfig safetySettings")
			var open []string
			for i, content := range each(body, "contents") {
				r.need(at(content, "role") == []string{"user", "model"}[i%2], "the roles do not alternate")
				var made, answered []string
				for _, part := range each(content, "parts") {
					if call := item.At(part, "functionCall"); call != nil {
						r.need(made != nil || slices.Contains([]string{"c2ln", "skip_thought_signature_validator"}, at(part, "thoughtSignature")), "a call has no signature")
						made = append(made, at(call, "name")+at(call, "id"))
					} else if result := item.At(part, "functionResponse"); result != nil {
						r.need(item.AsObject(item.At(result, "response")) != nil, "a response is no object")
						answered = append(answered, at(result, "name")+at(result, "id"))
					}
				}
				r.need(slices.Equal(open, answered), "the responses %q are not those of the calls %q", answered, open)
				open = made
			}
			r.need(strings.Contains(item.JSON(body), parts) == r.again, "the signed parts have changed")
			for _, declared := range each(each(body, "tools")[0], "functionDeclarations") {
				r.onlyKeys(declared, "name description parametersJsonSchema")
				r.schema(item.At(declared, "parametersJsonSchema"))
			}
		},
	}
}

func ollama() provider {
	const usage = `"done":true,"done_reason":"stop","prompt_eval_count":11,"eval_count":7`
	const message = `{"role":"assistant","content":"","thinking":"Hm.","tool_calls":[` +
		`{"function":{"name":"Charge","arguments":{"order":"A7"}}},{"function":{"name":"Charge","arguments":{}}}]}`
	return provider{
		path: "/api/chat", header: "Authorization", key: "Bearer " + madeUpKey, inTokens: 11, outTokens: 7,
		calls: `{"message":` + message + `,` + usage + `}`,
		final: `{"message":{"role":"assistant","content":"Done"},` + usage + `}`,
		refuse: func(r *rules, body item.Value) {
			r.need(item.At(body, "stream") == item.Bool(false), "the answer would be a stream")
			for _, m := range each(body, "messages") {
				r.need(item.TypeName(item.At(m, "content")) == "string", "a content is no text")
				r.need(at(m, "role") != "tool" || at(m, "tool_name") != "", "a result does not name its tool")
				for _, call := range each(m, "tool_calls") {
					r.need(item.AsObject(item.At(call, "function", "arguments")) != nil, "a call's arguments are no object")
				}
			}
			r.need(strings.Contains(item.JSON(body), message) == r.again, "the thinking did not come back")
		},
	}
}
