package engine

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// A model that takes a write for failed makes it again, under a new key. So it hears
// nothing while the write is in doubt, and is told when one took effect unbeknown to its tool.

const lostAnswerNotice = "The request took effect, but its answer was lost. Do not make it again."

// ToolEnding is how a call of a tool has ended.
type ToolEnding struct {
	Items []item.Item
	// Failure is nil for a success.
	Failure *fault.Error
}

// ForModel returns the ending that a model may be told of, for the tool whose operations begin at a slot.
func (e ToolEnding) ForModel(state *journal.State, slot journal.Slot) ToolEnding {
	if failure := doubtAmong(state.OperationsUnder(slot)); failure != nil && e.Failure == nil {
		return ToolEnding{Failure: failure}
	}
	lostAnswer := func(op *pb.Operation) bool {
		isAnswerless := op.Kind == pb.Operation_KIND_CALL && IsWrite(op) && op.State == pb.Operation_STATE_SUCCEEDED && op.SealedResult == nil
		return isAnswerless && state.Start.Replay != nil || tookEffectUnseen(state, op)
	}
	if !slices.ContainsFunc(state.ItemOperations(slot), lostAnswer) {
		return e
	}
	if e.Failure != nil {
		failure := *e.Failure
		failure.Message = lostAnswerNotice + " The tool then failed: " + failure.Message
		return ToolEnding{Failure: &failure}
	}
	notice := lostAnswerNotice
	if slices.ContainsFunc(e.Items, func(it item.Item) bool { return it.Object().Len() > 0 }) {
		notice += " Without that answer, the tool gave: " + item.JSON(item.JSONOf(e.Items))
	}
	return ToolEnding{Items: []item.Item{{JSON: item.NewObject(1).SetText(node.ResponseField, notice)}}}
}

// FailureAtEnd returns the failure of an execution that has run all its nodes, or nil. One that serves a model fails if it has handled a write in doubt.
func FailureAtEnd(state *journal.State) *fault.Error {
	if !state.Start.ServesModel {
		return nil
	}
	return doubtAmong(state.Operations())
}

func doubtAmong(operations []*pb.Operation) *fault.Error {
	at := slices.IndexFunc(operations, (*pb.Operation).GetInDoubt)
	if at < 0 {
		return nil
	}
	failure := fault.New(fault.OutcomeUnknown, "%s may or may not have taken effect, which a tool cannot leave to its model", operations[at].Summary)
	failure.Node = operations[at].Slot.Node
	return failure
}

// tookEffectUnseen reports whether an operator has settled a write as done, or a sub-workflow has lost an answer.
func tookEffectUnseen(state *journal.State, op *pb.Operation) bool {
	words := state.Start.Replay.GetSettled()
	return op.AnswerLost || len(words) > 0 && words[state.Key(op)]
}

// hasLostAnAnswer reports whether a write of an execution took effect without the nodes after it seeing so. That is also so for one that a redo has sent again.
func hasLostAnAnswer(state *journal.State) bool {
	isMadeGood := func(run *journal.Run) bool { return run.Redo && run.Released == nil && run.Handled == 0 }
	isUnseen := func(op *pb.Operation) bool { return tookEffectUnseen(state, op) }
	return slices.ContainsFunc(state.Runs.All(), isMadeGood) || slices.ContainsFunc(state.Operations(), isUnseen)
}
