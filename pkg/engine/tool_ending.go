package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// ToolEnding is how a call of a tool has ended.
type ToolEnding struct {
	Tool  string
	Items []item.Item
	// Failure is nil for a success.
	Failure *fault.Error
	// Skipped is true if a replay has counted the call, or a request of it, as done.
	Skipped bool
}

// ForModel returns the ending that a model may be told of, for the tool whose operations begin at a slot.
// A model that takes a write for failed makes it again, under a new key. So it hears nothing
// while the write is in doubt, and is told when one has taken effect without its tool seeing so.
func (e ToolEnding) ForModel(state *journal.State, slot journal.Slot) ToolEnding {
	if doubt := doubtAmong(state.OperationsUnder(slot)); doubt != nil && e.Failure == nil {
		return ToolEnding{Failure: doubt}
	}
	writers := e.lostAnswers(state, slot)
	if writers == nil {
		return e
	}
	notice := fmt.Sprintf("The request of %s took effect, but its answer was lost. Do not make it again.", strings.Join(writers, " and of "))
	if e.Failure != nil {
		failure := *e.Failure
		failure.Message = notice + " The tool then failed: " + failure.Message
		return ToolEnding{Failure: &failure}
	}
	if slices.ContainsFunc(e.Items, func(it item.Item) bool { return it.Object().Len() > 0 }) {
		notice += " Without that answer, the tool gave: " + item.JSON(item.JSONOf(e.Items))
	}
	return ToolEnding{Items: []item.Item{{JSON: item.NewObject(1).SetText(node.ResponseField, notice)}}}
}

// lostAnswers names the tool, or the nodes of its sub-workflow, whose writes took effect unseen.
func (e ToolEnding) lostAnswers(state *journal.State, slot journal.Slot) (writers []string) {
	if e.Skipped {
		return []string{e.Tool}
	}
	for _, op := range state.ItemOperations(slot) {
		hasNoResult := state.Start.Replay != nil && op.Kind == pb.Operation_KIND_CALL && isMade(op) && op.SealedResult == nil
		if hasNoResult || isSettledAsDone(state, op) {
			return []string{e.Tool}
		}
		writers = append(writers, op.LostAnswers...)
	}
	return writers
}

// lostAnswersOfChild names the nodes whose writes stand, although the execution went on without their answers.
func lostAnswersOfChild(state *journal.State) (writers []string) {
	undone, redone := map[journal.Slot]bool{}, map[string]bool{}
	for _, undo := range state.Undos {
		undone[journal.SlotOf(undo.Slot)] = undo.State == pb.Undo_STATE_DONE
	}
	for _, run := range state.Runs.All() {
		redone[run.Node] = redone[run.Node] || run.Redo && run.Released == nil // that feeds no other node
	}
	for _, op := range state.Operations() {
		switch slot := journal.SlotOf(op.Slot); {
		case undone[slot.OfItem()]:
		case isSettledAsDone(state, op), redone[slot.Node] && isMade(op):
			writers = append(writers, slot.Node)
		default:
			writers = append(writers, op.LostAnswers...)
		}
	}
	slices.Sort(writers)
	return slices.Compact(writers)
}

func isSettledAsDone(state *journal.State, op *pb.Operation) bool {
	words := state.Start.Replay.GetSettled()
	return len(words) > 0 && words[state.Key(op)]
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
