package migration

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/n8n/verify"
)

// ran is a recorded run: a node's name, and its items, or else its error after "!".
type ran [2]string

const one = `[{"json":{"n":1},"pairedItem":{"item":0}}]`

// record stores a workflow with one execution, which began on 2 January 2020 with one item from In.
func (n *fakeN8N) record(w *sketch.Workflow, runs ...ran) {
	runData, status := item.NewObject(0), "success"
	for i, run := range append([]ran{{"In", one}}, runs...) {
		result := `"data":{"main":[` + run[1] + `]}`
		if message, failed := strings.CutPrefix(run[1], "!"); failed {
			result, status = `"error":{"message":"`+message+`"}`, "error"
		}
		entry := object(fmt.Sprintf(`{"startTime":1577966400000,"executionIndex":%d,%s}`, i, result))
		runData.Set(run[0], append(item.AsArray(runData.Get(run[0])), entry))
	}
	past := object(`{"id":"7","workflowId":"w","mode":"webhook","data":{"resultData":{"runData":` + item.JSON(runData) + `}}}`)
	n.executions = append(n.executions, past.SetText("status", status).Set("workflowData", n.add("w", w)))
}

func TestVerifySendsNothingAndWaitsForNothing(t *testing.T) {
	n, upstream := newN8N(t), testbed.NewUpstream(t)
	with := func(node sketch.Node, credentialType string) sketch.Node {
		return node.With(`{"credentials":{"` + credentialType + `":{"id":"1","name":"Mine"}}}`)
	}
	chain := []sketch.Node{
		hook("a"),
		sketch.Request("Post", "POST", upstream.URL+"/echo").Retrying(5, 5000).ErrorOutput(),
		sketch.Code("Helper", `for (;;) try { return [await this.helpers.httpRequest({url: '`+upstream.URL+`/echo'})] } catch {}`),
		sketch.Call("Child", "other", "once"),
		with(sketch.New("Query", "postgres", 2.5, `{"operation":"executeQuery","query":"select 1"}`), "postgres"),
		with(sketch.New("Alert", "telegram", 1.2, `{"chatId":"1","text":"hello"}`), "telegramApi"),
		sketch.New("Sheet", "googleSheets", 4, `{}`),
		sketch.New("Approval", "wait", 1.1, `{"resume":"webhook"}`),
		sketch.New("Seen", "removeDuplicates", 2, `{"operation":"removeItemsSeenInPreviousExecutions","dedupeValue":"={{ $json.n }}"}`),
		sketch.Wait("Day", 86400),
		sketch.Code("Sleep", `await new Promise((done) => setTimeout(done, 3600000)); return [{json: $('In').item.json}]`),
	}
	var runs []ran
	for _, node := range chain[1:] {
		runs = append(runs, ran{node.Name(), one})
	}
	n.record(sketch.Series(chain...), runs...)

	report := results[verify.Report](t, n, 0, "verify")[0]
	if report.Compared != 2 || report.StoodIn != 9 || report.SetApart != nil || len(upstream.Calls()) > 0 || n.changes != nil {
		t.Errorf("%+v; calls: %v", report, upstream.Calls())
	}
}

func TestVerifyFindsTheFirstDifference(t *testing.T) {
	for name, c := range map[string]struct{ script, recorded, place, n8n, belay string }{
		"value":      {`return [{a: [1, {b: 2}]}]`, `[{"json":{"a":[1,{"b":"2"}]}}]`, "output 0, item 0, json.a[1].b", `"2"`, "2"},
		"extra key":  {`return [{n: 1, m: null}]`, one, "output 0, item 0, json.m", "nothing", "null"},
		"key order":  {`return [{a: 1, b: 2}]`, `[{"json":{"b":2,"a":1}}]`, "output 0, item 0, json, the order of its keys", "b, a", "a, b"},
		"item count": {`return []`, one, "output 0, the number of items", "1", "0"},
		"failure":    {`return [{n: 1}]`, "!broken", "the outcome", "fails: broken", "succeeds"},
		"order":      {`return [{n: 1}]`, one, `the node that runs after "Code"`, "nothing", `"Last"`},
	} {
		t.Run(name, func(t *testing.T) {
			n := newN8N(t)
			n.record(sketch.Series(hook("a"), sketch.Code("Code", c.script), sketch.NoOp("Last")), ran{"Code", c.recorded})
			d := results[verify.Report](t, n, 1, "verify", "--execution", "7")[0].Difference
			if d.Place != c.place || d.N8N != c.n8n || d.Belay != c.belay {
				t.Errorf("got %+v", d)
			}
			if _, stdout, _ := n.run("verify", "w"); !strings.Contains(stdout, c.place+"\n    n8n:   "+c.n8n+"\n    Belay: "+c.belay) {
				t.Errorf("got:\n%s", stdout)
			}
		})
	}
}

