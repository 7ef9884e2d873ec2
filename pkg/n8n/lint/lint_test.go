package lint_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n/lint"
)

// findings gives the workflows the ids w0, w1 and so on, and returns "rule at node" for each finding.
func findings(t *testing.T, options lint.Options, sketches ...*sketch.Workflow) string {
	t.Helper()
	var workflows []*workflow.Workflow
	for i, s := range sketches {
		read, err := workflow.ReadAll([]byte(s.JSON()))
		if err != nil {
			t.Fatal(err)
		}
		read[0].ID = fmt.Sprint("w", i)
		workflows = append(workflows, read[0])
	}
	var found []string
	for _, f := range lint.Check(workflows, options) {
		if f.Problem == "" || f.Fix == "" || f.WorkflowID != workflows[f.Index].ID {
			t.Errorf("incomplete finding %+v", f)
		}
		found = append(found, string(f.Rule)+" at "+f.Node)
	}
	return strings.Join(found, ", ")
}

func byHand(nodes ...sketch.Node) *sketch.Workflow {
	return sketch.Series(sketch.New("Go", "manualTrigger", 1, `{}`)).Branch("Go", 0, nodes...)
}

func hooked(nodes ...sketch.Node) *sketch.Workflow {
	return sketch.Series(sketch.Webhook("p", "onReceived")).Branch("In", 0, nodes...).HandledBy("elsewhere")
}

func app(kind, parameters string) sketch.Node {
	return sketch.New("App", kind, 2, parameters).With(`{"credentials":{"someApi":{"id":"1"}}}`)
}

func condition(on string) sketch.Node {
	return sketch.New("If", "if", 2.2, `{"conditions":{"conditions":[{"leftValue":"={{ `+on+` }}"}]}}`)
}

func TestEachRuleTripsAndPasses(t *testing.T) {
	const api = "http://api.test/"
	get, post := sketch.Request("Call", "GET", api), sketch.Request("Call", "POST", api)
	keyed := sketch.New("Call", "httpRequest", 4.2, `{"method":"POST","headerParameters":{"parameters":[{"name":"Idempotency-Key","value":"={{ $json.id }}"}]}}`)
	usesBody := sketch.Request("Call", "POST", api+"{{ $json.body.id }}")
	continues := post.With(`{"onError":"continueRegularOutput"}`)
	set := func(value string) sketch.Node {
		return sketch.New("Set", "set", 3.4, `{"assignments":{"assignments":[{"name":"a","value":"`+value+`"}]}}`)
	}
	timed := func(w *sketch.Workflow) *sketch.Workflow { return w.Setting("executionTimeout", item.Number(60)) }
	circle := func(through sketch.Node) *sketch.Workflow {
		return byHand(post.ErrorOutput()).Branch("Call", 1, through).Wire(through.Name(), 0, "Call", 0)
	}
	schedule, slack := sketch.New("Daily", "scheduleTrigger", 1, `{}`), app("slack", `{}`)
	type workflows = []*sketch.Workflow

	for want, c := range map[string]struct{ trips, passes workflows }{
		"no-retry at Call": {
			workflows{byHand(get), byHand(sketch.Request("Call", "PUT", api))},
			workflows{
				byHand(get.Retrying(3, 1000)), byHand(post), byHand(get.With(`{"disabled":true}`)),
				byHand(sketch.New("Call", "httpRequest", 4.2, `{"options":{"retry":{"maxRetries":2}}}`)),
				byHand(get.With(`{"notes":"Costs money. belay:allow no-retry"}`)),
				byHand(get).Branch("", 0, sketch.New("Note", "stickyNote", 1, `{"content":"belay:allow no-retry"}`)),
			},
		},
		"no-retry at App": {
			workflows{byHand(app("hubspot", `{"operation":"getAll"}`)), byHand(app("mySql", `{"operation":"executeQuery","query":"SELECT 1"}`))},
			workflows{byHand(app("hubspot", `{}`)), byHand(app("mySql", `{"operation":"executeQuery","query":"DELETE FROM t"}`))},
		},
		"retried-write at Call": {
			workflows{byHand(post.Retrying(3, 0)), byHand(post.Retrying(3, 0).With(`{"notes":"belay:allow no-retry"}`))},
			workflows{byHand(keyed.Retrying(3, 0)), sketch.Series(sketch.ErrorTrigger(), post.Retrying(3, 0))},
		},
		"retried-write at App": {
			workflows{byHand(slack.Retrying(3, 0)), byHand(app("postgres", `{}`).Retrying(3, 0))},
			workflows{byHand(app("pagerDuty", `{"operation":"create"}`).Retrying(3, 0)), byHand(app("postgres", `{"operation":"upsert"}`).Retrying(3, 0))},
		},
		"no-error-workflow at Daily": {
			workflows{sketch.Series(schedule), sketch.Series(schedule).HandledBy("w0")},
			workflows{sketch.Series(schedule).HandledBy("elsewhere"), sketch.Series(schedule).Branch("", 0, sketch.ErrorTrigger(), slack), sketch.Series(sketch.Called())},
		},
		"silent-error-workflow at Error Trigger": {
			workflows{
				sketch.Series(sketch.ErrorTrigger(), set("x")), sketch.Series(sketch.ErrorTrigger(), app("postgres", `{}`)),
				sketch.Series(sketch.ErrorTrigger(), slack.With(`{"disabled":true}`)), sketch.Series(sketch.ErrorTrigger()).Branch("", 0, slack),
			},
			workflows{sketch.Series(sketch.ErrorTrigger(), set("x"), slack), sketch.Series(sketch.ErrorTrigger(), app("opsgenie", `{}`))},
		},
		"fragile-batch at Call": {
			workflows{byHand(sketch.Rows(), set("x"), post), byHand(sketch.Code("Code", "return rows.map(json => ({json}))"), post)},
			workflows{
				byHand(sketch.Rows(), post.ErrorOutput()).Branch("Call", 1, slack),
				byHand(sketch.Rows(), sketch.New("All", "aggregate", 1, `{}`), post), byHand(sketch.Rows(), post.With(`{"executeOnce":true}`)),
			},
		},
		"unconnected-error-output at Call": {
			workflows{byHand(post.ErrorOutput(), set("x"))},
			workflows{byHand(post.ErrorOutput()).Branch("Call", 1, set("x"))},
		},
		"unconnected-error-output at If": {
			workflows{byHand(condition("1").ErrorOutput()).Branch("If", 1, set("x"))},
			workflows{byHand(condition("1").ErrorOutput()).Branch("If", 2, set("x"))},
		},
		"unchecked-continue at Call": {
			workflows{byHand(continues, set("no error here")), byHand(continues, sketch.Code("Code", "console.error('x'); return []"))},
			workflows{byHand(continues, sketch.NoOp("On"), condition("$json.error")), byHand(continues, sketch.Code("Code", "const { error } = $json"))},
		},
		"unvalidated-input at Call": {
			workflows{hooked(usesBody), hooked(set("={{ $json.body.id }}"), post)},
			workflows{hooked(condition("$json.body.id"), usesBody), hooked(post), hooked(sketch.Code("Code", "if (!$json.body.id) throw new Error('no id')"), usesBody)},
		},
		"short-timeout at Long": {
			workflows{timed(byHand(sketch.Wait("Short", 20), sketch.Wait("Long", 45))), timed(byHand(sketch.Request("Long", "GET", api).Retrying(4, 30000)))},
			workflows{byHand(sketch.Wait("Long", 600)), timed(byHand(condition("1"), sketch.Wait("Long", 45)).Branch("If", 1, sketch.Wait("Short", 20)))},
		},
		"literal-braces at Set": {
			workflows{byHand(set("Order #{{ $json.id }}"))},
			workflows{
				byHand(set("=Order #{{ $json.id }}")), byHand(set("Dear {{name}}")), byHand(sketch.Code("Code", "// {{ $json.id }}")),
				byHand(app("postgres", `{"operation":"executeQuery","query":"DELETE FROM t WHERE id = {{ $json.id }}"}`)),
			},
		},
		"error-circle at Call": {
			workflows{circle(sketch.Wait("Pause", 1)), circle(condition("$json.error.status === 429"))},
			workflows{circle(condition("$runIndex < 3")), circle(sketch.New("Loop", "splitInBatches", 3, `{}`))},
		},
	} {
		t.Run(want, func(t *testing.T) {
			for _, w := range c.trips {
				if got := findings(t, lint.Options{}, w); got != want {
					t.Errorf("got %q for %s", got, w.JSON())
				}
			}
			for _, w := range c.passes {
				if got := findings(t, lint.Options{}, w); got != "" {
					t.Errorf("got %q for the good workflow %s", got, w.JSON())
				}
			}
		})
	}
}

