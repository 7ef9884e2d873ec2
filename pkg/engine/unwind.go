package engine

import (
	"cmp"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
)

// An execution that fails unwinds before it ends: each write that a rule covers gets an
// undo, and these run one at a time, the latest write's first. One that fails does not stop the others.

// UndoRules returns the rule that takes back a node's writes, or nil.
type UndoRules func(*Node) *policy.Undo

// UndosAfter returns the undos that a failure calls for, in their order. Without any, the execution just ends.
func UndosAfter(failure *fault.Error, plan *Plan, state *journal.State, rules UndoRules) []*pb.Undo {
	switch {
	case StatusOf(failure) == pb.Status_STATUS_CANCELED && !AsksForUndo(failure):
	case failure.Code == fault.StateLost: // the writes that are known may have been undone, or built on, since
	case failure.Code == fault.RequestChanged && failure.Fatal: // a replay has stopped only to ask an operator
	default:
		return dueUndos(plan, state, rules, AsksForUndo(failure))
	}
	return nil
}

// BeginUnwinding records that an execution has failed at a node, and the undos that follow.
func BeginUnwinding(plan *Plan, state *journal.State, failure *fault.Error, at string, undos []*pb.Undo) {
	recordLooseEnds(plan, state)
	recordUnwind(state, &pb.Unwind{Cause: state.Mask.EncodeError(failure), Node: at, Requested: AsksForUndo(failure)}, undos)
}

func recordLooseEnds(plan *Plan, state *journal.State) {
	for _, op := range LooseEnds(plan, state) {
		state.RecordOperation(op)
	}
}

func recordUnwind(state *journal.State, unwind *pb.Unwind, undos []*pb.Undo) {
	unwind.Runs, unwind.Link = uint32(state.OwnRuns()), cmp.Or(state.Unwind.GetLink(), state.Link)
	state.RecordUnwind(unwind)
	// New ones are numbered in this order too, so each is recorded after those with lower numbers.
	for _, undo := range undos {
		state.RecordUndo(undo)
	}
}

// dueUndos returns an undo for each item with a write that stands, and that the rules cover or an earlier undo failed on.
func dueUndos(plan *Plan, state *journal.State, rules UndoRules, requested bool) (due []*pb.Undo) {
	earlier := map[journal.Slot]*pb.Undo{}
	for _, undo := range state.Undos {
		earlier[journal.SlotOf(undo.Slot)] = undo
	}
	for _, op := range state.Operations() {
		slot := journal.SlotOf(op.Slot)
		n := plan.Compiled(slot.Node)
		if slot != slot.OfItem() || op.Undo != 0 || n == nil {
			continue
		}
		undo := undoOfItem(plan, state, slot, rules(n), requested)
		before := earlier[slot]
		switch {
		case before.GetState() == pb.Undo_STATE_DONE && before.Child == 0:
			continue
		case undo == nil && before.GetState() == pb.Undo_STATE_FAILED: // its rule has gone
			undo = &pb.Undo{Branch: before.Branch, Summary: before.Summary, Key: before.Key, BusinessKeys: before.BusinessKeys, Child: before.Child}
		case undo == nil:
			continue
		}
		undo.Slot, undo.WorkflowName, undo.Number = op.Slot, plan.Name, before.GetNumber()
		if before != nil && slices.ContainsFunc(state.OperationsOfUndo(before), hasReached) {
			undo.Inputs = before.Inputs
		}
		due = append(due, undo)
	}
	seq := func(undo *pb.Undo) int { return seqOf(state, journal.SlotOf(undo.Slot)) }
	slices.SortFunc(due, func(a, b *pb.Undo) int {
		return cmp.Or(cmp.Compare(seq(b), seq(a)), cmp.Compare(b.Slot.Item, a.Slot.Item), cmp.Compare(b.Key, a.Key))
	})
	count := uint32(len(state.Undos))
	for _, undo := range due {
		if undo.Number == 0 {
			count++
			undo.Number = count
		}
	}
	return due
}

// seqOf returns the seq of an operation's run. One that the execution has not got to comes after all others.
func seqOf(state *journal.State, slot journal.Slot) int {
	if run := state.OwnRun(slot); run != nil {
		return run.Seq
	}
	return state.OwnRuns()
}

func hasReached(op *pb.Operation) bool { return IsWrite(op) && (op.Reached || op.InDoubt) }

// undoOfItem returns nil if the item has nothing to undo. The rule may be nil.
func undoOfItem(plan *Plan, state *journal.State, slot journal.Slot, rule *policy.Undo, requested bool) (undo *pb.Undo) {
	covered := rule != nil && (requested || !rule.OnRequest)
	if !covered && !requested {
		return nil
	}
	for _, op := range state.OperationsUnder(slot) {
		switch {
		case requested && isFailedChild(op):
			return &pb.Undo{Child: op.Child, Summary: op.Summary, Key: state.Key(op)}
		case covered && isOwnWrite(op) && !plan.isOfMemory(op) && (!op.Completed || state.Start.Replay.GetUndo()):
			undo = cmp.Or(undo, &pb.Undo{Branch: rule.Node, Summary: op.Summary, Key: state.Key(op)})
			undo.BusinessKeys = append(undo.BusinessKeys, businessKeysOf(op)...)
		}
	}
	return undo
}

