package engine

import (
	"strings"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// IsStop reports whether a code is that of an operator's stop.
func IsStop(code fault.Code) bool { return code == fault.Canceled || code == fault.Halted }

// ChildrenToStop returns the sub-workflows that an execution has started and that may still be running.
func ChildrenToStop(state *journal.State) (children []uint64) {
	for _, op := range state.Operations() {
		detached := op.Kind == pb.Operation_KIND_DETACHED_CHILD && op.State == pb.Operation_STATE_SUCCEEDED && op.Execution == state.Start.Id
		if detached || AwaitsChild(op) {
			children = append(children, op.Child)
		}
	}
	return children
}

// A request to stop is a text in the ledger: the code to end with, and this if the request was for an execution above.
const fromAbove = " from above"

const stoppedFromAbove = "the execution was stopped with the one that started it"

// StopReason is the request to stop an execution. With keep, it leaves a dead letter.
func StopReason(keep bool) string {
	if keep {
		return string(fault.Halted)
	}
	return string(fault.Canceled)
}

// StopBelow is the request that a stop passes down. It keeps the choice of a dead
// letter, so a sub-workflow that nobody awaits can be replayed like its parent.
func StopBelow(reason string) string { return strings.TrimSuffix(reason, fromAbove) + fromAbove }

// Stopped is the failure with which a request to stop ends an execution.
func Stopped(reason string) *fault.Error {
	if code, inherited := strings.CutSuffix(reason, fromAbove); inherited {
		return fault.Fatal(fault.Code(code), stoppedFromAbove)
	}
	return fault.Fatal(fault.Code(reason), "the execution was stopped")
}

// WasStoppedFromAbove reports whether an execution ended only because one above it was stopped.
func WasStoppedFromAbove(s *pb.Summary) bool {
	return s.Status == pb.Status_STATUS_CANCELED && s.ErrorMessage == stoppedFromAbove
}

// RecursionTop returns the highest ancestor that runs the same workflow as an execution, or nil.
// A bulk stop ends a recursion from there, as it grows faster than it can be listed.
func RecursionTop(s *pb.Summary) *pb.Ancestor {
	for _, ancestor := range s.Ancestors {
		if ancestor.WorkflowId == s.WorkflowId {
			return ancestor
		}
	}
	return nil
}
