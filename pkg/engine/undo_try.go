package engine

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// UndoTry is one go at an undo's branch. Its first run stands for the node that wrote, and holds that one item's result.
type UndoTry struct {
	*Agenda
	state *journal.State
	undo  *pb.Undo
	// made counts each node's runs after that one, up to counted.
	counted int
	made    map[string]int
	// earlier holds each node's runs in the tries before, as far as any of them got.
	earlier map[string][]*journal.Run
}

// BeginUndo records the start of an undo's try, on the result of its write.
// A resume URL that was given out for the execution's own work, or for another undo, does not end its waits.
func BeginUndo(plan *Plan, state *journal.State, undo *pb.Undo, result []item.Item, now time.Time) {
	if plan.takesCalls {
		var earlier []*journal.Run
		if len(undo.Inputs) > 0 {
			earlier = runsOfTry(state, undo.Inputs[len(undo.Inputs)-1])
		}
		state.RecordLink(linkAfter(plan, earlier, state.Link))
	}
	begun := proto.CloneOf(undo)
	begun.State, begun.Inputs = pb.Undo_STATE_BEGUN, append(begun.Inputs, uint32(len(state.Runs.All())))
	state.RecordUndo(begun)
	state.AddRun(&journal.Run{Node: undo.Slot.Node, Started: now, Outputs: [][]item.Item{result}, Undo: undo.Number, SlotRun: undo.Slot.Run})
}

// NewUndoTry takes up an undo that has begun. It keeps up with the state as runs are recorded.
func NewUndoTry(plan *Plan, state *journal.State, undo *pb.Undo) *UndoTry {
	first := int(undo.Inputs[len(undo.Inputs)-1])
	u := &UndoTry{
		Agenda: &Agenda{plan: plan, runs: state.Runs, seen: first + 1, first: first}, state: state, undo: undo,
		counted: first + 1, made: map[string]int{}, earlier: map[string][]*journal.Run{},
	}
	if undo.Child != 0 {
		u.runNext(RepeatOf(plan, state, undo))
		return u
	}
	u.runNext(&Step{Node: plan.Compiled(undo.Branch), Sources: []journal.Source{{Run: first}}})
	for _, input := range undo.Inputs[:len(undo.Inputs)-1] {
		u.noteEarlier(runsOfTry(state, input))
	}
	return u
}

// runsOfTry returns the runs that followed a try's input.
func runsOfTry(state *journal.State, input uint32) []*journal.Run {
	runs := state.Runs.All()[input+1:]
	if next := slices.IndexFunc(runs, (*journal.Run).IsUndoInput); next >= 0 {
		return runs[:next]
	}
	return runs
}

func (u *UndoTry) noteEarlier(runs []*journal.Run) {
	made := map[string]int{}
	for _, run := range runs {
		if at := made[run.Node]; at < len(u.earlier[run.Node]) {
			u.earlier[run.Node][at] = run
		} else {
			u.earlier[run.Node] = append(u.earlier[run.Node], run)
		}
		made[run.Node]++
	}
}

// RepeatOf returns the step that does an undo's item of its node again, and nothing after it. That run must be in the journal.
func RepeatOf(plan *Plan, state *journal.State, undo *pb.Undo) *Step {
	slot := journal.SlotOf(undo.Slot)
	return &Step{Node: plan.Compiled(slot.Node), Sources: state.OwnRun(slot).Sources, Redo: &pb.Redo{Run: slot.Run, Items: []uint32{slot.Item}}}
}

// Next returns the step to run. Without one the try is over, with its failure if it has one.
// It records the runs that an earlier try had finished, which are not made again.
func (u *UndoTry) Next() (*Step, *fault.Error) {
	for {
		step, last := u.Agenda.Next(), u.runs.Last()
		switch {
		case u.undo.Child != 0 && last.Seq > u.first:
			return nil, u.childFailure(last)
		case last.Error != nil || step == nil:
			return nil, last.Error
		}
		for ; u.counted <= last.Seq; u.counted++ {
			u.made[u.runs.All()[u.counted].Node]++
		}
		name := step.Node.Name
		step.Undo, step.RunsInUndo, step.Afresh = u.undo, u.made[name], step.Afresh || u.made[name] == 0
		if u.made[name] >= len(u.earlier[name]) {
			return step, nil
		}
		earlier := u.earlier[name][u.made[name]]
		if earlier.Error != nil {
			step.SlotRun = &earlier.SlotRun
			return step, nil
		}
		u.state.AddRun(u.carried(earlier, step))
	}
}

// childFailure is nil if the sub-workflow was resumed. It then reports the failure that it had, and its undos with it.
func (u *UndoTry) childFailure(last *journal.Run) *fault.Error {
	switch op := u.state.Operation(journal.SlotOf(u.undo.Slot)); {
	case isFailedChild(op) && op.Child != u.undo.Child:
		return nil
	case last.Error != nil:
		return last.Error
	}
	return fault.New(fault.UndoFailed, "the sub-workflow could not be resumed")
}

// carried makes a finished run the node's latest again, so that expressions read this item's data and not another undo's.
func (u *UndoTry) carried(earlier *journal.Run, step *Step) *journal.Run {
	run := &journal.Run{
		Node: earlier.Node, Sources: step.Sources, Started: earlier.Started, Outputs: earlier.Outputs, Note: earlier.Note,
		Undo: earlier.Undo, SlotRun: earlier.SlotRun, Link: earlier.Link,
	}
	if cursor, isLoop := earlier.Cursor(); isLoop {
		runs := u.runs.Of(run.Node)
		if cursor.FirstRun = len(runs); cursor.Pass > 0 {
			before, _ := runs[len(runs)-1].Cursor()
			cursor.FirstRun = before.FirstRun
		}
		run.Note = cursor.Note()
	}
	return run
}

// SharedWrite returns the failure of an undo whose write another execution has gone on from, or nil. An operator who has been told may undo it all the same.
func SharedWrite(state *journal.State, sharedWith uint64) *fault.Error {
	if sharedWith == 0 || state.Start.Replay.GetUndo() {
		return nil
	}
	return fault.New(fault.UndoFailed, "execution %d has gone on from this write, under the same business key", sharedWith)
}

// ClaimAfter returns what an undo that has ended means for the business keys of its write.
func ClaimAfter(ended *pb.Undo) pb.Claim_Undo {
	switch {
	case ended.State == pb.Undo_STATE_DONE:
		return pb.Claim_UNDO_DONE
	case ended.HalfDone:
		return pb.Claim_UNDO_HALF_DONE
	}
	return pb.Claim_UNDO_UNSPECIFIED
}
