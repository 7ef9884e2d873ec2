package engine

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
)

// MayWaitInLine reports whether rules about order apply to an execution. Someone watches a manual
// run, and an error workflow must not wait behind the failure that it is to report.
func MayWaitInLine(start *pb.Start) bool { return !start.Manual && start.Handles == 0 }

// RunsInPlaceAbove reports whether an execution that awaits this one already has a place in a line.
// The two share it, as each would otherwise wait for the other.
func RunsInPlaceAbove(start *pb.Start, line *pb.Line) bool {
	return slices.ContainsFunc(start.LinesAbove, func(above *pb.Line) bool { return above.Name == line.Name })
}

// EndsOutOfTurn reports whether a request to stop, which may be "", ends an execution that waits in a line at once.
// A replay that is to undo what its chain wrote makes calls, and so needs its turn. So does a sub-workflow of an undo, which goes on.
func EndsOutOfTurn(start *pb.Start, stop string) bool {
	hasUndoingToDo := start.Replay != nil || start.ServesUndo
	return stop != "" && (!hasUndoingToDo || !AsksForUndo(Stopped(stop)))
}

// LetterHolds reports whether an ended execution keeps its place until its dead letter is closed.
// The failure of one that is awaited is its parent's. Bound may be nil.
func LetterHolds(bound *policy.Executions, awaited bool, ended *pb.Summary) bool {
	return bound != nil && bound.Hold && !awaited && NeedsDeadLetter(ended)
}
