package cases_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
)

// localModels gives the made-up credentials an address on loopback.
const localModels = `
credentials:
  anthropicApi: {url: "http://127.0.0.1:9"}
  ollamaApi: {baseUrl: "http://127.0.0.1:9"}
`

func chargingAgent() string {
	agent := sketch.AI("Agent", "agent", 3.1, `{"promptType":"define","text":"Charge order A7.","needsFallback":true}`)
	charge := sketch.New("Charge Card", "httpRequestTool", 4.2, `{"method":"POST","url":"=https://api.example/charge/{{ $fromAI('order') }}"}`)
	return named("Main", hooked(agent).
		Attach(sketch.AI("Model", "lmChatAnthropic", 1.3, `{}`).With(uses("anthropicApi")), "ai_languageModel", "Agent").
		AttachAt(sketch.AI("Spare", "lmChatOllama", 1, `{}`).With(uses("ollamaApi")), "ai_languageModel", "Agent", 1).
		Attach(charge, "ai_tool", "Agent").Attach(sketch.AI("Sum", "toolCalculator", 1, `{}`), "ai_tool", "Agent"))
}

func TestACaseScriptsAModel(t *testing.T) {
	t.Parallel()
	folder{"main.json": chargingAgent(), "main.test.yaml": localModels + `
cases:
  - name: an outage after the charge
    answers:
      Model: [{call: {Charge Card: {order: A7}}}, 503, {status: 429, headers: {Retry-After: 30}}, {say: Done}]
      Charge Card: {body: {id: ch_1}}
    expect:
      calls: [Model, {node: Charge Card, url: "https://api.example/charge/A7"}, {text: {contains: ch_1}}, {after: 1s}, {node: Model, after: 31s}]
      items: [{output: Done}]
  - name: several calls in a turn
    answers: {Model: [{call: [{Sum: {input: 1+1}}, {Sum: {input: 2+2}}]}, {say: {total: 6}}]}
    expect:
      items: {Sum: [{response: "2"}, {response: "4"}], Agent: [{output: '{"total":6}'}]}
  - name: no credit is left
    answers: {Model: 402, Spare: ok}
    expect: {calls: [Model, Spare], items: [{output: ok}]}
  - name: the provider's own answer
    answers: {Model: {body: {stop_reason: refusal, content: []}}, Spare: {say: ""}}
    expect: {calls: {Model: 1, Spare: 3}, error: {code: unusable_answer}}
  - name: the charge gets no answer
    answers: {Model: {call: {Charge Card: {order: A7}}}, Charge Card: timeout}
    expect: {outcome: error, inDoubt: [Charge Card], calls: {Model: 1}}
`}.test(t, 0)
}

func TestACaseScriptsTheOpenAINode(t *testing.T) {
	t.Parallel()
	ask := func(name string, version float64, parameters string) sketch.Node {
		return sketch.AI(name, "openAi", version, `{"modelId":{"value":"m"},`+parameters+`}`).With(uses("openAiApi"))
	}
	folder{
		"main.json": named("Main", hooked(
			ask("Old", 1.8, `"messages":{"values":[{"content":"Hi"}]},"jsonOutput":true`),
			ask("New", 2.3, `"responses":{"values":[{"content":"Hi"}]}`))),
		"policies.yaml": `rules: [{name: cap, match: {workflow: Main}, tokens: 100}]`,
		"main.test.yaml": `
credentials: {openAiApi: {url: "http://127.0.0.1:9"}}
cases:
  - name: both versions
    answers: {Old: {say: {n: 1}}, New: {say: Done}}
    expect:
      items: {Old: [{message: {content: {n: 1}}}], New: [{output: [{content: [{text: Done}]}]}]}
  - name: the cap
    answers: {Old: {say: Long, tokens: 100}}
    expect: {error: {code: token_limit}, calls: 1}
`}.test(t, 0)
}

func TestAMistakenScriptIsNamed(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		answers string
		code    int
		want    string
	}{
		{`{Agent: ok}`, 2, `the node "Agent" makes no calls`},
		{`{Sum: ok}`, 2, `the node "Sum" makes no calls`},
		{`{Charge Card: {say: Hi}}`, 2, `"Charge Card" is no model`},
		{`{Model: {call: Sum}}`, 2, "a call gives a tool's name and its arguments"},
		{`{Model: {say: Hi, status: 503}}`, 2, "take no body and no status"},
		{`{Model: {tokens: 5}}`, 2, "needs say or call"},
		{`{Model: {call: {Refund: {}}}}`, 1, `has the model call "Refund", but its tools are`},
	} {
		folder{"main.json": chargingAgent(), "main.test.yaml": localModels + "cases: [{name: a, answers: " + test.answers + "}]"}.test(t, test.code).shows(test.want)
	}
}

