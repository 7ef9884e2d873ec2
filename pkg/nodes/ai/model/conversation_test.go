package model_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// afterAnotherModel is a conversation in which a memory's exchange, and then a model of another kind, have called tools under an id that few providers take.
func afterAnotherModel(t *testing.T) *chat.Prompt {
	id := "functions.Find:" + strings.Repeat("0", 64)
	call := chat.Message{From: chat.Assistant, Calls: []chat.ToolCall{{ID: id, Name: "Find", Arguments: `{"broken`}}}
	result := chat.Message{From: chat.ToolResult, CallID: id, Tool: "Find", Text: "No.", Failed: true}
	foreign := call
	foreign.Native = &chat.Native{Format: "another model", Data: []byte(`[{"type":"foreign"}]`)}
	return &chat.Prompt{
		Messages: []chat.Message{
			{From: chat.System, Text: "Be brief."},
			{From: chat.User, Text: "Find A7."}, call, result, {From: chat.Assistant, Text: "It is lost."},
			{From: chat.User, Text: "Charge it."}, {From: chat.User, Text: "Now."}, foreign, result,
		},
		Tools: []chat.Tool{
			{Name: "Charge", Schema: item.AsObject(parse(t, `{"$schema":"x","type":"object","properties":{"order":{"type":"string"},"lines":{"type":"array"}}}`))},
			{Name: "Find", Schema: item.NewObject(0)},
		},
	}
}

func (p provider) serve(w http.ResponseWriter, got request, again bool) {
	r := &rules{again: again}
	r.need(got.path == p.path && got.header.Get(p.header) == p.key, "%s is not found, or the key is wrong", got.path)
	r.need(got.header.Get("Idempotency-Key") == "", "the request has an idempotency key")
	r.need(!strings.Contains(item.JSON(got.body), "foreign"), "another model's reasoning came")
	p.refuse(r, got.body)
	switch {
	case r.broken != nil:
		http.Error(w, strings.Join(r.broken, "; "), http.StatusBadRequest)
	case again:
		_, _ = io.WriteString(w, p.final)
	default:
		_, _ = io.WriteString(w, p.calls)
	}
}

func TestEachProviderTakesAConversationWithTools(t *testing.T) {
	const path, anyID = "/chat/completions", `^.{1,40}$`
	azure := completions("/openai/deployments/my%20model/chat/completions?api-version=2025-03-01-preview", anyID, "")
	azure.header, azure.key = "Api-Key", madeUpKey
	for _, test := range []struct {
		kind       string
		version    float64
		parameters string
		provider
	}{
		{"lmChatOpenAi", 1.2, `{}`, completions(path, anyID, "")},
		{"lmChatOpenAi", 1.3, `{}`, responses()},
		{"lmChatAzureOpenAi", 1, `{"model":"my model"}`, azure},
		{"lmChatOpenRouter", 1, `{}`, completions(path, anyID, `,"reasoning_details":[{"type":"reasoning.encrypted","data":"eA=="}]`)},
		{"lmChatGroq", 1, `{}`, completions(path, anyID, "")},
		{"lmChatDeepSeek", 1, `{}`, completions(path, anyID, `,"reasoning_content":"Hm."`)},
		{"lmChatMistralCloud", 1, `{}`, completions(path, `^[a-zA-Z0-9]{9}$`, `,"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm."}]}]`)},
		{"lmChatXAiGrok", 1, `{}`, completions(path, anyID, "")},
		{"lmChatOllama", 1, `{}`, ollama()},
		{"lmChatAnthropic", 1.3, `{"options":{"thinking":true}}`, anthropic()},
		{"lmChatGoogleGemini", 1.1, `{}`, gemini()},
	} {
		t.Run(test.kind, func(t *testing.T) {
			turns := 0
			b := newBench(t, test.kind, test.version, test.parameters, func(w http.ResponseWriter, got request) {
				turns++
				test.serve(w, got, turns > 1)
			})
			prompt := afterAnotherModel(t)
			reply, err := b.ask(prompt)
			const want = `{"from":"assistant","calls":[{"tool":"Charge","arguments":{"order":"A7"}},{"tool":"Charge","arguments":{}}]}`
			if reply.Text = strings.TrimSpace(reply.Text); err != nil || item.JSON(reply.Shown()) != want {
				t.Fatalf("the first turn gave %s, %v", item.JSON(reply.Shown()), err)
			}
			prompt.Messages = append(prompt.Messages, reply.Message)
			for _, call := range reply.Calls {
				prompt.Messages = append(prompt.Messages, chat.Message{From: chat.ToolResult, CallID: call.ID, Tool: call.Name, Text: "[]"})
			}
			if reply, err = b.ask(prompt); err != nil || reply.Text != "Done" || reply.Calls != nil {
				t.Fatalf("the second turn gave %+v, %v", reply, err)
			}
			if turn := b.turn; turn.InputTokens != test.inTokens || turn.OutputTokens != test.outTokens || turn.Provider == "" || turn.Model == "" {
				t.Errorf("history would have %+v", turn)
			}
		})
	}
}

