package model_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func TestOptionsBecomeTheFieldsOfTheRequest(t *testing.T) {
	const sampling = `"frequencyPenalty":0.1,"maxTokens":50,"presencePenalty":0.2,"temperature":0.3,"topP":0.4`
	for _, test := range []struct {
		kind             string
		version          float64
		parameters, want string
	}{
		{"lmChatOpenAi", 1, `{"options":{"maxTokens":-1,"responseFormat":"text"}}`, `{"model":"gpt-5-mini"}`},
		{"lmChatOpenAi", 1.2, `{"model":{"value":"={{ 'gpt-' + '4o' }}"},"options":{` + sampling + `,"responseFormat":"json_object","reasoningEffort":"low","extraBody":"{\"seed\":1,\"temperature\":1}"}}`,
			`{"model":"gpt-4o","temperature":1,"top_p":0.4,"max_tokens":50,"frequency_penalty":0.1,"presence_penalty":0.2,"response_format":{"type":"json_object"},"seed":1}`},
		{"lmChatOpenAi", 1.3, `{"responsesApiEnabled":false,"options":{"maxTokens":50,"reasoningEffort":"low"}}`, `{"model":"gpt-5-mini","max_completion_tokens":50,"reasoning_effort":"low"}`},
		{"lmChatOpenAi", 1.2, `{"model":"gpt-5-codex","options":{"maxTokens":50,"responseFormat":"json_object"}}`,
			`{"model":"gpt-5-codex","max_output_tokens":50,"text":{"format":{"type":"json_object"}}}`},
		{"lmChatOpenAi", 1.3, `{"builtInTools":{"webSearch":{"allowedDomains":"a.example, b.example","country":"DE"},"fileSearch":{"vectorStoreIds":"[\"v\"]","filters":"{}","maxResults":2},"codeInterpreter":false},
			"options":{` + sampling + `,"reasoningEffort":"low","serviceTier":"flex","metadata":"{\"a\":\"b\"}","conversationId":"","textFormat":{"textOptions":{"type":"json_schema","schema":"{\"type\":\"object\"}"}}}}`,
			`{"model":"gpt-5-mini","temperature":0.3,"top_p":0.4,"max_output_tokens":50,"service_tier":"flex","metadata":{"a":"b"},` +
				`"text":{"verbosity":"medium","format":{"type":"json_schema","name":"my_schema","schema":{"type":"object"}}},"tools":[` +
				`{"type":"web_search","search_context_size":"medium","filters":{"allowed_domains":["a.example","b.example"]},"user_location":{"country":"DE","type":"approximate"}},` +
				`{"type":"file_search","vector_store_ids":["v"],"max_num_results":2}],"reasoning":{"effort":"low"}}`},
		{"lmChatAzureOpenAi", 1, `{"model":"gpt-5","options":{"maxTokens":9}}`, `{"model":"gpt-5","max_completion_tokens":9}`},
		{"lmChatOpenRouter", 1, `{"options":{"providerRouting":{"order":"a, b","allowFallbacks":false,"sort":""}}}`,
			`{"model":"openai/gpt-4.1-mini","provider":{"order":["a","b"],"allow_fallbacks":false}}`},
		{"lmChatGroq", 1, `{"options":{"maxTokensToSample":9}}`, `{"model":"llama3-8b-8192","max_completion_tokens":9}`},
		{"lmChatMistralCloud", 1, `{"options":{"safeMode":true,"randomSeed":0}}`, `{"model":"mistral-small","safe_prompt":true,"random_seed":0}`},
		{"lmChatXAiGrok", 1, `{"options":{"priority":true,"reasoning":"low"}}`, `{"model":"grok-2-vision-1212","reasoning_effort":"low","service_tier":"priority"}`},
		{"lmChatOllama", 1, `{"options":{"format":"json","think":false,"numCtx":8192,"temperature":0}}`,
			`{"model":"llama3.2","format":"json","think":false,"options":{"temperature":0,"num_ctx":8192},"stream":false}`},
		{"lmChatAnthropic", 1.1, `{"options":{"topP":0.5,"topK":-1}}`, `{"model":"claude-3-5-sonnet-20240620","top_p":0.5,"max_tokens":8192}`},
		{"lmChatAnthropic", 1.3, `{"options":{"promptCaching":"1h"}}`, `{"model":"claude-sonnet-4-5-20250929","cache_control":{"ttl":"1h","type":"ephemeral"},"max_tokens":16384}`},
		{"lmChatAnthropic", 1.4, `{"options":{"thinking":true,"thinkingBudget":5000,"temperature":0.3}}`,
			`{"model":"claude-sonnet-4-6","thinking":{"type":"enabled","budget_tokens":5000},"max_tokens":9096}`},
		{"lmChatAnthropic", 1.5, `{"options":{"thinkingMode":"adaptive"}}`,
			`{"model":"claude-sonnet-4-6","thinking":{"type":"adaptive"},"output_config":{"effort":"medium"},"max_tokens":4096}`},
		{"lmChatAnthropic", 1.6, `{"options":{"temperature":0.3}}`, `{"model":"claude-sonnet-5","max_tokens":4096}`},
		{"lmChatGoogleGemini", 1, `{"options":{"maxOutputTokens":50,"topK":3,"safetySettings":{"values":[{"category":"HARM_CATEGORY_HARASSMENT"}]}}}`,
			`{"generationConfig":{"maxOutputTokens":50,"topK":3},"safetySettings":[{"category":"HARM_CATEGORY_HARASSMENT","threshold":"HARM_BLOCK_THRESHOLD_UNSPECIFIED"}]}`},
	} {
		b := newBench(t, test.kind, test.version, test.parameters, answering(200, inAnyDialect))
		if _, err := b.ask(question()); err != nil {
			t.Errorf("%s %s: %v", test.kind, test.parameters, err)
			continue
		}
		settings := item.AsObject(b.only().body)
		for _, conversation := range []string{"messages", "input", "contents"} {
			settings.Delete(conversation)
		}
		if got := item.JSON(settings); got != test.want {
			t.Errorf("%s %s sent\n%s; want\n%s", test.kind, test.parameters, got, test.want)
		}
	}
}

