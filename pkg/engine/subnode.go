package engine

import (
	"bytes"
	"slices"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// DecideSubNode is Decide for a call to a sub-node. Send means that the sub-node
// runs, and each of its own operations is then decided on by itself. Nothing runs for a call that is refused.
func (r Request) DecideSubNode(state *journal.State, isRefused bool) Verdict {
	recorded, wanted := r.Recorded, r.Wanted
	if !IsRecorded(recorded) {
		return r.Decide()
	}
	if bytes.Equal(recorded.Hash, wanted.Hash) {
		r.Final = r.Final || recorded.Handled
		return r.Decide()
	}
	hasEffect := HasEffect(state, recorded)
	// A write went ahead on this answer for this item. A prompt or a tool that was edited since applies from the next turn.
	standsAsAnswered := r.Final && !hasEffect && recorded.State != pb.Operation_STATE_WAITING && bytes.Equal(recorded.ItemHash, wanted.ItemHash)
	switch {
	case standsAsAnswered && (recorded.SubNode == wanted.SubNode || recorded.ModelTurn && wanted.ModelTurn):
		return Verdict{Action: Reuse, Operation: recorded}
	case r.Final, hasEffect && (recorded.SubNode != wanted.SubNode || isRefused):
		return r.decideChanged()
	}
	return r.Decide()
}

// IsSurvivable reports whether a node may go on from its sub-node's failure.
// It may not if that has left something to an operator, or an agent half way: a model would only try the write again.
func IsSurvivable(state *journal.State, call *pb.Operation, failure *fault.Error, need node.Need) bool {
	needsOperator := func(op *pb.Operation) bool { return op.InDoubt || op.NeedsLetter }
	below := state.OperationsUnder(journal.SlotOf(call.Slot).Into(call.SubNode))
	hasFallback := call.ModelTurn && need == node.Preferred
	// It failed its item once, and stays as it was although its write may have been settled as done since.
	endedItem := call.Final && !call.Handled && !hasFallback
	return !failure.Fatal && !endedItem && !slices.ContainsFunc(below, needsOperator) && !stoppedAfterWrite(state, below)
}

// stoppedAfterWrite reports whether some work has had an effect, and has then failed in a node that asks a model.
// A retry goes on from that turn, but another call would begin at the first.
func stoppedAfterWrite(state *journal.State, operations []*pb.Operation) bool {
	hasEffect := func(op *pb.Operation) bool { return HasEffect(state, op) }
	isUnfinishedTalk := func(op *pb.Operation) bool {
		if isFailedChild(op) {
			child, _, _ := FailedChild(op, state.Keyring()) // a result that cannot be read has failed its node already
			return child != nil && stoppedAfterWrite(child, child.Operations())
		}
		run := state.OwnRun(journal.SlotOf(op.Slot))
		return op.ModelTurn && (run == nil || run.Error != nil || state.End == nil)
	}
	return slices.ContainsFunc(operations, hasEffect) && slices.ContainsFunc(operations, isUnfinishedTalk)
}

// WritesFrom returns the writes that an item has made in a call to a sub-node, and in the calls after that one.
func WritesFrom(state *journal.State, call *pb.Operation) (writes []*pb.Operation) {
	for _, op := range state.ItemOperations(journal.SlotOf(call.Slot).First()) {
		if op.Slot.Call < call.Slot.Call || op.Kind != pb.Operation_KIND_SUB_NODE {
			continue
		}
		for _, part := range state.OperationsUnder(journal.SlotOf(op.Slot).Into(op.SubNode)) {
			if part.Kind != pb.Operation_KIND_SUB_NODE && HasEffect(state, part) {
				writes = append(writes, part)
			}
		}
	}
	return writes
}

// isOfMemory reports whether an operation is a memory's, which only notes what was said.
func (p *Plan) isOfMemory(op *pb.Operation) bool {
	path := journal.SlotOf(op.Slot).SubNodes()
	if path == nil {
		return false
	}
	sub := p.Node(path[len(path)-1])
	return sub != nil && sub.ServesAs(string(node.AsMemory))
}

// Handled is the state of a sub-node's failure that its caller has gone on from.
func Handled(failed *pb.Operation) *pb.Operation {
	op := copyOf(failed)
	op.Handled = true
	return op
}

// NoteSubNodes adds to a run which sub-nodes ran for the work, and the failures of theirs that it has gone on from.
func (w *Work) NoteSubNodes(run *journal.Run, state *journal.State) {
	for unit := 0; len(w.Node.SubNodes) > 0 && unit < len(w.Units); unit++ {
		for _, op := range state.OperationsUnder(w.Slot(unit)) {
			if op.Handled && !w.IsRepair() {
				run.Handled++
			}
			if hasRunSubNode(op) && !slices.Contains(run.SubNodes, op.SubNode) {
				run.SubNodes = append(run.SubNodes, op.SubNode)
			}
		}
	}
}

func hasRunSubNode(op *pb.Operation) bool {
	code := fault.Code(op.Error.GetCode())
	return op.Kind == pb.Operation_KIND_SUB_NODE && code != fault.Declined && code != fault.BadToolCall
}

// turnsToRepeat returns the changes that have a model asked again for the answer that an item's operations end in.
// That takes in the turns of a fallback, and those that tried to mend the answer.
func turnsToRepeat(state *journal.State, operations []*pb.Operation) (cleared []*pb.Operation) {
	for _, op := range slices.Backward(operations) {
		if !IsRecorded(op) {
			continue
		}
		if !op.ModelTurn || HasEffect(state, op) {
			break
		}
		for _, part := range append(state.OperationsUnder(journal.SlotOf(op.Slot).Into(op.SubNode)), op) {
			cleared = append(cleared, Cleared(part, part.Generation))
		}
	}
	return cleared
}

// CountsTokens reports whether a call to a model counts its turn's tokens. Recorded is what the call's slot held before, and may be nil.
// An answer that is reused has been counted by the call that got it, unless that call was cut off.
func CountsTokens(recorded *pb.Operation, isAnswerReused bool) bool {
	return !isAnswerReused || recorded.GetState() == pb.Operation_STATE_WAITING
}
