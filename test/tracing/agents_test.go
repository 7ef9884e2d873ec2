package tracing

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/otlpsink"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
)

const refundsWait = `{"source":"rules: [{name: refunds, match: {node: Refund}, approval: true}]"}`

// callAgent deploys a workflow, and calls it in the caller's trace.
func (r rig) callAgent(w *sketch.Workflow, body string) {
	r.API(http.MethodPost, "credentials", sketch.ClerkCredential)
	r.Deploy(w.JSON())
	r.Send(http.MethodPost, "/webhook/in", body, "traceparent", traceparent)
}

// underClerk waits for the execution's end, and draws what lies under the agent's node.
func (r rig) underClerk() string {
	testbed.Eventually(r.T, "the execution's span", func() bool { return len(r.named(callerTrace, "workflow Sketch")) == 1 })
	var tree strings.Builder
	draw(&tree, r.spansOf(callerTrace), r.named(callerTrace, "node Clerk")[0].ID(), "", "")
	return "\n" + tree.String()
}

func (r rig) firstApproval() (approval string, execution string) {
	testbed.Eventually(r.T, "a call to approve", func() bool { return len(r.List("approvals?limit=1")) == 1 })
	waiting := r.List("approvals?limit=1")[0]
	return waiting.Text("id"), waiting.Text("executionId")
}

func TestAnAgentsSpansAndMetricsFollowTheConventions(t *testing.T) {
	r, served := serve(t, nil)
	r.API(http.MethodPut, "policies", refundsWait)
	r.callAgent(sketch.Series(sketch.Webhook("in", "onReceived"), sketch.Clerk(`{"systemMessage":"A private instruction"}`)).Delegating(r.api.URL), "{}")
	approval, _ := r.firstApproval()
	r.API(http.MethodPost, "approvals/"+approval+"/approve", "{}")

	if got, want := r.underClerk(), `
invoke_agent Clerk
  chat small
    attempt
      POST
  execute_tool Deputy
    invoke_agent Deputy
      chat small
        attempt
          POST
      execute_tool Refund
        attempt
          POST
      chat small
        attempt
          POST
  chat small
    attempt
      POST
`; got != want {
		t.Errorf("the spans are%s\nand should be%s", got, want)
	}
	for name, attributes := range map[string][]string{
		"invoke_agent Clerk":  {"gen_ai.operation.name=invoke_agent", "gen_ai.agent.name=Clerk", "gen_ai.provider.name=openai", "gen_ai.usage.input_tokens=20"},
		"chat small":          {"gen_ai.operation.name=chat", "gen_ai.request.model=small", "gen_ai.usage.input_tokens=10", "gen_ai.usage.output_tokens=5"},
		"execute_tool Refund": {"gen_ai.operation.name=execute_tool", "gen_ai.tool.name=Refund", "belay.approval=approved"},
	} {
		for _, attribute := range attributes {
			key, want, _ := strings.Cut(attribute, "=")
			if got := r.named(callerTrace, name)[0].Attribute(key); got != want {
				t.Errorf("%s has %s=%s, want %s", name, key, got, want)
			}
		}
	}
	if all := fmt.Sprint(r.sink.Spans()); strings.Contains(all, "private instruction") || strings.Contains(all, "amount") {
		t.Error("a span holds a prompt or an argument")
	}

	series := r.scrape(served.Server.Listener.Addr().String())
	const turn = `gen_ai_operation_name="chat",gen_ai_provider_name="openai",gen_ai_request_model="small"`
	for name, want := range map[string]float64{
		`gen_ai_client_token_usage_sum{` + turn + `,gen_ai_token_type="input"}`:               40,
		`gen_ai_client_operation_duration_seconds_count{error_type="",` + turn + `}`:          4,
		`gen_ai_execute_tool_duration_seconds_count{error_type="",gen_ai_tool_name="Refund"}`: 1,
		`belay_policy_events_total{event="approval_asked",rule="refunds"}`:                    1,
	} {
		if series[name] != want {
			t.Errorf("%s is %v, want %v", name, series[name], want)
		}
	}
}

func TestACallThatAStopCutsShortStillHasItsSpan(t *testing.T) {
	r, _ := serve(t, nil)
	r.API(http.MethodPut, "policies", refundsWait)
	r.callAgent(sketch.Series(sketch.Webhook("in", "onReceived"), sketch.Clerk("{}")).Serving(r.api.URL, sketch.RefundScript), "{}")
	_, execution := r.firstApproval()
	r.API(http.MethodPost, "executions/"+execution+"/stop", "{}")
	if got, want := r.underClerk(), "\ninvoke_agent Clerk !canceled\n  chat small\n    attempt\n      POST\n  execute_tool Refund !canceled\n"; got != want {
		t.Errorf("the spans are%s\nand should be%s", got, want)
	}
}

func TestAnAgentsSpansAreBoundedAndNoneLacksItsParent(t *testing.T) {
	r, _ := serve(t, nil)
	script := "[" + strings.Repeat(`{"call":[["Refund",{"amount":1}]]},`, 9) + `{"say":"done"}]`
	r.callAgent(sketch.Series(sketch.Webhook("in", "onReceived"), sketch.Rows(), sketch.Clerk(`{"batching":{"batchSize":5}}`)).Serving(r.api.URL, script),
		`{"rows":[`+strings.Repeat("{},", 24)+`{}]}`)
	r.underClerk()
	spans := r.spansOf(callerTrace)
	if len(spans) < 900 || len(spans) > 1060 {
		t.Errorf("there are %d spans", len(spans))
	}
	for _, span := range spans {
		isParent := func(other otlpsink.Span) bool { return other.ID() == span.Parent() }
		if strings.Contains(span.Name, "_") || span.Name == "chat small" || span.Name == "attempt" {
			if !slices.ContainsFunc(spans, isParent) {
				t.Fatalf("%s lacks its parent", span.Name)
			}
		}
	}
}

func TestAnApprovedCallKeepsItsSpanOnAFleet(t *testing.T) {
	c := startCluster(t)
	c.API(http.MethodPut, "policies", refundsWait)
	c.callAgent(sketch.Series(sketch.Webhook("in", "onReceived"), sketch.Clerk("{}")).Serving(c.api.URL, sketch.RefundScript), "{}")
	approval, _ := c.firstApproval()
	c.API(http.MethodPost, "approvals/"+approval+"/approve", "{}")
	if got := c.underClerk(); !strings.Contains(got, "\n  execute_tool Refund\n    attempt\n      POST\n  chat small\n") {
		t.Errorf("the spans are%s", got)
	}
}
