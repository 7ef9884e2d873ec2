package api_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/client"
)

func TestRulesForOrder(t *testing.T) {
	b := newBed(t)
	for _, setting := range []string{`executions: {key: '{{ a b }}'}`, `rate: 1/s, share: '{{ a b }}'`} {
		refusal := b.checked(http.MethodPut, "policies", `{"source":"rules:\n- {name: a, match: {workflow: A}, `+setting+`}"}`, http.StatusBadRequest)
		equal(t, refusal.Text("message"), strings.HasPrefix(refusal.Text("message"), "line 2: invalid syntax"), true)
	}
	b.Deploy(sketch.Series(sketch.Webhook("go", "onReceived"), sketch.Wait("Wait", 3600)).JSON())
	source := "rules:\n- {name: one, match: {workflow: Sketch}, executions: {}}\n- {name: alone, match: {workflow: Sketch}, overlap: skip}"
	notes := must(b.api.SavePolicies(t.Context(), client.PoliciesRequest{Source: &source})).Notes
	equal(t, "the rule for a schedule that is not there", len(notes) == 1 && strings.Contains(notes[0], `"alone"`), true)

	b.Send(post, "/webhook/go", "{}")
	second := b.Send(post, "/webhook/go", "{}").Header.Get(client.ExecutionHeader)
	equal(t, "what the second waits for", b.checked(http.MethodGet, "executions/"+second, "", http.StatusOK).Has("waitsFor"), true)
	equal(t, "its line", len(must(b.api.Policies(t.Context())).Rules[0].Executions.Lines), 1)
}

func TestPoliciesAndPauses(t *testing.T) {
	b := newBed(t)
	source := "rules:\n- {name: all, match: {host: 127.0.0.1}, rate: 10/m, concurrency: 2, breaker: {failures: 1, openFor: 1h}}"
	save := func(dryRun bool) string {
		return must(b.api.SavePolicies(t.Context(), client.PoliciesRequest{Source: &source, DryRun: dryRun})).Action
	}
	equal(t, "the actions", []string{save(true), save(false), save(false)}, []string{"created", "created", "unchanged"})
	b.checked(http.MethodPut, "policies", `{}`, http.StatusBadRequest)
	refusal := b.checked(http.MethodPut, "policies", `{"source":"rules:\n- name: a\n  match: {node: A}\n  deduplicate: '{{ a b }}'"}`, http.StatusBadRequest)
	equal(t, refusal.Text("message"), strings.HasPrefix(refusal.Text("message"), "line 4: invalid syntax"), true)

	id := b.Deploy(sketch.Series(sketch.Webhook("go", "lastNode"), sketch.Request("Call", http.MethodGet, b.upstream.URL+"/status/503")).JSON())
	b.Send(post, "/webhook/go", "{}")
	rule := must(b.api.Policies(t.Context())).Rules[0]
	equal(t, "the rate", *rule.Rate, client.RateState{Calls: 10, PerMs: 60_000, Used: 1})
	equal(t, "the breaker", rule.Hosts[0].Breaker, client.BreakerOpen)

	b.checked(post, "pauses/workflow/unknown", "", http.StatusNotFound)
	b.checked(post, "pauses/host/a%20b", "", http.StatusBadRequest)
	b.checked(post, "pauses/node/a", "", http.StatusBadRequest)
	equal(t, "the name", must(b.api.Pause(t.Context(), client.PauseWorkflow, id, "why")).Name, "Sketch")
	equal(t, "the pauses", len(must(b.api.Pauses(t.Context()))), 1)
	metrics := b.Send(http.MethodGet, "/metrics", "").Text
	for _, line := range []string{
		`belay_paused{kind="workflow",target="` + id + `"} 1`, `belay_policy_open_breakers{rule="all"} 1`,
		`belay_policy_rate_used_ratio{rule="all"} 0.1`, `belay_policy_events_total{event="breaker_opened",rule="all"} 1`,
	} {
		equal(t, line, strings.Contains(metrics, line), true)
	}
	b.checked(http.MethodDelete, "pauses/workflow/"+id+"?rate=fast", "", http.StatusBadRequest)
	equal(t, "the rate", must(b.api.Resume(t.Context(), client.PauseWorkflow, id, "")).Rate, "100/s")
	equal(t, "the pauses left", len(must(b.api.Pauses(t.Context()))), 0)

	source = ""
	equal(t, "removing the file", save(false), "updated")
	equal(t, "the rules left", len(must(b.api.Policies(t.Context())).Rules), 0)
	b.covers("/policies", "/pauses")
}
