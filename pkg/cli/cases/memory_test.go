package cases_test

import (
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
)

func TestEachCaseHasASimpleMemoryOfItsOwn(t *testing.T) {
	t.Parallel()
	agent := sketch.AI("Agent", "agent", 2.2, `{"promptType":"define","text":"={{ $json.say }}"}`)
	model := sketch.AI("Model", "lmChatOpenAi", 1.2, `{"model":{"value":"stand-in"}}`).With(uses("openAiApi"))
	memory := sketch.AI("Memory", "memoryBufferWindow", 1.3, `{"sessionIdType":"customKey","sessionKey":"k"}`)
	const expect = `
    expect:
      calls:
        - {node: Model, body: {messages: [{content: one}]}}
        - {node: Model, body: {messages: [{content: one}, {content: heard}, {content: two}]}}`
	folder{
		"main.json": named("Main", hooked(sketch.Rows(), agent).Attach(model, "ai_languageModel", "Agent").Attach(memory, "ai_memory", "Agent")),
		"main.test.yaml": `
credentials: {openAiApi: {url: "http://127.0.0.1/v1"}}
input: {body: {rows: [{say: one}, {say: two}]}}
answers: {Model: {body: {choices: [{message: {role: assistant, content: heard}}]}}}
cases:
  - name: first` + expect + `
  - name: second` + expect,
	}.test(t, 0)
}
