package delegate_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

// govern deploys rules, each the inside of a YAML mapping, and returns the answer.
func govern(belay testbed.Served, rules ...string) string {
	source := "rules:\n"
	for i, rule := range rules {
		source += fmt.Sprintf("  - {name: rule-%d, %s}\n", i+1, rule)
	}
	return item.JSON(belay.API(http.MethodPut, "policies", item.JSON(item.NewObject(1).SetText("source", source))))
}

const teamCredential = `{"credentials":{"teamApi":{"id":"7","name":"Team"}}}`

var (
	notion  = sketch.New("App", "notion", 2, `{}`).With(teamCredential)
	graphQL = sketch.New("App", "graphql", 1, `{"endpoint":"=https://{{ $json.name }}.example/graphql"}`)
)

func TestAPauseHoldsADelegatedCall(t *testing.T) {
	withModel := over(app(`{}`)).Attach(sketch.New("Model", "model", 1, `{}`).With(teamCredential), "ai_languageModel", "App")
	for pause, w := range map[string]*sketch.Workflow{
		"host/api.notion.com": over(notion), "host/bob.example": over(graphQL), "credential/Team": over(notion), "type/notion": over(notion),
		"credential/teamApi": withModel,
	} {
		t.Run(pause, func(t *testing.T) {
			t.Parallel()
			n8n := newStandIn(t)
			belay := n8n.serve(t)
			id := belay.Deploy(w.JSON())
			belay.API(http.MethodPost, "pauses/"+pause, "")
			execution := "executions/" + belay.Send(http.MethodPost, "/webhook/in", rows).Header.Get("Belay-Execution-Id")
			testbed.Eventually(t, "the park", func() bool { return belay.API(http.MethodGet, execution, "").Text("status") == "waiting" })
			expect(t, "calls during the pause", n8n.sent(), "")
			belay.API(http.MethodDelete, "pauses/"+pause, "")
			expect(t, "the end", belay.Ended(id, 1)[0].Text("status")+" "+n8n.sent(), "success ann+bob+cy")
		})
	}
}

func TestARuleRetriesADelegatedCall(t *testing.T) {
	for match, want := range map[string]string{
		"host: api.notion.com": "success ann+bob+cy bob", "credential: Team": "success ann+bob+cy bob", "credential: Other": "error ann+bob+cy",
	} {
		t.Run(match, func(t *testing.T) {
			t.Parallel()
			n8n := newStandIn(t)
			n8n.onBob(func() ([]string, string) { return nil, "busy" })
			belay := n8n.serve(t)
			govern(belay, `match: {`+match+`}, retry: {tries: 2, delay: 1ms}`)
			expect(t, "the end", runOnce(belay, over(notion)).Text("status")+" "+n8n.sent(), want)
		})
	}
}

func TestABreakerGuardsACredential(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	n8n.run = func(item.Value) ([]string, string) { return nil, "down" }
	belay := n8n.serve(t)
	govern(belay, `match: {credential: Team}, breaker: {failures: 1, openFor: 1h}`)
	first := runOnce(belay, over(app(`{}`).With(teamCredential)))
	belay.Send(http.MethodPost, "/webhook/in", rows)
	second := belay.Ended(first.Text("workflowId"), 2)[1]
	expect(t, "codes", first.Text("code")+" "+second.Text("code"), "http_503 circuit_open")
	expect(t, "calls", n8n.sent(), "ann+bob+cy")
}

func TestARuleThatCountsCallsGetsThemApart(t *testing.T) {
	for _, setting := range []string{`rate: 100/s`, `concurrency: 1`, `idempotency: {key: "{{ $json.name }}"}`} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			n8n := newStandIn(t)
			belay := n8n.serve(t)
			govern(belay, `match: {type: notion}, `+setting)
			expect(t, "the end", runOnce(belay, over(notion)).Text("status")+" "+n8n.sent(), "success ann bob cy")
		})
	}
}

func TestARuleThatCannotApplyIsNamed(t *testing.T) {
	t.Parallel()
	belay := newStandIn(t).serve(t)
	belay.Deploy(over(app(`{}`).With(teamCredential)).Attach(sketch.New("Model", "model", 1, `{}`).With(teamCredential), "ai_languageModel", "App").JSON())
	for rule, want := range map[string]string{
		`match: {host: api.example}, retry: {tries: 2}`:        "does not show its host",
		`match: {node: Model}, rate: 1/s`:                      "as a part of the node that it serves",
		`match: {node: App}, idempotency: {header: X-Request}`: "cannot add its header",
		`match: {node: App}, rate: 1/s`:                        "one item at a time",
	} {
		if answer := govern(belay, rule); !strings.Contains(answer, want) {
			t.Errorf("%s: %s lacks %q", rule, answer, want)
		}
	}
	if answer := govern(belay, `match: {node: App}, retry: {tries: 2}`); strings.Contains(answer, "cannot") {
		t.Errorf("a rule that applies is named: %s", answer)
	}
}
