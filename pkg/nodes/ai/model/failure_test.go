package model_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/ai/model/dialect"
)

type mishap struct {
	kind   string
	status int
	body   string
	code   fault.Code
	// retried says whether the node's own tries go on, and after how long at least.
	retried bool
	after   time.Duration
}

func mishaps() []mishap {
	const (
		router, responses = "lmChatOpenRouter", "lmChatOpenAi"
		claude, gemini    = "lmChatAnthropic", "lmChatGoogleGemini"
		quota, long       = fault.QuotaExhausted, fault.ContextTooLong
		refused, useless  = fault.ModelRefused, fault.UnusableAnswer
	)
	geminiQuota := func(id string) string {
		return `{"error":{"code":429,"message":"You exceeded your current quota","details":[{"violations":[{"quotaId":"` + id + `"}]},{"retryDelay":"36s"}]}}`
	}
	return []mishap{
		{router, 503, `busy`, "http_503", true, 0},
		{router, 524, `<html>`, "http_524", true, 0},
		{router, 498, `{"error":{"code":"capacity_exceeded"}}`, "http_498", true, 0},
		{router, 401, `{"error":{"code":"invalid_api_key"}}`, "http_401", false, 0},
		{router, 429, `{"error":{"message":"Rate limit reached. Please try again in 1m2.5s. Visit us."}}`, "http_429", true, 62500 * time.Millisecond},
		{router, 429, `{"error":{"message":"Please retry after 6 seconds."}}`, "http_429", true, 6 * time.Second},
		{router, 429, `{"error":{"type":"insufficient_quota"}}`, quota, false, 0},
		{router, 429, `{"error":{"code":"project_spend_limit_exceeded"}}`, quota, false, 0},
		{router, 402, `{"error":{"message":"Insufficient Balance"}}`, quota, false, 0},
		{router, 403, `{"error":"Your team has either used all available credits or reached its monthly spending limit."}`, quota, false, 0},
		{router, 429, `{"error":{"message":"Request too large for gpt-4o on tokens per min"}}`, long, false, 0},
		{router, 400, `{"error":{"code":"context_length_exceeded"}}`, long, false, 0},
		{router, 400, `{"object":"error","message":"Prompt contains 9 tokens, too large for model"}`, long, false, 0},
		{router, 400, `{"error":{"message":"Provider returned error","metadata":{"raw":"prompt is too long"}}}`, long, false, 0},
		{router, 400, `{"error":{"code":"content_filter"}}`, refused, false, 0},
		{router, 400, `{"error":{"code":"tool_use_failed","failed_generation":"insufficient_quota"}}`, useless, true, 0},
		{router, 200, `{"error":{"code":429,"message":"Slow down"}}`, "http_429", true, 0},
		{router, 200, `{"error":{"code":402}}`, quota, false, 0},
		{router, 200, `{"choices":[{"finish_reason":"error","error":{"code":502},"message":{"content":"Half"}}]}`, "http_502", true, 0},
		{router, 200, `{"choices":[{"finish_reason":"insufficient_system_resource","message":{"content":"Half"}}]}`, "http_503", true, 0},
		{router, 200, `{"choices":[{"finish_reason":"content_filter","message":{"content":"Half"}}]}`, refused, false, 0},
		{router, 200, `{"choices":[{"message":{"refusal":"No."}}]}`, refused, false, 0},
		{router, 200, `{"choices":[{"message":{"content":" "}}]}`, useless, true, 0},
		{router, 200, `{"choices":[]}`, useless, true, 0},
		{router, 200, `{"choices":[{"finish_reason":"length","message":{"tool_calls":[{"function":{"name":"A","arguments":"{"}}]}}]}`, useless, true, 0},
		{router, 200, `{"say":"Only a test may script a model."}`, "EPROTO", true, 0},
		{router, 200, `<html>Sign in</html>`, "EPROTO", true, 0},
		{responses, 200, `{"status":"failed","error":{"code":"server_error"},"output":[]}`, "http_502", true, 0},
		{responses, 200, `{"status":"failed","error":{"code":"invalid_prompt"},"output":[]}`, "http_400", false, 0},
		{responses, 200, `{"status":"incomplete","output":[{"type":"reasoning"}]}`, useless, true, 0},
		{responses, 200, `{"output":[{"type":"message","content":[{"type":"refusal","refusal":"No."}]}]}`, refused, false, 0},
		{claude, 529, `{"type":"error","error":{"type":"overloaded_error"}}`, "http_529", true, 0},
		{claude, 400, `{"error":{"message":"Your credit balance is too low"}}`, quota, false, 0},
		{claude, 429, `{"error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`, quota, false, 0},
		{claude, 413, `{"error":{"type":"request_too_large"}}`, long, false, 0},
		{claude, 200, `{"stop_reason":"refusal","content":[{"type":"text","text":"Half"}]}`, refused, false, 0},
		{claude, 200, `{"stop_reason":"end_turn","content":[]}`, useless, true, 0},
		{gemini, 429, geminiQuota("GenerateRequestsPerMinutePerProjectPerModel"), "http_429", true, 36 * time.Second},
		{gemini, 429, "[" + geminiQuota("GenerateRequestsPerDayPerProjectPerModel") + "]", quota, false, 0},
		{gemini, 400, `{"error":{"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}`, long, false, 0},
		{gemini, 200, `{"promptFeedback":{"blockReason":"SAFETY"}}`, refused, false, 0},
		{gemini, 200, `{"candidates":[{"finishReason":"RECITATION","content":{"parts":[{"text":"Half"}]}}]}`, refused, false, 0},
		{gemini, 200, `{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`, useless, true, 0},
		{"lmChatOllama", 404, `{"error":"model not found"}`, "http_404", false, 0},
		{"lmChatOllama", 200, `{"done":false,"message":{"content":"Half"}}`, useless, true, 0},
	}
}

