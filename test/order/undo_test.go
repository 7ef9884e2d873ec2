package order

import (
	"net/http"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
)

const refunds = "}, {name: refund, match: {node: Charge}, undo: Refund"

func TestASubWorkflowThatEndsWithoutItsTurnUndoesNothing(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("alone", "executions: {}"+refunds)
		child := r.api.Deploy(sketch.Series(sketch.Called(), r.write("Charge", "charge"), r.write("Ship", "ship")).
			Branch("", 0, r.write("Refund", "refund")).
			Branch("", 0, sketch.Webhook("other", "onReceived"), r.write("Other", "other")).JSON())
		r.api.Deploy(sketch.Series(sketch.Webhook("in", "onReceived"), sketch.Call("Call", child, "once").Retrying(2, 100)).Setting("executionTimeout", item.Number(8)).JSON())
		r.refused.Store("ship", true)
		r.refused.Store("refund", true)
		releaseRefund, releaseOther := r.block("refund"), r.block("other")
		parent := r.order("a", 0)
		r.wantCalls("", "charge ship refund")
		r.api.Send(http.MethodPost, "/webhook/other", "{}")
		releaseRefund()

		// The second try resumes the sub-workflow, whose charge still stands, and waits.
		equal(r, "the code", r.await(parent, client.Failed).Code, "timeout")
		r.eventually("both tries to end", func() bool { return len(r.api.List("executions?status=error&workflowId="+child)) == 2 })
		r.wantCalls("", "charge ship refund other")
		equal(r, "the writes that it names as not undone", r.api.List("executions?status=error&workflowId=" + child)[0].Text("notUndone"), "1")

		releaseOther()
		r.refused.Clear()
		r.awaitLetter(parent)
		r.api.API(http.MethodPost, "dead-letters/"+parent.String()+"/undo", "{}")
		r.wantCalls("", "charge ship refund other refund")
		r.awaitEmptyLines()
	})
}

func TestASubWorkflowOfAnUndoKeepsWaitingWhenItIsStoppedWithUndo(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("alone", "executions: {}"+refunds)
		child := r.api.Deploy(sketch.Series(sketch.Called(), r.write("Below", "refund")).
			Branch("", 0, sketch.Webhook("other", "onReceived"), r.write("Other", "other")).JSON())
		r.api.Deploy(sketch.Series(sketch.Webhook("in", "onReceived"), r.write("Charge", "charge"), sketch.Fail("Ship", "no")).
			Branch("", 0, sketch.Call("Refund", child, "once")).JSON())
		release := r.block("other")
		r.api.Send(http.MethodPost, "/webhook/other", "{}")
		r.wantCalls("", "other")
		parent := r.order("a", 0)
		r.awaitWaiting(1)
		waiting := r.api.List("executions?status=new&workflowId=" + child)[0].Text("id")

		// The answer comes once the execution has ended, or has had some seconds to.
		r.api.API(http.MethodPost, "executions/"+waiting+"/stop", `{"undo":true}`)
		r.wantCalls("", "other charge")
		release()
		r.await(parent, client.Failed)
		r.wantCalls("", "other charge refund")
		r.awaitEmptyLines()
	})
}
