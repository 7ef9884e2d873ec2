package engine

import (
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// HasEffect reports whether an operation has changed the outside world, or may have.
func HasEffect(state *journal.State, op *pb.Operation) bool {
	if op.Kind == pb.Operation_KIND_SUB_NODE {
		return PastOf(state, journal.SlotOf(op.Slot).Into(op.SubNode)).LastWrite != nil
	}
	childRan := op.Kind == pb.Operation_KIND_CHILD && op.Reached
	return IsWrite(op) && (op.State == pb.Operation_STATE_SUCCEEDED || op.InDoubt || InFlight(op) || childRan)
}

// Past is what an item's recorded operations bind its next try to.
type Past struct {
	// LastWrite is the latest operation that has had an effect, or may have. It is nil if there is none.
	LastWrite *pb.Operation
	// finalBefore is the call before which all outcomes led to that effect.
	finalBefore uint32
	// sentBefore is the call before which all that the node read led to a write that the other side has seen.
	sentBefore uint32
	// variables is the latest number of variables that such a write was built from, or a call to a sub-node.
	// With others an agent would ask its answered turns again, and drop a call that an operator has approved.
	variables uint32
}

// PastOf looks at the operations from a slot's first call on.
func PastOf(state *journal.State, slot journal.Slot) Past {
	return pastOf(state, state.ItemOperations(slot.First()))
}

func pastOf(state *journal.State, operations []*pb.Operation) (past Past) {
	var unseenFrom uint32 // the first of the calls whose outcomes the node had not seen
	for _, op := range operations {
		if !op.Alongside {
			unseenFrom = op.Slot.Call
		}
		hasEffect := HasEffect(state, op)
		if hasEffect {
			past.LastWrite, past.finalBefore = op, unseenFrom
		}
		if hasEffect || IsWrite(op) && op.Reached {
			past.sentBefore, past.variables = op.Slot.Call, max(past.variables, op.Variables)
		}
		if op.Kind == pb.Operation_KIND_SUB_NODE {
			past.variables = max(past.variables, op.Variables)
		}
	}
	return past
}

// IsFinal reports whether a later write went ahead on the outcome of an operation, which may be nil. That
// outcome then stays as it was: a caught failure that is sent again would take effect beside its stand-in.
func (p Past) IsFinal(op *pb.Operation) bool {
	settledAsFinal := op.GetFinal() && !op.InDoubt
	return op != nil && p.LedToWrite(op) || settledAsFinal
}

// LedToWrite reports whether the item had an effect after it had seen an operation's outcome.
func (p Past) LedToWrite(op *pb.Operation) bool { return op.Slot.Call < p.finalBefore }

// Tape returns the time and chance that a try must read on its way to a recorded operation, or nil for fresh ones.
// A read that failed binds no later try, unless it led to a write, or was a sub-node's call that the node has gone on from.
func (p Past) Tape(recorded *pb.Operation, try uint32) *pb.Tape {
	failedRead := recorded.GetState() == pb.Operation_STATE_FAILED && !IsWrite(recorded) && !recorded.Handled
	if failedRead && recorded.Try != try && recorded.Slot.Call >= p.sentBefore {
		return nil
	}
	return recorded.GetTape()
}

// Variables returns the number of the variables that the try must see, or 0 for the present ones.
//
// A repeat within one execution is the same request. A replay takes the present variables, as an operator
// may have corrected one, except for an item whose write has had its effect. That one keeps its own, unless the replay
// asks for what is published.
func (p Past) Variables(state *journal.State) uint32 {
	switch {
	case int(p.variables) > state.EarlierVariables:
		return p.variables
	case p.LastWrite != nil && !state.Start.Replay.GetPublished():
		return p.LastWrite.Variables
	}
	return 0
}

// MissesSuccess reports whether a try that made so many calls stopped short of a write that has succeeded.
func (p Past) MissesSuccess(calls uint32) bool {
	last := p.LastWrite
	return last.GetState() == pb.Operation_STATE_SUCCEEDED && calls <= last.Slot.Call
}
