package delegate_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestALostAnswerIsReadFromN8nsRecord(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	n8n.loseAnswers = true
	n8n.onBob(func() ([]string, string) { return nil, "busy" })
	ended := runOnce(n8n.serve(t), over(app(`{}`).Retrying(2, 1)))
	expect(t, "items", outputsOf(ended), `{"name":"ann"}{"name":"bob"}{"name":"cy"};`)
	expect(t, "calls", n8n.sent(), "ann+bob+cy bob")
	testbed.Eventually(t, "only the record with a failure to be left", func() (only bool) {
		n8n.with(func() { only = len(n8n.executions) == 1 && n8n.executions[0].Text("id") == "1" })
		return only
	})
}

// holdAll makes each item wait in n8n until the returned function is called.
func (s *standIn) holdAll(t *testing.T) (release func()) {
	echo, released := s.run, make(chan struct{})
	s.run = func(body item.Value) ([]string, string) {
		select {
		case <-released:
		case <-t.Context().Done():
		}
		return echo(body)
	}
	return func() { close(released) }
}

func TestLongCallsHoldNoPlace(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	release := n8n.holdAll(t)
	belay := n8n.serve(t)
	id := belay.Deploy(over(app(`{}`)).JSON())
	const executions = 3 // one more than BELAY_N8N_CALLS
	for range executions {
		belay.Send(http.MethodPost, "/webhook/in", rows)
	}
	testbed.Eventually(t, "every call to be under way", func() bool { return len(strings.Fields(n8n.sent())) == executions })
	release()
	for _, ended := range belay.Ended(id, executions) {
		expect(t, "items", outputsOf(ended), `{"name":"ann"}{"name":"bob"}{"name":"cy"};`)
	}
	expect(t, "calls", len(strings.Fields(n8n.sent())), executions)
}

func TestAStopDuringACallLeavesItsItemsInDoubt(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	n8n.holdAll(t)
	belay := n8n.serve(t)
	id := belay.Deploy(over(app(`{}`)).JSON())
	execution := belay.Send(http.MethodPost, "/webhook/in", rows).Header.Get("Belay-Execution-Id")
	testbed.Eventually(t, "the call", func() bool { return n8n.sent() != "" })
	belay.API(http.MethodPost, "executions/"+execution+"/stop", "")
	ended := belay.Ended(id, 1)[0]
	expect(t, "the end", ended.Text("status")+" "+ended.Text("inDoubt"), "canceled 3")
}

func TestACallThatIsTooLargeIsDivided(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	n8n.mostItems = 2
	ended := runOnce(n8n.serve(t), over(app(`{}`)))
	expect(t, "items", outputsOf(ended), `{"name":"ann"}{"name":"bob"}{"name":"cy"};`)
	expect(t, "calls", n8n.sent(), "ann bob+cy")
}

func TestItemsThatFailTogetherAreTriedTogether(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	echo := n8n.run
	n8n.run = func(body item.Value) ([]string, string) {
		if firstOf(body).Text("name") != "bob" && len(strings.Fields(n8n.sent())) == 1 {
			return nil, "busy"
		}
		return echo(body)
	}
	belay := n8n.serve(t)
	govern(belay, `match: {node: App}, retry: {tries: 2, delay: 200ms, jitter: 0.9}`)
	ended := runOnce(belay, over(app(`{"row":"={{ $('Rows').item.json.name }}"}`)))
	expect(t, "items", outputsOf(ended), `{"name":"ann"}{"name":"bob"}{"name":"cy"};`)
	expect(t, "calls", n8n.sent(), "ann+bob+cy ann+cy")
	expect(t, "the retry's reads", item.JSON(item.At(n8n.calls[1], "reads")), `[[[{"value":"ann"}],[{"value":"cy"}]]]`)
}

func TestWhatANodeGivesForAllItsItemsGoesOnOnceAndInItsOrder(t *testing.T) {
	for name, c := range map[string]struct{ given, want string }{
		"one item for all": {`[{"rows":3,"from":[0,1,2]}]`, `{"rows":3,"from":[0,1,2]};`},
		"another order":    {`[{"from":2},{"from":0},{"from":1}]`, `{"from":2}{"from":0}{"from":1};`},
		"no lineage":       {`[{"a":1},{"a":2}]`, `{"a":1}{"a":2};`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n8n := newStandIn(t)
			n8n.takesAll, n8n.run = true, func(item.Value) ([]string, string) { return []string{c.given}, "" }
			expect(t, "items", outputsOf(runOnce(n8n.serve(t), over(app(`{}`)))), c.want)
		})
	}
}

func TestASubWorkflowsReplaySendsOnlyItsFailedItem(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	n8n.onBob(func() ([]string, string) { return nil, "busy" })
	belay := n8n.serve(t)
	child := belay.Deploy(sketch.Series(sketch.Called(), app(`{}`)).JSON())
	failed := runOnce(belay, over(sketch.Call("Child", child, "once")))
	expect(t, "replay", belay.API(http.MethodPost, "executions/"+failed.Text("id")+"/retry", "").Text("status"), "success")
	expect(t, "calls", n8n.sent(), "ann+bob+cy bob")
}

func TestAReplayOfANodeWithSeveralWritesMustBeConfirmed(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	n8n.onBob(func() ([]string, string) { return nil, "the second command failed" })
	belay := n8n.serve(t)
	failed := runOnce(belay, over(sketch.New("App", "ssh", 1, `{"command":"a; b"}`)))
	letter := "dead-letters/" + failed.Text("id")
	testbed.Eventually(t, "the dead letter", func() bool { return belay.Ask(http.MethodGet, letter, "").Status == http.StatusOK })
	expect(t, "the letter links to n8n", strings.Contains(belay.Ask(http.MethodGet, letter, "").Text, n8n.url+"/workflow/1/executions/1"), true)

	retry := "executions/" + failed.Text("id") + "/retry"
	expect(t, "the replay needs confirming", strings.Contains(belay.Ask(http.MethodPost, retry, "").Text, "would repeat"), true)
	expect(t, "once confirmed", belay.API(http.MethodPost, retry, `{"confirm":true}`).Text("status"), "success")
	expect(t, "calls", n8n.sent(), "ann+bob+cy bob")
}

func TestAFailureThatN8nTakesForASuccessFailsItsItem(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	n8n.onBob(func() ([]string, string) {
		return []string{`[{"error":"full","description":"The table is full."}]`}, ""
	})
	ended := runOnce(n8n.serve(t), over(app(`{}`)))
	expect(t, "the end", ended.Text("status")+" "+ended.Text("message")+" "+ended.Text("inDoubt"), "error full 0")
}

func TestAnErrorThatNamesEveryItemLeavesThemInDoubt(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	n8n.takesAll = true
	n8n.run = func(item.Value) ([]string, string) {
		return []string{`[{"id":1,"from":[0,1,2]}]`, `[{"error":"full","from":[0,1,2]}]`}, ""
	}
	ended := runOnce(n8n.serve(t), over(app(`{}`)))
	expect(t, "the end", ended.Text("status")+" "+ended.Text("inDoubt"), "error 3")
}