func TestVerifyLeavesOutTheUndosInARecordOfBelays(t *testing.T) {
	n := newN8N(t)
	n.record(sketch.Series(hook("a"), sketch.Fail("Ship", "no")).Branch("", 0, sketch.NoOp("Refund")), ran{"Ship", "!no"}, ran{"Refund", one})
	n.executions[0].Set("undos", item.Array{object(`{"by":"Refund"}`)})
	if report := results[verify.Report](t, n, 0, "verify")[0]; report.Verdict != verify.Same {
		t.Errorf("got %+v", report)
	}
}

func TestVerifySetsApartWhatTheRecordCannotTell(t *testing.T) {
	n := newN8N(t)
	n.record(sketch.Series(hook("a"),
		sketch.Code("Year", `return [{n: new Date().getUTCFullYear()}]`),
		sketch.Code("Clock", `return [{n: Date.now()}]`),
		sketch.Code("Chance", `return [{n: Math.random()}]`),
		sketch.Code("Static", `return [{n: $getWorkflowStaticData('global').n}]`),
		sketch.Request("Download", "GET", "http://api.test"),
		sketch.New("Read", "extractFromFile", 1, `{"operation":"fromJson"}`),
		sketch.Code("Handled", `throw new Error('ours')`).With(`{"onError":"continueRegularOutput"}`),
		sketch.Code("Later", `return [{n: $('Chance').item.json.n}]`),
		sketch.Fail("Stop", "ours"),
	),
		ran{"Year", `[{"json":{"n":2020}}]`}, ran{"Clock", one}, ran{"Chance", one}, ran{"Static", one},
		ran{"Download", `[{"json":{},"binary":{"data":{"data":"filesystem-v2","id":"filesystem-v2:a"}},"pairedItem":0}]`}, ran{"Read", one},
		ran{"Handled", `[{"json":{"error":"theirs"},"pairedItem":[{"item":0}]}]`}, ran{"Later", one}, ran{"Stop", "!theirs"},
	)
	got := map[string]string{}
	for _, d := range results[verify.Report](t, n, 0, "verify")[0].SetApart {
		got[d.Node] = strings.Join(d.DependsOn, ", ")
	}
	want := map[string]string{
		"Clock": "the clock", "Chance": "chance", "Static": "static data",
		"Read": "a file whose content n8n's API does not give", "Handled": "the wording of an error",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestVerifyingNothingIsNoSuccess(t *testing.T) {
	n := newN8N(t)
	n.record(sketch.Series(hook("a")))
	if report := results[verify.Report](t, n, 1, "verify")[0]; report.Verdict != verify.Skipped {
		t.Errorf("got %+v", report)
	}
}

func TestVerifyDoesNotSaySameOfWhatItDidNotCompare(t *testing.T) {
	for name, last := range map[string]sketch.Node{
		"stood in":  sketch.New("Last", "googleSheets", 4, `{}`),
		"set apart": sketch.Code("Last", `return [{n: Math.random()}]`),
		"disabled":  sketch.NoOp("Last").With(`{"disabled":true}`),
	} {
		t.Run(name, func(t *testing.T) {
			n := newN8N(t)
			n.record(sketch.Series(hook("a"), last), ran{"Last", one})
			if report := results[verify.Report](t, n, 1, "verify")[0]; report.Verdict != verify.Inconclusive {
				t.Errorf("got %+v", report)
			}
		})
	}
}