func TestFaultsCoverTurnsAndToolCalls(t *testing.T) {
	t.Parallel()
	folder{"main.json": chargingAgent(), "main.test.yaml": localModels + `
cases: [{name: a, answers: {Model: [{call: {Charge Card: {order: A7}}}, {say: Done}], Charge Card: ok, Spare: {say: Sorry}}}]
`}.test(t, 0, "--faults").shows(
		"Model: POST http://127.0.0.1:9/v1/messages (2 calls)",
		"once: 503 429 timeout dropped crash", "retried; succeeds",
		"always: 400", "fell back to Spare; succeeds",
		"Charge Card: POST https://api.example/charge/A7",
		"once: 503 429; always: 400 503 unreachable", "told the model; succeeds",
		"once: timeout dropped crash; always: timeout", "fails at Agent; in doubt: Charge Card; dead letter",
	)
}

func TestACaseFromAnAgentHasItsTurnsAndItsToolsAnswers(t *testing.T) {
	t.Parallel()
	api := testbed.NewUpstream(t)
	script := `[{"call":[["Refund",{"amount":40}]],"fail":[503,1]},{"call":[["Nope",{}]]},{"say":"Done","fail":[402,9]}]`
	model := strings.Replace(named("Main", hooked(sketch.Clerk("{}")).Attach(sketch.Scripted("Model", api.URL, script), "ai_languageModel", "Clerk").
		Attach(sketch.Refund(api.URL+"/echo"), "ai_tool", "Clerk")), `"maxRetries":0`, `"maxRetries":1`, 1)
	files := folder{"main.json": model}
	server := deployed(t, files, "["+sketch.ClerkCredential+"]")
	id := server.Send(http.MethodPost, "/webhook/in", `{}`).Header.Get(client.ExecutionHeader)
	testbed.Eventually(t, "the dead letter", func() bool { return len(server.List("dead-letters")) == 1 })

	written := belay(t, t.TempDir(), 0, "test", "--from", id, "--url", server.URL).lacks(sketch.ClerkKey).
		shows("Model:", "503", "call:", "Refund:", "amount: 40", "tokens: 15", "unknown tool", "402", "Refund:", "method: POST", "quota_exhausted")
	files["main.test.yaml"] = written.text + "      calls: [Model, Model, Refund, Model, Model]\n"
	files.test(t, 0)
}

func TestAChainParsesWhatAThinkingClaudeSaysOnlyIfItIsJSON(t *testing.T) {
	t.Parallel()
	claude := sketch.AI("Model", "lmChatAnthropic", 1.3, `{"options":{"thinking":true}}`).With(uses("anthropicApi"))
	chain := sketch.AI("Chain", "chainLlm", 1.7, `{"promptType":"define","text":"Hi"}`)
	folder{"main.json": named("Main", hooked(chain).Attach(claude, "ai_languageModel", "Chain")), "main.test.yaml": `
credentials: {anthropicApi: {url: "http://127.0.0.1:9"}}
cases:
  - {name: data, answers: {Model: {say: {a: 1}}}, expect: {items: [{a: 1}]}}
  - {name: text, answers: {Model: {say: Hello}}, expect: {items: [{text: Hello}]}}
`}.test(t, 0)
}

func TestACaseAnswersForMCPAndADelegatedTool(t *testing.T) {
	t.Parallel()
	w := hooked(sketch.AI("Agent", "agent", 3.1, `{"promptType":"define","text":"Refund order A7."}`)).
		Attach(sketch.AI("Model", "lmChatOllama", 1, `{}`).With(uses("ollamaApi")), "ai_languageModel", "Agent").
		Attach(sketch.AI("Shop", "mcpClientTool", 1.2, `{"endpointUrl":"http://127.0.0.1:9/mcp"}`), "ai_tool", "Agent").
		Attach(sketch.New("Mail", "gmailTool", 2.1, `{"message":"={{ $fromAI('text') }}"}`), "ai_tool", "Agent")
	folder{"main.json": named("Main", w), "main.test.yaml": `
credentials: {ollamaApi: {baseUrl: "http://127.0.0.1:9"}}
cases:
  - name: both tools answer
    answers:
      Model: [{call: {Shop_refund: {order: A7}}}, {call: {Mail: {text: Hi}}}, {say: Done}]
      Shop: [{body: [refund]}, {body: refunded}]
      Mail: {body: {id: mail_1}}
    expect:
      calls: [Shop, Model, Shop, {text: {contains: refunded}}, Mail, {text: {contains: mail_1}}]
      items: [{output: Done}]
  - name: the refund gets no answer
    answers: {Model: {call: {Shop_refund: {}}}, Shop: [{body: [refund]}, timeout]}
    expect: {outcome: error, inDoubt: [Shop]}
`}.test(t, 0)
}
