package order

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
)

// deploySelfCaller publishes a workflow that makes a call, and then awaits itself with the customer that its body names as next.
func (r *rig) deploySelfCaller() {
	pass := sketch.Code("Pass", `return [{json: {body: {customer: $('In').first().json.body.next}}}]`)
	export := sketch.Series(sketch.Webhook("in", "onReceived"), r.write("Write", "{{ $json.body.customer }}"), pass, sketch.Call("Call", "={{ $workflow.id }}", "once")).
		Branch("", 0, sketch.Called(), r.write("Below", "below-{{ $json.body.customer }}"))
	r.api.Deploy(export.JSON())
}

func (r *rig) orderThen(customer, next string) client.ID {
	return r.idOf(r.api.Send(http.MethodPost, "/webhook/in", fmt.Sprintf(`{"customer":%q,"next":%q}`, customer, next)))
}

func (r *rig) awaitWaiting(count int) {
	r.Helper()
	r.eventually("a sub-workflow to wait", func() bool { return r.state().Waiting == count })
}

func TestAWorkflowAwaitsItselfUnderItsOwnKey(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("in-order", "executions: {"+byCustomer+"}")
		r.deploySelfCaller()
		r.orderThen("a", "a")
		r.await(r.orderThen("a", "a"), client.Success)
		r.wantCalls("", "a below-a a below-a")
	})
}

func TestSubWorkflowsThatWaitForEachOtherLoseOnlyOne(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("in-order", "executions: {"+byCustomer+"}")
		r.deploySelfCaller()
		releaseFirst := r.block("a")
		first := r.orderThen("a", "b")
		r.wantCalls("", "a")
		second := r.orderThen("b", "a")
		r.awaitWaiting(1)
		releaseFirst()
		var outcomes []string
		for _, id := range []client.ID{first, second} {
			ended, _ := r.Wait(r.Context(), id) // one of them fails
			outcomes = append(outcomes, string(ended.Status)+" "+ended.Code)
		}
		equal(r, "the outcomes", strings.Join(outcomes, ", "), "error deadlock, success ")
		r.awaitEmptyLines()
	})
}

func TestAParentsStopAndTimeoutReachAChildThatWaits(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("in-order", "executions: {"+byCustomer+"}")
		child := r.api.Deploy(sketch.Series(sketch.Called(), r.write("Below", "below")).JSON())
		pass := sketch.Code("Pass", `return [{json: {body: {customer: 'shared'}}}]`)
		parent := func(path string) *sketch.Workflow {
			return sketch.Series(sketch.Webhook(path, "onReceived"), pass, sketch.Call("Call", child, "once"))
		}
		r.api.Deploy(parent("in").JSON())
		r.api.Deploy(parent("hasty").Setting("executionTimeout", item.Number(2)).JSON())
		release := r.block("below")
		r.order("a", 0)
		r.wantCalls("", "below")

		stopped := r.order("b", 0)
		r.awaitWaiting(1)
		must(r.Stop(r.Context(), stopped, client.StopRequest{}))
		r.await(stopped, client.Canceled)
		timedOut := r.await(r.idOf(r.api.Send(http.MethodPost, "/webhook/hasty", body("c", 0))), client.Failed)
		equal(r, "the code", timedOut.Code, "timeout")
		release()
		r.awaitEmptyLines()
		r.wantCalls("", "below")
	})
}

func TestSubWorkflowsThatNobodyAwaitsKeepTheirOrder(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("alone", "executions: {}")
		child := r.api.Deploy(sketch.Series(sketch.Called(), r.write("Below", "row{{ $json.n }}")).JSON())
		rows := sketch.Code("Rows", `return Array.from({length: 20}, (_, n) => ({json: {n}}))`)
		call := sketch.New("Call", "executeWorkflow", 1, fmt.Sprintf(`{"workflowId":%q,"mode":"each","options":{"waitForSubWorkflow":false}}`, child))
		r.api.Deploy(sketch.Series(sketch.Webhook("in", "onReceived"), rows, call).JSON())
		r.order("a", 0)
		r.wantCalls("", numbered("row", 20))
	})
}
