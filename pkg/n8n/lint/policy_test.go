package lint_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n/lint"
)

func TestPoliciesAnswerFindingsAndCauseThem(t *testing.T) {
	get, post := sketch.Request("Call", "GET", "http://api.test/"), sketch.Request("Call", "POST", "http://api.test/")
	for _, c := range []struct {
		node       sketch.Node
		rule, want string
	}{
		{get, `match: {host: api.test}, retry: {tries: 3}`, ""},
		{get, `match: {host: other.test}, retry: {tries: 3}`, "no-retry"},
		{sketch.Request("Call", "GET", "{{ $json.url }}"), `match: {host: other.test}, retry: {tries: 3}`, ""},
		{get.With(`{"retryOnFail":true}`), `match: {node: Call}, retry: {tries: 1}`, "no-retry"},
		{get, `match: {node: Cal}, retry: {tries: 3}`, "no-retry idle-rule"},
		{get, `match: {node: Call}, retry: {tries: 9, delay: 1m}`, "short-timeout"},
		{get, `match: {node: Call}, retry: {budget: 1d}`, "short-timeout"},
		{get, `match: {node: Call}, retry: {tries: 9, delay: 1m, budget: 10m}`, ""},
		{post, `match: {node: Call}, retry: {tries: 3}`, "retried-write"},
		{post, `match: {node: Call}, retry: {tries: 3, on: [429]}`, ""},
		{post, `match: {node: Call}, retry: {tries: 3}, idempotency: {safe: true}`, ""},
		{post.With(`{"retryOnFail":true}`), `match: {node: Call}, idempotency: {key: "{{ $json.id }}"}`, ""},
		{post.With(`{"retryOnFail":true}`), `match: {node: Call}, idempotency: {header: none}`, "retried-write"},
		{post.ErrorOutput(), `match: {node: Call}, keepFailures: unconnected`, ""},
		{post.ErrorOutput(), `match: {node: Call}, keepFailures: none`, "unconnected-error-output"},
		{post.With(`{"onError":"continueRegularOutput"}`), `match: {node: Call}, keepFailures: all`, ""},
	} {
		file, err := policy.Read([]byte("rules: [{name: rule, " + c.rule + "}]"))
		workflows, _ := workflow.ReadAll([]byte(byHand(c.node).JSON()))
		if err != nil {
			t.Fatal(err)
		}
		var found []string
		for _, f := range lint.Check(workflows, lint.Options{Complete: true, Timeout: time.Hour, Policies: map[*workflow.Workflow]*policy.File{workflows[0]: file}}) {
			found = append(found, string(f.Rule))
		}
		if got := strings.Join(found, " "); got != c.want {
			t.Errorf("%s gave %q, want %q", c.rule, got, c.want)
		}
	}
}

func TestAnUndoNeedsANodeThatStartsABranch(t *testing.T) {
	export := byHand(sketch.NoOp("Charge"), sketch.NoOp("Ship")).Branch("", 0, sketch.NoOp("Refund")).Branch("", 0, sketch.NoOp("Off").With(`{"disabled":true}`))
	workflows, _ := workflow.ReadAll([]byte(export.JSON()))
	for undo, want := range map[string]string{"Refund": "", "Refnud": "has no node", "Ship": "has a wire into it", "Off": "is disabled"} {
		file, err := policy.Read([]byte("rules:\n  - {name: rule, match: {node: [Charge, Ship]}, undo: " + undo + "}"))
		if err != nil {
			t.Fatal(err)
		}
		findings := lint.Check(workflows, lint.Options{Complete: true, Policies: map[*workflow.Workflow]*policy.File{workflows[0]: file}})
		findings = slices.DeleteFunc(findings, func(f lint.Finding) bool { return f.Rule != lint.BrokenUndo })
		named := len(findings) == 1 && findings[0].Line == 2 && strings.Contains(findings[0].Problem, want)
		if want == "" && len(findings) > 0 || want != "" && !named {
			t.Errorf("undo: %s gave %v, want %q", undo, findings, want)
		}
	}
}