func TestWhatMayChangeSomethingOutsideIsRefusedByName(t *testing.T) {
	for _, test := range []struct {
		kind             string
		version          float64
		parameters, want string
	}{
		{"lmChatOpenAi", 1.3, `{"options":{"conversationId":"={{ $json.id }}"}}`, "options.conversationId"},
		{"lmChatOpenAi", 1.3, `{"options":{"promptConfig":{"promptOptions":{"promptId":"p"}}}}`, "promptId"},
		{"lmChatOpenAi", 1.3, `{"builtInTools":{"codeInterpreter":true}}`, "codeInterpreter"},
		{"lmChatOpenAi", 1.3, `{"options":"={{ $json.options }}"}`, "all of options"},
		{"lmChatOpenAi", 1.2, `{"options":{"extraBody":"{\"tools\":[{\"type\":\"mcp\"}]}"}}`, `"tools" in options.extraBody`},
		{"lmChatDeepSeek", 1, `{"options":{"maxRetries":"={{ 3 }}"}}`, "options.maxRetries"},
		{"lmChatAzureOpenAi", 1, `{"authentication":"azureEntraCognitiveServicesOAuth2Api"}`, "authentication"},
		{"openAi", 2.1, `{"options":{"backgroundMode":{"values":{"enabled":true}}}}`, "backgroundMode"},
		{"openAi", 2.1, `{"resource":"image"}`, `resource "image"`},
		{"openAi", 1.8, `{"operation":"classify"}`, `operation "classify"`},
	} {
		_, _, err := build(t, test.kind, test.version, test.parameters)
		if _, refused := errors.AsType[*node.UnsupportedError](err); !refused || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s gave %v; want a refusal of %s", test.parameters, err, test.want)
		}
	}
}

func TestABadParameterSendsNothing(t *testing.T) {
	for parameters, want := range map[string]string{
		`{"model":{"value":""}}`:                                  "names no model",
		`{"options":{"temperature":"warm"}}`:                      "must be a number",
		`{"options":{"extraBody":"[1]"}}`:                         "must be a JSON object",
		`{"options":{"extraBody":"={{ {conversation: 'c1'} }}"}}`: `"conversation" in options.extraBody`,
	} {
		b := newBench(t, "lmChatOpenAi", 1.3, parameters, answering(200, inAnyDialect))
		if _, err := b.ask(question()); err == nil || !strings.Contains(err.Error(), want) || len(b.received()) > 0 {
			t.Errorf("%s gave %v after %d requests; want %s", parameters, err, len(b.received()), want)
		}
	}
}

func TestAllowedDomainsBindAnAddressThatTheWorkflowChooses(t *testing.T) {
	const chosen = `{"options":{"baseURL":"URL/chosen"}}`
	for _, test := range []struct{ parameters, fields, path string }{
		{chosen, `{"allowedHttpRequestDomains":"domains","allowedDomains":"127.0.0.1"}`, "/chosen/chat/completions"},
		{chosen, `{"allowedHttpRequestDomains":"domains","allowedDomains":"a.example"}`, ""},
		{chosen, `{"allowedHttpRequestDomains":"none"}`, ""},
		{`{}`, `{"allowedHttpRequestDomains":"none"}`, "/chat/completions"},
	} {
		b := newBench(t, "lmChatOpenAi", 1, test.parameters, answering(200, inAnyDialect))
		b.fields = test.fields
		_, err := b.ask(question())
		if test.path == "" && (err == nil || len(b.received()) > 0) || test.path != "" && b.only().path != test.path {
			t.Errorf("%+v gave %v and %v", test, err, b.received())
		}
	}
}

func TestALaterVersionIgnoresAnAddressThatIsLeftInItsOptions(t *testing.T) {
	b := newBench(t, "lmChatOpenAi", 1.2, `{"options":{"baseURL":"URL/left"}}`, answering(200, inAnyDialect))
	if _, err := b.ask(question()); err != nil || b.only().path != "/chat/completions" {
		t.Errorf("got %v and %v", err, b.received())
	}
}

func TestCredentialsSetTheirHeadersAndPaths(t *testing.T) {
	for _, test := range []struct{ kind, fields, path, header, value string }{
		{"lmChatAnthropic", `{"header":true,"headerName":"x-team","headerValue":"blue"}`, "/v1/messages", "X-Team", "blue"},
		{"lmChatAnthropic", `{}`, "/v1/messages", "Anthropic-Version", "2023-06-01"},
		{"lmChatOpenAi", `{"header":false,"headerName":"x-team","headerValue":"blue"}`, "/chat/completions", "X-Team", ""},
		{"lmChatAzureOpenAi", `{"endpointType":"foundry"}`, "/chat/completions", "Authorization", "Bearer " + madeUpKey},
		{"openAi", `{"organizationId":"org-1"}`, "/chat/completions", "OpenAI-Organization", "org-1"},
	} {
		b := newBench(t, test.kind, 1, `{"model":"m","modelId":"m","messages":{"values":[{"content":"Hi"}]}}`, answering(200, inAnyDialect))
		b.fields = test.fields
		_, err := b.run(item.Empty(), question())
		if got := b.only(); err != nil || got.path != test.path || got.header.Get(test.header) != test.value {
			t.Errorf("%+v gave %v and %v", test, err, got)
		}
	}
}
