package agents

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

// llmChainTrial runs an LLM chain on `serve`, against a model whose answer is a function of its messages and of how often it has had them.
type llmChainTrial struct {
	node   sketch.Node
	before []sketch.Node
	// parser, if set, holds the parameters of a structured parser that has the same model.
	parser string
	rows   string
	answer func(messages string, times int) string
}

// run returns the node's items, and how often the model got each list of messages.
func (trial llmChainTrial) run(t *testing.T) (items string, asked map[string]int) {
	t.Parallel()
	var mu sync.Mutex
	asked = map[string]int{}
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request, _ := item.Parse(string(body))
		messages := item.JSON(item.At(request, "messages"))
		mu.Lock()
		defer mu.Unlock()
		asked[messages]++
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":%q}}]}`, trial.answer(messages, asked[messages]))
	}))
	t.Cleanup(provider.Close)
	served := testbed.Serve(t)
	served.API(http.MethodPost, "credentials", `{"name":"model","type":"openAiApi","data":{"apiKey":"made-up-key","url":"`+provider.URL+`"}}`)
	model := func(name string) sketch.Node {
		return sketch.AI(name, "lmChatOpenAi", 1.2, `{"model":{"value":"stand-in"}}`).With(`{"credentials":{"openAiApi":{"name":"model"}}}`)
	}
	hook := sketch.New("In", "webhook", 2, `{"httpMethod":"POST","path":"ask","responseMode":"lastNode","responseData":"allEntries"}`)
	w := sketch.Series(hook, sketch.Rows()).Branch("Rows", 0, append(trial.before, trial.node)...).Attach(model("Model"), "ai_languageModel", "Chain")
	if trial.parser != "" {
		w.Attach(sketch.AI("Parser", "outputParserStructured", 1.3, trial.parser), "ai_outputParser", "Chain").Attach(model("Mender"), "ai_languageModel", "Parser")
	}
	served.Deploy(w.JSON())
	items = served.Send(http.MethodPost, "/webhook/ask", `{"rows":`+trial.rows+`}`).Text
	mu.Lock()
	defer mu.Unlock()
	return strings.TrimSpace(items), asked
}

func TestAChainSendsItsImages(t *testing.T) {
	items, asked := llmChainTrial{
		rows:   `[{"png":"aGk="}]`,
		before: []sketch.Node{sketch.New("File", "convertToFile", 1.1, `{"operation":"toBinary","sourceProperty":"png","options":{"mimeType":"image/png"}}`)},
		node: sketch.AI("Chain", "chainLlm", 1.7, `{"promptType":"define","text":"What is it?","messages":{"messageValues":[
			{"type":"HumanMessagePromptTemplate","messageType":"imageUrl","imageUrl":"http://127.0.0.1/a.png","imageDetail":"low"},
			{"type":"HumanMessagePromptTemplate","messageType":"imageBinary"}]}}`),
		answer: func(string, int) string { return "A cat." },
	}.run(t)
	const want = `[{"role":"user","content":[{"type":"image_url","image_url":{"url":"http://127.0.0.1/a.png","detail":"low"}}]},` +
		`{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,aGk="}}]},{"role":"user","content":"What is it?"}]`
	if items != `[{"text":"A cat."}]` || asked[want] != 1 {
		t.Errorf("got %s after %v", items, asked)
	}
}

func TestARetryAsksAgainOnlyForTheAnswerThatCouldNotBeMended(t *testing.T) {
	const mending = `[{"role":"user","content":"{ {error} {completion} }"}]`
	items, asked := llmChainTrial{
		rows:   `[{"ask":"easy"},{"ask":"hard"}]`,
		node:   sketch.AI("Chain", "chainLlm", 1.7, `{"promptType":"define","text":"={{ $json.ask }}","hasOutputParser":true}`).Retrying(2, 1),
		parser: `{"jsonSchemaExample":"{\"n\":0}","autoFix":true,"customizeRetryPrompt":true,"prompt":"{{ {completion} }}"}`,
		answer: func(messages string, times int) string {
			if times == 1 && !strings.Contains(messages, "easy") {
				return "{error} {completion}"
			}
			return fmt.Sprintf(`{"output":{"n":%d}}`, times)
		},
	}.run(t)
	if items != `[{"output":{"n":1}},{"output":{"n":2}}]` || len(asked) != 3 || asked[mending] != 1 {
		t.Errorf("got %s after %v", items, asked)
	}
}

func TestAClassifiersOwnWordsStayText(t *testing.T) {
	items, asked := llmChainTrial{
		rows: `[{"ask":"{categories} {{x}}"}]`,
		node: sketch.AI("Chain", "textClassifier", 1.1, `{"inputText":"={{ $json.ask }}",
			"categories":{"categories":[{"category":"{a}"},{"category":"b/\"c\""}]},"options":{"systemPromptTemplate":"Of {categories}, {{y}} {z}."}}`),
		answer: func(string, int) string { return `{"{a}":true,"b/\"c\"":false}` },
	}.run(t)
	if items != `[{"ask":"{categories} {{x}}"}]` || len(asked) != 1 {
		t.Fatalf("got %s after %v", items, asked)
	}
	for messages := range asked {
		if !strings.Contains(messages, `"Of {a}, b/\"c\", {{y}} {z}.\n`) || !strings.Contains(messages, `"content":"{categories} {{x}}"`) {
			t.Errorf("the model got %s", messages)
		}
	}
}
