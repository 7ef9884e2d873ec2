package engine

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// StatusOf returns how an execution ends with a failure, which is nil for none.
func StatusOf(failure *fault.Error) pb.Status {
	switch {
	case failure == nil:
		return pb.Status_STATUS_SUCCESS
	case failure.Fatal && IsStop(failure.Code):
		return pb.Status_STATUS_CANCELED
	}
	return pb.Status_STATUS_ERROR
}

// LooseEnds returns the changes to operations with which an execution ends. What was
// under way is in doubt, and a doubt that a later write has made final needs an operator's word.
func LooseEnds(plan *Plan, state *journal.State) (changed []*pb.Operation) {
	finality := newFinality(plan, state, state.Runs)
	for _, op := range state.Operations() {
		switch {
		case InFlight(op):
			changed = append(changed, Abandoned(op))
		case op.InDoubt && !op.Final && finality.isFinal(op):
			final := copyOf(op)
			final.Final, final.Repeatable, final.SealedResult = true, false, op.SealedResult
			changed = append(changed, final)
		}
	}
	return changed
}

// maxErrorWorkflowDepth lets a failing error workflow alert another one, and stops two from alerting each other for ever.
const maxErrorWorkflowDepth = 2

// ErrorWorkflow is the error workflow that a failure starts. The zero value is none.
type ErrorWorkflow struct {
	WorkflowID string
	// Own is true if it is the failed workflow itself, in the version that failed.
	Own bool
}

// ErrorWorkflowOf chooses the error workflow of an execution that has failed. Fallback is the installation's, or "".
func ErrorWorkflowOf(plan *Plan, start *pb.Start, fallback string) ErrorWorkflow {
	awaited := start.Parent.GetSlot() != nil
	if start.Manual && !start.Alert || awaited || start.HandlerDepth >= maxErrorWorkflowDepth {
		return ErrorWorkflow{}
	}
	id := plan.Settings.ErrorWorkflow
	if id == "" && plan.HandlesFailures() {
		id = start.WorkflowId
	}
	id = cmp.Or(id, fallback)
	if id == start.WorkflowId && start.Handles != 0 { // a failing error workflow does not start itself
		return ErrorWorkflow{}
	}
	return ErrorWorkflow{WorkflowID: id, Own: id == start.WorkflowId && plan.HandlesFailures()}
}

// FreesKey reports whether an ended execution gives up the de-duplication key of the call that started it.
// One that turned its caller away and changed nothing must not stand in for the right call.
func FreesKey(state *journal.State, firstAnswer int) bool {
	return IsRefusal(firstAnswer) && !slices.ContainsFunc(state.Operations(), func(op *pb.Operation) bool { return IsWrite(op) && op.Reached })
}

// IsRefusal reports whether an answer's status turns a caller away.
func IsRefusal(status int) bool {
	return status >= http.StatusBadRequest && status < http.StatusInternalServerError
}