func TestAWindowThatBeginsWithACallIsTakenWhereAUserMustSpeakFirst(t *testing.T) {
	for kind, p := range map[string]provider{"lmChatAnthropic": anthropic(), "lmChatGoogleGemini": gemini()} {
		b := newBench(t, kind, 1.1, `{}`, func(w http.ResponseWriter, got request) { p.serve(w, got, false) })
		prompt := afterAnotherModel(t)
		prompt.Messages = slices.Delete(prompt.Messages, 1, 2)
		if _, err := b.ask(prompt); err != nil {
			t.Errorf("%s: %v", kind, err)
		}
	}
}

func TestARecalledAnswerThatIsEmptyIsNotSentEmpty(t *testing.T) {
	mistral := completions("/chat/completions", `^[a-zA-Z0-9]{9}$`, "")
	b := newBench(t, "lmChatMistralCloud", 1, `{}`, func(w http.ResponseWriter, got request) { mistral.serve(w, got, false) })
	prompt := afterAnotherModel(t)
	prompt.Messages[4].Text = ""
	if _, err := b.ask(prompt); err != nil {
		t.Error(err)
	}
}

func TestReasoningThatWasNotStoredIsLeftOut(t *testing.T) {
	const answer = `{"output":[{"type":"reasoning","id":"rs_1"},{"type":"function_call","id":"fc_1","call_id":"c1","name":"Find","arguments":"{}"}]}`
	b := newBench(t, "lmChatOpenAi", 1.3, `{"model":"my-reasoner","options":{"extraBody":"{\"store\":false}"}}`, answering(200, answer))
	prompt := question()
	reply, _ := b.ask(prompt)
	prompt.Messages = append(prompt.Messages, reply.Message)
	_, _ = b.ask(prompt)
	const want = `{"type":"function_call","call_id":"c1","name":"Find","arguments":"{}"}`
	if input := each(b.received()[1].body, "input"); len(input) != 2 || item.JSON(input[1]) != want {
		t.Errorf("sent %s", item.JSON(input))
	}
}

func TestFilesTakeEachProvidersForm(t *testing.T) {
	image, pdf := chat.File{MimeType: "image/png", Data: []byte("hi")}, chat.File{MimeType: "application/pdf", Name: "a.pdf", Data: []byte("hi")}
	linked, inURL := chat.File{URL: "https://files.example/a.webp?v=1"}, chat.File{URL: "data:image/gif;base64,aGk="}
	for _, test := range []struct {
		kind    string
		version float64
		file    chat.File
		want    string
	}{
		{"lmChatOpenAi", 1.2, pdf, `{"type":"file","file":{"filename":"a.pdf","file_data":"data:application/pdf;base64,aGk="}}`},
		{"lmChatOpenAi", 1.3, pdf, `{"type":"input_file","filename":"a.pdf","file_data":"data:application/pdf;base64,aGk="}`},
		{"lmChatOpenAi", 1.3, image, `{"type":"input_image","detail":"auto","image_url":"data:image/png;base64,aGk="}`},
		{"lmChatMistralCloud", 1, pdf, `{"type":"document_url","document_url":"data:application/pdf;base64,aGk="}`},
		{"lmChatAnthropic", 1.3, pdf, `{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"aGk="}}`},
		{"lmChatAnthropic", 1.3, inURL, `{"type":"image","source":{"type":"base64","media_type":"image/gif","data":"aGk="}}`},
		{"lmChatAnthropic", 1.3, linked, `{"type":"image","source":{"type":"url","url":"https://files.example/a.webp?v=1"}}`},
		{"lmChatGoogleGemini", 1, image, `{"inlineData":{"mimeType":"image/png","data":"aGk="}}`},
		{"lmChatGoogleGemini", 1, linked, `{"fileData":{"mimeType":"image/webp","fileUri":"https://files.example/a.webp?v=1"}}`},
		{"lmChatOllama", 1, image, `"images":["aGk="]`},
		{"lmChatOllama", 1, pdf, "takes no documents"},
	} {
		b := newBench(t, test.kind, test.version, `{}`, answering(200, inAnyDialect))
		_, err := b.ask(&chat.Prompt{Messages: []chat.Message{{From: chat.User, Files: []chat.File{test.file}}}})
		var got string
		if err != nil {
			got = err.Error()
		} else {
			got = item.JSON(b.only().body)
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%s gave %s; want %s", test.kind, got, test.want)
		}
	}
}
