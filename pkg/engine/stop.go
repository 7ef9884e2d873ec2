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
		detached := op.Kind == pb.Operation_KIND_DETACHED_CHILD && op.State == pb.Operation_STATE_SUCCEEDED && op.Execution == state.Start.Id && op.Undo == 0
		if detached || AwaitsChild(op) {
			children = append(children, op.Child)
		}
	}
	return children
}

// A request to stop is a text in the ledger: the code to end with, and this if the request was for an execution above.
const fromAbove = " from above"

const stoppedFromAbove = "the execution was stopped with the one that started it"

// undoAsked is the description of a stop that asks for undoing.
const undoAsked = "its writes are to be undone"

// Stop is an operator's wish to end an execution. With Keep it leaves a dead letter, and with Undo it first undoes its writes.
type Stop struct{ Keep, Undo bool }

// Reason is the request as the ledger holds it.
func (s Stop) Reason() string {
	reason := string(fault.Canceled)
	if s.Keep {
		reason = string(fault.Halted)
	}
	if s.Undo {
		return journal.UndoFirst + reason
	}
	return reason
}

// AsksForUndo reports whether a failure is that of a stop with Undo.
func AsksForUndo(failure *fault.Error) bool {
	return StatusOf(failure) == pb.Status_STATUS_CANCELED && failure.Description == undoAsked
}

// IsUndoing reports whether an execution does what a stop with Undo asks for, and so goes on in spite of one.
func IsUndoing(state *journal.State) bool { return state.Unwind != nil || state.Start.ServesUndo }

// StopAtEnd returns the request that an execution which ends as canceled passes to its sub-workflows.
func StopAtEnd(state *journal.State) string {
	failure := state.Mask.DecodeError(state.End.Error)
	return Stop{Keep: failure.Code == fault.Halted, Undo: AsksForUndo(failure)}.Reason()
}

// StopBelow is the request that a stop passes down. It keeps the choice of a dead
// letter, so a sub-workflow that nobody awaits can be replayed like its parent.
func StopBelow(reason string) string { return strings.TrimSuffix(reason, fromAbove) + fromAbove }

// Stopped is the failure with which a request to stop ends an execution.
func Stopped(reason string) *fault.Error {
	reason, undoes := strings.CutPrefix(reason, journal.UndoFirst)
	code, inherited := strings.CutSuffix(reason, fromAbove)
	failure := fault.Fatal(fault.Code(code), "the execution was stopped")
	if inherited {
		failure.Message = stoppedFromAbove
	}
	if undoes {
		failure.Description = undoAsked
	}
	return failure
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
