package policies

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestAPausedWorkflowAcceptsEventsAndResumesAtARate(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	id := r.deploy("lastNode", r.post("Call", "/echo"))
	must(r.operator.Pause(r.Context(), client.PauseWorkflow, id, "an upgrade"))
	for range 7 {
		equal(r, "the status", r.fire("{}").Status, http.StatusAccepted)
	}
	parked := r.waiting(id, 7)
	equal(r, "the pause", parked[0].Text("pausedBy"), "workflow "+id)
	equal(r, "the reason", must(r.operator.Pauses(r.Context()))[0].Reason, "an upgrade")
	r.api.API(http.MethodPost, "executions/"+parked[0].Text("id")+"/stop", "")
	r.waiting(id, 6)
	equal(r, "the calls while paused", len(r.upstream.Calls()), 0)

	resumed := time.Now()
	equal(r, "the executions held", must(r.operator.Resume(r.Context(), client.PauseWorkflow, id, "4/s")).Executions, 6)
	r.api.Ended(id, 7)
	times := arrivals(r.upstream.Calls())
	equal(r, "the calls", len(times), 6)
	for i, at := range times {
		if after := at.Sub(resumed); after < time.Duration(i)*250*time.Millisecond {
			t.Errorf("call %d came after only %s", i+1, after)
		}
	}
	_, err := r.operator.Resume(r.Context(), client.PauseWorkflow, id, "")
	equal(r, "a second resume is refused", errors.Is(err, client.ErrNotFound), true)
}

func TestAPausedHostStopsTheTimeoutsOfAChildAndItsParent(t *testing.T) {
	t.Parallel()
	const timeout = 4 * time.Second
	r := newRig(t, nil)
	child := r.api.Deploy(sketch.Series(sketch.Called(), sketch.Request("Other", http.MethodGet, r.another.URL+"/echo"), r.post("Call", "/echo")).JSON())
	id := r.api.Deploy(chain("onReceived", sketch.Rows(), sketch.Call("Child", child, "once"), sketch.NoOp("End")).
		Setting("executionTimeout", item.Number(timeout.Seconds())).JSON())
	must(r.operator.Pause(r.Context(), client.PauseHost, r.host(), ""))
	r.fire(rows(5))
	r.waiting(child, 1)
	time.Sleep(timeout)
	equal(r, "the calls to another host", len(r.another.Calls()), 5)
	equal(r, "the calls while paused", len(r.upstream.Calls()), 0)

	must(r.operator.Resume(r.Context(), client.PauseHost, r.host(), ""))
	r.succeeded(id, 1)
	equal(r, "the calls", len(r.upstream.Calls()), 5)
}

func TestANodeRunsOnlyOnItsQueue(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.govern(`match: {node: Render}, queue: heavy`)
	id := r.deploy("onReceived", r.post("First", "/echo?n=1"), r.post("Render", "/echo?n=2"), r.post("Last", "/echo?n=3"))
	reached := func(calls string) {
		r.Helper()
		r.eventually("the calls "+calls, func() bool { return values(r.upstream.Calls(), "n") == calls })
		time.Sleep(500 * time.Millisecond)
		equal(r, "the calls a while later", values(r.upstream.Calls(), "n"), calls)
	}
	r.fire("{}")
	reached("1")
	for _, worker := range r.workers {
		worker.Server.Shutdown(r.Context())
	}
	r.join(false, "heavy")
	reached("1 2")
	r.join(false, "default")
	r.succeeded(id, 1)
	equal(r, "the calls", values(r.upstream.Calls(), "n"), "1 2 3")
}