func TestFailuresAreToldApart(t *testing.T) {
	for _, test := range mishaps() {
		version := 1.0
		if test.kind == "lmChatOpenAi" {
			version = 1.3
		}
		b := newBench(t, test.kind, version, `{}`, answering(test.status, test.body))
		_, err := b.ask(question())
		if b.only(); err == nil {
			t.Errorf("%s passed for an answer", test.body)
			continue
		}
		failure := fault.From(err)
		delay, retried := b.program.Retry.Delay(1, 0, failure, time.Hour)
		if failure.Code != test.code || retried != test.retried || test.after > 0 && delay != test.after {
			t.Errorf("%s gave %s, retried %t after %s; want %+v", test.body, failure.Code, retried, delay, test)
		}
	}
}

func TestAHeaderNamesTheDelay(t *testing.T) {
	for _, test := range []struct {
		status      int
		name, value string
	}{{429, "Retry-After", "7"}, {429, "Retry-After-Ms", "7000"}, {503, "X-Ms-Retry-After-Ms", "7000"}, {402, "Retry-After", "7"}} {
		b := newBench(t, "lmChatOpenRouter", 1, `{}`, func(w http.ResponseWriter, _ request) {
			w.Header().Set(test.name, test.value)
			w.WriteHeader(test.status)
		})
		_, err := b.ask(question())
		if delay, retried := b.program.Retry.Delay(1, 0, fault.From(err), time.Hour); !retried || delay != 7*time.Second {
			t.Errorf("%+v gave %t after %s", test, retried, delay)
		}
	}
}

func TestMaxRetriesSetsTheTries(t *testing.T) {
	for parameters, tries := range map[string]int{`{}`: 3, `{"options":{"maxRetries":0}}`: 1, `{"options":{"maxRetries":-4}}`: 1, `{"options":{"maxRetries":5}}`: 6} {
		if _, program, err := build(t, "lmChatMistralCloud", 1, parameters); err != nil || program.Retry.Tries != tries {
			t.Errorf("%s gave %d tries and %v", parameters, program.Retry.Tries, err)
		}
	}
}

func TestASilentModelTimesOut(t *testing.T) {
	released := make(chan struct{})
	b := newBench(t, "lmChatDeepSeek", 1, `{"options":{"timeout":20}}`, func(http.ResponseWriter, request) { <-released })
	defer close(released)
	if _, err := b.ask(question()); err == nil || fault.From(err).Code != "ETIMEDOUT" {
		t.Errorf("got %v", err)
	}
}

func TestACutAnswerIsMarkedAndAnEmptyOneIsPaidFor(t *testing.T) {
	answer := func(text string) *bench {
		return newBench(t, "lmChatGroq", 1, `{}`, answering(200, `{"choices":[{"finish_reason":"length","message":{"content":"`+text+`"}}],"usage":{"completion_tokens":9}}`))
	}
	if reply, err := answer("Half").ask(question()); err != nil || !reply.Cut {
		t.Errorf("got %+v and %v", reply, err)
	}
	b := answer("")
	if _, err := b.ask(question()); err == nil || b.turn.OutputTokens != 9 {
		t.Errorf("got %+v and %v", b.turn, err)
	}
}

// FuzzAnswers holds that any answer is either a failure, or a reply that can be recorded and sent back.
func FuzzAnswers(f *testing.F) {
	for _, p := range []provider{completions("", "", `,"reasoning_content":"Hm."`), responses(), anthropic(), gemini(), ollama()} {
		f.Add(p.calls)
		f.Add(p.final)
	}
	for _, test := range mishaps() {
		f.Add(test.body)
	}
	f.Fuzz(func(t *testing.T, text string) {
		answer, _ := item.Parse(text)
		if failure := dialect.Failure(http.StatusTooManyRequests, answer); failure.RetryAfter < 0 {
			t.Errorf("the delay is %s", failure.RetryAfter)
		}
		for _, d := range []dialect.Dialect{dialect.Completions{}, dialect.Responses{}, dialect.Anthropic{}, dialect.Gemini{}, dialect.Ollama{}} {
			checkAnswer(t, dialect.Turn{Dialect: d, Author: "fuzz", Prompt: question()}, answer)
		}
	})
}

func checkAnswer(t *testing.T, turn dialect.Turn, answer item.Value) {
	reply, err := turn.Reply(answer)
	if reply.InputTokens < 0 || reply.OutputTokens < 0 {
		t.Errorf("%T counts %+v", turn.Dialect, reply)
	}
	if err != nil {
		return
	}
	if reply, err = chat.DecodeReply(reply.Encode()); err != nil || reply.Text == "" && reply.Calls == nil {
		t.Fatalf("%T recorded %+v, %v", turn.Dialect, reply, err)
	}
	turn.Prompt.Messages = append(turn.Prompt.Messages, reply.Message)
	for _, call := range reply.Calls {
		turn.Prompt.Messages = append(turn.Prompt.Messages, chat.Message{From: chat.ToolResult, CallID: call.ID, Tool: call.Name})
	}
	if body, err := turn.Body(item.NewObject(0)); err != nil || !json.Valid(body) {
		t.Errorf("%T would send %s, %v", turn.Dialect, body, err)
	}
}
