package delegate_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

const rows = `{"secret":"s3cret","rows":[{"name":"ann"},{"name":"bob"},{"name":"cy"}]}`

func app(parameters string) sketch.Node { return sketch.New("App", "someApp", 1, parameters) }

func over(nodes ...sketch.Node) *sketch.Workflow {
	return sketch.Series(sketch.Webhook("in", "onReceived"), sketch.Rows()).Branch("Rows", 0, nodes...)
}

func runOnce(belay testbed.Served, w *sketch.Workflow) *item.Object {
	id := belay.Deploy(w.JSON())
	belay.Send(http.MethodPost, "/webhook/in", rows)
	return belay.Ended(id, 1)[0]
}

func outputsOf(execution *item.Object) (text string) {
	run := item.AsArray(item.At(execution, "data", "resultData", "runData", "App"))[0]
	for _, items := range item.AsArray(item.At(run, "data", "main")) {
		for _, it := range item.AsArray(items) {
			text += item.JSON(item.At(it, "json"))
		}
		text += ";"
	}
	return text
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// onBob makes the first call for that item end as a function says.
func (s *standIn) onBob(end func() ([]string, string)) {
	var done atomic.Bool
	echo := s.run
	s.run = func(body item.Value) ([]string, string) {
		if firstOf(body).Text("name") == "bob" && !done.Swap(true) {
			return end()
		}
		return echo(body)
	}
}

func TestARetrySendsOnlyTheFailedItem(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	n8n.onBob(func() ([]string, string) { return []string{`[]`, `[{"error":"busy"}]`}, "" })
	ended := runOnce(n8n.serve(t), over(app(`{}`).ErrorOutput().Retrying(2, 300)))
	expect(t, "items", outputsOf(ended), `{"name":"ann"}{"name":"bob"}{"name":"cy"};;`)
	expect(t, "calls", n8n.sent(), "ann+bob+cy bob")
	expect(t, "marks", ended.Text("delegatedNodes"), "App")
}

func TestAReplaySendsOnlyWhatIsLeft(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	n8n.onBob(func() ([]string, string) { return nil, "busy" })
	belay := n8n.serve(t)
	ended := runOnce(belay, over(app(`{"id":"={{ $execution.id }}"}`)))
	expect(t, "failure", ended.Text("code")+" "+ended.Text("message"), "http_503 busy")
	expect(t, "replay", belay.API(http.MethodPost, "executions/"+ended.Text("id")+"/retry", "").Text("status"), "success")
	expect(t, "calls", n8n.sent(), "ann+bob+cy bob")
}

func TestACallThatCrashedInN8nIsInDoubtAndNotSentAgain(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	n8n.onBob(func() ([]string, string) { panic(http.ErrAbortHandler) })
	belay := n8n.serve(t)
	ended := runOnce(belay, over(app(`{}`)))
	expect(t, "failure", ended.Text("code")+" "+ended.Text("inDoubt"), "outcome_unknown 3")
	belay.Ask(http.MethodPost, "executions/"+ended.Text("id")+"/retry", "")
	expect(t, "calls", n8n.sent(), "ann+bob+cy")
}

func TestAReadThatCrashedInN8nLeavesNoDoubt(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	n8n.onBob(func() ([]string, string) { panic(http.ErrAbortHandler) })
	belay := n8n.serve(t)
	ended := runOnce(belay, over(app(`{"operation":"search"}`)))
	expect(t, "failure", ended.Text("code")+" "+ended.Text("inDoubt"), "n8n_failed 0")
	expect(t, "replay", belay.API(http.MethodPost, "executions/"+ended.Text("id")+"/retry", "").Text("status"), "success")
}

func TestAnAbsentN8nSpendsNoTryAndALostHelperIsMadeAgain(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	belay := n8n.serve(t)
	id := belay.Deploy(over(app(`{}`)).JSON())
	n8n.with(func() { n8n.down, n8n.workflows = true, nil })
	belay.Send(http.MethodPost, "/webhook/in", rows)
	testbed.Eventually(t, "several looks", func() (enough bool) {
		n8n.with(func() { enough = n8n.turnedAway >= 3 })
		return enough
	})
	n8n.with(func() { n8n.down = false })
	ended := belay.Ended(id, 1)[0]
	expect(t, "outcome", ended.Text("status")+item.JSON(ended.Get("attempts")), "success[]")
	expect(t, "calls", n8n.sent(), "ann+bob+cy")
}

func TestABatchGoesInOneCallAndKeepsEachItemsError(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	n8n.takesAll = true
	n8n.run = func(item.Value) ([]string, string) {
		return []string{`[{"from":0},{"from":2}]`, `[{"from":1,"error":"taken"}]`}, ""
	}
	sheet := sketch.New("App", "googleSheets", 4, `{"operation":"append","row":"={{ $('Rows').item.json.name }}"}`)
	ended := runOnce(n8n.serve(t), over(sheet.ErrorOutput().Retrying(3, 0)))
	expect(t, "items", outputsOf(ended), `{"from":0}{"from":2};{"name":"bob","error":"taken"};`)
	expect(t, "calls", n8n.sent(), "ann+bob+cy")
	expect(t, "reads", item.JSON(item.At(n8n.calls[0], "reads")), `[[[{"value":"ann"}],[{"value":"bob"}],[{"value":"cy"}]]]`)
}

func TestABatchThatFailsPartWayIsInDoubt(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	n8n.run = func(item.Value) ([]string, string) { return nil, "quota" }
	ended := runOnce(n8n.serve(t), over(app(`{}`).With(`{"notes":"belay: batch"}`)))
	expect(t, "failure", ended.Text("message")+" "+ended.Text("inDoubt"), "quota 1")
}

func TestN8nIsSentWhatItReadsAndNoMore(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	parameters := `{"a":"={{ $itemIndex }} {{ $('In').first().json.body.rows[0].name.trim() }} {{ $('Rows').item.json.none }}",
		"b":"={{ '$runIndex'.replace(/'/g, x.$itemIndex) + $('Never').item }} $runIndex", "c":"{{ $runIndex }}"}`
	w := over(app(parameters).With(`{"notes":"belay: each"}`)).Attach(sketch.New("Model", "model", 1, `{"m":"={{ $json.name }}"}`), "ai_languageModel", "App")
	runOnce(n8n.serve(t), w)
	expect(t, "the last call", item.JSON(n8n.calls[2]), `{"inputs":[[{"json":{"name":"cy"}}]],"reads":[[[{"value":2}]],[[{"value":"ann"}]],[[{}]],[false],[[{"value":"ann"}]]]}`)
	helper := item.JSON(n8n.workflows[0])
	for _, kept := range []string{`'$runIndex'.replace(/'/g, x.$itemIndex)`, `}} $runIndex"`, `"{{ $runIndex }}"`, `"Model":{"ai_languageModel"`, `"headerAuth"`} {
		expect(t, "the helper holds "+kept, strings.Contains(helper, kept), true)
	}
}

func TestCallsAreBounded(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	var running atomic.Int32
	n8n.run = func(item.Value) ([]string, string) {
		defer running.Add(-1)
		if now := running.Add(1); now > 2 {
			t.Errorf("%d calls at once", now)
		}
		time.Sleep(20 * time.Millisecond)
		return nil, ""
	}
	belay := n8n.serve(t)
	id := belay.Deploy(over(app(`{}`)).JSON())
	for range 8 {
		belay.Send(http.MethodPost, "/webhook/in", rows)
	}
	belay.Ended(id, 8)
	expect(t, "calls", len(strings.Fields(n8n.sent())), 8)
}

func TestOneWorkflowsSlowCallsHoldUpNoOthers(t *testing.T) {
	t.Parallel()
	n8n, slowEnds := newStandIn(t), make(chan struct{})
	defer close(slowEnds)
	n8n.run = func(body item.Value) ([]string, string) {
		if firstOf(body).Text("name") == "slow" {
			<-slowEnds
		}
		return nil, ""
	}
	belay := n8n.serve(t)
	belay.Deploy(sketch.Series(sketch.Webhook("slow", "onReceived"), sketch.Rows(), app(`{}`)).JSON())
	for range 3 {
		belay.Send(http.MethodPost, "/webhook/slow", `{"rows":[{"name":"slow"}]}`)
	}
	testbed.Eventually(t, "the slow calls", func() bool { return n8n.sent() == "slow slow" })
	expect(t, "the other workflow", runOnce(belay, over(app(`{}`))).Text("status"), "success")
	expect(t, "calls", n8n.sent(), "slow slow ann+bob+cy")
}

func TestANativeNodeIsDelegatedOnlyWhileItsCredentialIsMissing(t *testing.T) {
	t.Parallel()
	n8n, api := newStandIn(t), testbed.NewUpstream(t)
	belay := n8n.serve(t)
	request := sketch.New("App", "httpRequest", 4.2, `{"url":"`+api.URL+`/echo","authentication":"genericCredentialType","genericAuthType":"httpHeaderAuth"}`)
	id := runOnce(belay, over(request.With(`{"credentials":{"httpHeaderAuth":{"name":"Shop"}}}`))).Text("workflowId")
	belay.API(http.MethodPost, "credentials", `{"name":"Shop","type":"httpHeaderAuth","data":{"name":"X-Key","value":"v"}}`)
	belay.Send(http.MethodPost, "/webhook/in", rows)
	belay.Ended(id, 2)
	expect(t, "calls to n8n", n8n.sent(), "ann+bob+cy")
	expect(t, "calls of its own", len(api.Calls()), 3)
}