// isOwnWrite is false for a write that another execution had made under the same business key.
func isOwnWrite(op *pb.Operation) bool {
	return isMade(op) && op.Kind != pb.Operation_KIND_SUB_NODE && !op.Reused
}

func isFailedChild(op *pb.Operation) bool {
	return op.Kind == pb.Operation_KIND_CHILD && op.State == pb.Operation_STATE_FAILED && op.SealedResult != nil
}

func businessKeysOf(op *pb.Operation) []string {
	if op.BusinessKey != "" {
		return []string{op.BusinessKey}
	}
	return op.BusinessKeysBelow
}

// undosBelow returns the undos of the sub-workflows that failed under an execution.
func undosBelow(state *journal.State) (undos []*pb.Undo) {
	for _, op := range state.Operations() {
		if !op.HasUndosBelow || !isFailedChild(op) {
			continue
		}
		var child pb.ChildResult
		// A result that cannot be opened has failed its node already.
		if state.Keyring().OpenMessage(op.SealedResult, &child) == nil {
			undos = append(undos, child.Undos...)
		}
	}
	return undos
}

// RecordEnd closes an execution. The interruption, which may be nil, is what the undos that are left fail with.
func RecordEnd(plan *Plan, state *journal.State, end *pb.End, interruption *fault.Error) {
	recordLooseEnds(plan, state)
	for undo := state.NextUndo(); undo != nil; undo = state.NextUndo() {
		state.RecordUndo(EndedUndo(state, undo, interruption))
	}
	end.UndosBelow = undosBelow(state)
	state.RecordEnd(end)
}

// EndedUndo is the state of an undo that has come to its end, with a failure or without.
func EndedUndo(state *journal.State, undo *pb.Undo, failure *fault.Error) *pb.Undo {
	ended := proto.CloneOf(undo)
	if ended.State = pb.Undo_STATE_DONE; failure != nil {
		ended.State, ended.Error = pb.Undo_STATE_FAILED, state.Mask.EncodeError(failure)
		ended.Error.Detail, ended.Error.Stack = nil, ""
		ended.HalfDone = hasTakenEffect(state, undo)
	}
	return ended
}

func hasTakenEffect(state *journal.State, undo *pb.Undo) bool {
	return slices.ContainsFunc(state.OperationsOfUndo(undo), func(op *pb.Operation) bool { return HasEffect(state, op) })
}

// AlertsAfterUndo reports whether an execution that ends with an error starts the error workflow.
// One that an operator started only to undo has the failure of the one before it, which has been reported.
func AlertsAfterUndo(state *journal.State) bool {
	failed := func(undo *pb.Undo) bool { return undo.State != pb.Undo_STATE_DONE }
	return !state.Start.Replay.GetUndo() || slices.ContainsFunc(slices.Concat(state.Undos, undosBelow(state)), failed)
}

// ErrProgressLost means that nothing says which of an execution's writes stand.
var ErrProgressLost = errors.New("its progress was lost, so nothing says which of its writes are left to undo")

// noteCompleted marks the writes of an execution that has succeeded, as far as rules cover them.
func (r Replay) noteCompleted(state *journal.State) {
	if state.End.Status != pb.Status_STATUS_SUCCESS || r.UndoRules == nil {
		return
	}
	for _, op := range state.Operations() {
		if n := r.After.Compiled(op.Slot.Node); n != nil && isOwnWrite(op) && !op.Completed && r.UndoRules(n) != nil {
			completed := proto.CloneOf(op)
			completed.Completed = true
			state.RecordOperation(completed)
		}
	}
}

// UndoesCompleted reports whether an undo takes back a write with which an execution has succeeded.
func UndoesCompleted(state *journal.State, undo *pb.Undo) bool {
	return slices.ContainsFunc(state.OperationsUnder(journal.SlotOf(undo.Slot)), (*pb.Operation).GetCompleted)
}

// beginUndo is Begin for a replay that only unwinds. It keeps every run, and what was due, for a later replay.
func (r Replay) beginUndo(state *journal.State) error {
	if IsLost(state) {
		return ErrProgressLost
	}
	agenda, err := r.agendaAtEnd(state)
	if errors.Is(err, ErrFailedAtTrigger) {
		agenda = &Agenda{}
	} else if err != nil {
		return err
	}
	r.keep(agenda)
	summary := state.Summary("")
	unwind, rules := &pb.Unwind{Cause: state.End.Error, Node: cmp.Or(state.End.Node, summary.Node), Requested: true}, r.UndoRules
	if unwind.Cause == nil && summary.NotUndone > 0 { // it has succeeded, and only finishes what its sub-workflows left
		unwind.Node, rules = "", func(*Node) *policy.Undo { return nil }
	} else if unwind.Cause == nil {
		unwind.Cause = state.Mask.EncodeError(fault.Fatal(fault.Halted, "the execution was undone"))
	}
	link, words := state.Link, carryOver{Replay: r, finality: newFinality(r.Before, state, state.Runs)}
	state.RecordStart(r.Start)
	state.RecordLink(link)
	for _, op := range state.Operations() {
		if next := words.carryIntoUndo(op); next != op {
			state.RecordOperation(next)
		}
	}
	recordUnwind(state, unwind, dueUndos(r.After, state, rules, true))
	return nil
}