func TestTheInstanceCounts(t *testing.T) {
	handler := sketch.Series(sketch.ErrorTrigger(), sketch.Call("Tell", "w1", "once"))
	for _, c := range []struct{ got, want string }{
		{findings(t, lint.Options{Complete: true}, hooked()), "no-error-workflow at In"},
		{findings(t, lint.Options{DefaultErrorWorkflow: "w9"}, hooked().HandledBy("")), ""},
		{findings(t, lint.Options{Timeout: time.Second}, byHand(sketch.Wait("Long", 2))), "short-timeout at Long"},
		{findings(t, lint.Options{}, handler, sketch.Series(sketch.Called(), app("slack", `{}`))), ""},
		{findings(t, lint.Options{}, handler, sketch.Series(sketch.Called(), sketch.Call("Again", "w1", "once"))), "silent-error-workflow at Error Trigger"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestAgentsAndTheirSubNodes(t *testing.T) {
	model := sketch.AI("Model", "lmChatOpenAi", 1.2, `{}`).With(`{"credentials":{"openAiApi":{"id":"1"}}}`)
	asking := func(model sketch.Node, before ...sketch.Node) *sketch.Workflow {
		return byHand(append(before, sketch.AI("Agent", "agent", 3.1, `{}`))...).Attach(model, "ai_languageModel", "Agent")
	}
	using := func(tool sketch.Node) *sketch.Workflow { return asking(model).Attach(tool, "ai_tool", "Agent") }
	post := sketch.New("Tool", "httpRequestTool", 4.2, `{"method":"POST"}`)
	for name, c := range map[string]struct {
		w    *sketch.Workflow
		want string
	}{
		"a model with one try":      {asking(model), "no-retry at Agent"},
		"a model with several":      {asking(model.Retrying(3, 1000)), ""},
		"many items":                {asking(model.Retrying(3, 1000), sketch.Rows()), "fragile-batch at Agent"},
		"a tool that reads":         {using(sketch.New("Tool", "httpRequestTool", 4.2, `{}`)), ""},
		"a tool's retried write":    {using(post.Retrying(3, 1000)), "retried-write at Tool"},
		"an app tool's":             {using(sketch.New("Tool", "gmailTool", 2.1, `{}`).Retrying(3, 1000)), "retried-write at Tool"},
		"On Error, which is unused": {using(post.ErrorOutput()), ""},
		"braces in a tool's SQL":    {using(sketch.New("Tool", "postgresTool", 2.6, `{"operation":"executeQuery","query":"select {{ $json.n }}"}`)), ""},
	} {
		if got := findings(t, lint.Options{}, c.w); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
