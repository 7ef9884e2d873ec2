package model_test

import (
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/model/item"
)

func TestMessageAModelGivesTheItemsOfN8n(t *testing.T) {
	const (
		messages  = `"messages":{"values":[{"content":"Be brief.","role":"system"},{"content":"={{ {n: 1} }}"}]}`
		responses = `"responses":{"values":[{"content":"Hi"}]}`
		choices   = `{"id":"c1","choices":[{"index":0,"message":{"content":"{\"b\":1,\"a\":\"<\"}"}},{"index":1,"message":{"content":"plain"}}]}`
		outputs   = `{"id":"r1","error":null,"output":[{"type":"reasoning"},{"type":"message","content":[{"type":"output_text","text":"{\"a\":1}"}]}]}`
	)
	for _, test := range []struct {
		version                        float64
		parameters, answer, sent, want string
	}{
		{1.8, messages + `,"jsonOutput":true,"options":{"n":2,"maxTokens":5}`, choices,
			`{"model":"gpt-5","max_completion_tokens":5,"n":2,"response_format":{"type":"json_object"},"messages":[{"role":"system","content":"Write your answer as JSON."},` +
				`{"role":"system","content":"Be brief."},{"role":"user","content":"{\"n\":1}"}]}`,
			`[{"index":0,"message":{"content":{"b":1,"a":"<"}}},{"index":1,"message":{"content":"plain"}}]`},
		{1, messages + `,"simplify":false`, choices, `{"model":"gpt-5","messages":[`, "[" + choices + "]"},
		{2, responses, outputs, `{"model":"gpt-5","input":[{"type":"message","role":"user","content":"Hi"}]}`,
			`[{"output":[{"type":"message","content":[{"type":"output_text","text":"{\"a\":1}"}]}]}]`},
		{2.3, responses + `,"simplify":false,"options":{"store":false,"truncation":true,"include":["x"],"reasoning":{"reasoningOptions":{}},"textFormat":{"textOptions":{"type":"json_object"}}}`, outputs,
			`"text":{"verbosity":"medium","format":{"type":"json_object"}},"include":["x"],"store":false,"truncation":"auto","reasoning":{"effort":"medium","summary":"auto"}`,
			`[{"id":"r1","output":[{"type":"reasoning"},{"type":"message","content":[{"type":"output_text","text":{"a":1}}]}]}]`},
		{2.3, `"responses":{"values":[{"content":"Hi"},{"type":"image","imageType":"fileId","fileId":"f","imageDetail":"low"},{"type":"file","fileUrl":"https://files.example/a"},
			{"type":"image","imageType":"base64"}]}`, outputs,
			`[{"type":"input_image","detail":"low","file_id":"f"}]},{"type":"message","role":"user","content":[{"type":"input_file","file_url":"https://files.example/a"}]},` +
				`{"type":"message","role":"user","content":[{"type":"input_image","detail":"auto","image_url":"data:image/png;base64,aGk="}]}`,
			`[{"output":[{"type":"message","content":[{"type":"output_text","text":"{\"a\":1}"}]}]}]`},
	} {
		b := newBench(t, "openAi", test.version, `{"modelId":{"value":"gpt-5"},`+test.parameters+`}`, answering(200, test.answer))
		input := item.Empty()
		input.Files = item.Files{{Property: "data", Data: []byte("hi"), Meta: item.NewObject(1).SetText("mimeType", "image/png")}}
		items, err := b.run(input, nil)
		if got := item.JSON(item.JSONOf(items)); err != nil || got != test.want {
			t.Errorf("%s gave %s, %v; want %s", test.parameters, got, err, test.want)
		} else if sent := item.JSON(b.only().body); !strings.Contains(sent, test.sent) {
			t.Errorf("%s sent %s; want %s", test.parameters, sent, test.sent)
		}
	}
}

func TestMessageAModelNeedsItsMessages(t *testing.T) {
	for values, want := range map[string]string{
		`{"content":" "}`:                                      "needs a message with some text",
		`{"content":"Hi","role":"tool"}`:                       "role must be",
		`{"content":"Hi"},{"type":"file"}`:                     "neither an address nor an id",
		`{"content":"Hi"},{"type":"file","fileType":"base64"}`: `no file under "data"`,
	} {
		b := newBench(t, "openAi", 2, `{"modelId":"m","responses":{"values":[`+values+`]}}`, answering(200, inAnyDialect))
		if _, err := b.run(item.Empty(), nil); err == nil || !strings.Contains(err.Error(), want) || len(b.received()) > 0 {
			t.Errorf("%s gave %v; want %s", values, err, want)
		}
	}
}
