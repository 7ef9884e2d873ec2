package guarantees

import (
	"net/http"
	"slices"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/server"
)

// withoutNoOp is an older build, which lacks a node type.
func withoutNoOp(o *server.Options) {
	o.Nodes = slices.DeleteFunc(o.Nodes, func(spec node.Spec) bool { return spec.Type == "n8n-nodes-base.noOp" })
}

func TestAStopEndsAnExecutionWhoseWorkflowNoLongerCompiles(t *testing.T) {
	r := newRig(t)
	r.deploy(hooked(r.ask("Ask"), approval("Approval"), sketch.NoOp("New"), r.post("Ship", "/ship")))
	id := r.start("{}")
	r.reaches(id, "waiting")
	r.restart(withoutNoOp)
	r.API(http.MethodPost, "executions/"+id+"/stop", `{"deadLetter":true}`)
	r.reaches(id, "canceled")
	r.letter(id)

	r.restart()
	replay := r.replay(id, "{}")
	r.reaches(replay, "waiting")
	equal(r, "the click", r.click(r.link(1)), http.StatusOK)
	r.reaches(replay, "success")
	r.took("/ask", "/ship")
}

func TestADeadlineEndsAnExecutionWhoseWorkflowNoLongerCompiles(t *testing.T) {
	r := newRig(t)
	r.shop.fail("/work", 503, 503, 503, 503)
	r.deploy(hooked(r.post("Work", "/work").Retrying(5, 5000), sketch.NoOp("New")).Setting("executionTimeout", item.Number(4)))
	id := r.start("{}")
	r.awaitCalls("/work", 1)
	r.restart(withoutNoOp)
	equal(r, "the letter's code", r.letter(id).Text("code"), "timeout")
}

func withoutWorkers(o *server.Options) { o.Queues = nil }

func TestQueuedExecutionsCanBeReadListedAndStopped(t *testing.T) {
	r := newRig(t, withoutWorkers)
	workflow := r.deploy(hooked(r.post("Ship", "/ship?n={{ $json.body.n }}")))
	stopped := r.start(`{"n":1}`)
	equal(r, "the status", r.API(http.MethodGet, "executions/"+stopped, "").Text("status"), "new")
	r.start(`{"n":2}`)
	equal(r, "those listed as new", len(r.List("executions?status=new&workflowId="+workflow)), 2)
	equal(r, "those listed", len(r.List("executions?workflowId="+workflow)), 2)
	r.API(http.MethodPost, "executions/"+stopped+"/stop", "")

	r.restart()
	r.reaches(stopped, "canceled")
	r.executions(workflow, "success", 1)
	r.took("/ship 2")
}

func TestABulkStopReachesQueuedExecutions(t *testing.T) {
	r := newRig(t, withoutWorkers)
	workflow := r.deploy(hooked(r.post("Ship", "/ship?n={{ $json.body.n }}")))
	first := r.start(`{"n":1}`)
	r.start(`{"n":2}`)
	equal(r, "those stopped", text(r.stopAll(workflow), "stopped"), "2")

	r.restart()
	r.letters(2)
	r.took()
	r.reaches(r.replay(first, "{}"), "success")
	r.took("/ship 1")
}

func TestDeletingAWorkflowLeavesLettersForItsWaitingExecutions(t *testing.T) {
	r := newRig(t)
	workflow := r.deploy(hooked(r.ask("Ask"), approval("Approval"), r.post("Ship", "/ship")))
	id := r.start(`{"order":7}`)
	r.reaches(id, "waiting")
	r.API(http.MethodDelete, "workflows/"+workflow, "")
	equal(r, "the letter's workflow", r.letter(id).Text("workflowId"), workflow)
	replay := r.replay(id, "{}")
	r.reaches(replay, "waiting")
	equal(r, "the click", r.click(r.link(1)), http.StatusOK)
	r.reaches(replay, "success")
	r.took("/ask", "/ship")
}
