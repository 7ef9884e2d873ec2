package engine

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/pb"
)

// OpenWait returns the wait of the Wait node that an execution stands at, or nil.
// The waits of other nodes pace their calls, and no operator ends those.
func OpenWait(plan *Plan, state *journal.State) *pb.Operation {
	for _, op := range slices.Backward(state.Operations()) {
		if op.State != pb.Operation_STATE_WAITING || state.End != nil {
			continue
		}
		// An undo that is taken up again has its operations in the slots of its earlier runs.
		isUnderWay := int(op.Slot.Run) == len(state.Runs.Of(op.Slot.Node)) || op.Undo != 0 && op.Undo == state.NextUndo().GetNumber()
		if n := plan.Node(op.Slot.Node); isUnderWay && n != nil && nodetype.Is(n, "wait") {
			return op
		}
	}
	return nil
}

// Resumed is the state of the wait that an operator's signal ends, or nil if that wait is over.
// The signal names one run of one node, so a late copy of it ends no later wait.
func Resumed(plan *Plan, state *journal.State, signal *pb.Signal) *pb.Operation {
	if signal.Resumption.Approval != "" {
		return decided(state, signal)
	}
	wait := OpenWait(plan, state)
	if wait == nil || journal.SlotOf(wait.Slot) != journal.SlotOf(signal.Slot) {
		return nil
	}
	resumed := Succeeded(wait, signal.SealedResult)
	resumed.Resumption = signal.Resumption
	return resumed
}
