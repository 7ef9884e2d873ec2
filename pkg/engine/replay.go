package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// Replay says where an ended execution is to go on from.
type Replay struct {
	// Start is the new execution's, with the operator's choices in its Replay field.
	Start *pb.Start
	// Before is the workflow version that the execution ran on, and After the one to go on with.
	Before, After *Plan
	// From names an earlier node to start at. FromScratch drops the trigger's
	// run as well, so the caller must record another.
	From        string
	FromScratch bool
	// UndoRules are those of the version to go on with.
	UndoRules UndoRules
}

// ErrNothingToResume means that an execution neither failed nor left a write in doubt.
var ErrNothingToResume = errors.New("the execution succeeded, so there is nothing to resume; name a node to run it again from")

// ErrFailedAtTrigger means that an execution has no items to resume with.
var ErrFailedAtTrigger = errors.New("the execution failed at its trigger; replay it with corrected input")

// ReplayStart opens the next execution of a chain, with an operator's choices.
func ReplayStart(before *pb.Start, after *Plan, choices *pb.Replay, now time.Time) *pb.Start {
	choices.Number, choices.Of = before.Replay.GetNumber()+1, before.Id
	return &pb.Start{
		Id: journal.ReplayID(before.Origin, choices.Number), Origin: before.Origin, Root: before.Root, Mode: journal.ModeRetry,
		WorkflowId: before.WorkflowId, VersionId: after.VersionID, Started: now.UnixNano(), Queue: before.Queue,
		Manual: before.Manual, Depth: before.Depth, HandlerDepth: before.HandlerDepth, Handles: before.Handles, Replay: choices,
	}
}

func (r Replay) rewinds() bool { return r.From != "" || r.FromScratch }

// Begin turns the state of an ended execution into that of its replay. It
// returns the earlier writes that the replay may repeat, under new keys.
func (r Replay) Begin(state *journal.State) (repeats []*pb.Operation, err error) {
	replay := r.Start.Replay
	r.noteCompleted(state)
	if replay.Undo {
		return nil, r.beginUndo(state)
	}
	undone, firstUndone := undoneWrites(state)
	agenda, err := r.agenda(state, firstUndone)
	if err != nil {
		return nil, err
	}
	r.keep(agenda)
	goesBack := r.rewinds() || firstUndone != nil
	replay.AfterUndo = goesBack && !r.rewinds()
	// Only an operator releases kept items; a parent's retry of its sub-workflow does not.
	releases := !goesBack && replay.Number > 0 && len(state.Kept()) > 0
	if releases {
		replay.Ready = addReleases(replay.Ready, state)
	}
	inDoubt := slices.ContainsFunc(state.Operations(), (*pb.Operation).GetInDoubt)
	if !goesBack && !releases && !inDoubt && state.End.Status == pb.Status_STATUS_SUCCESS {
		return nil, ErrNothingToResume
	}
	carried := newCarryOver(r, state, state.Runs.First(agenda.seen), releases)
	carried.undone = undone
	if err := carried.decide(); err != nil {
		return nil, err
	}
	if _, err := r.After.decodeSteps(slices.Concat(replay.Ready, replay.Waiting)); err != nil {
		return nil, err
	}
	link := state.Link
	if goesBack {
		link = linkAfter(r.Before, carried.runs.All(), link)
	} else if before := state.Unwind.GetLink(); before != nil {
		link = &pb.Link{Id: before.Id, Number: before.Number, Next: link.Next}
	}
	state.RecordStart(r.Start)
	state.RecordLink(link)
	for _, op := range carried.changed {
		state.RecordOperation(op)
	}
	return carried.repeats, nil
}

// keep notes in the start where the replay goes on.
func (r Replay) keep(agenda *Agenda) {
	replay := r.Start.Replay
	replay.KeptRuns, replay.Ready, replay.Waiting = uint32(agenda.seen), encodeSteps(agenda.due()), encodeSteps(agenda.waiting)
}

// WritesAhead returns the writes of the runs that a replay which has begun will make again, past its first, and may repeat.
// Only one that has gone back to a write that was undone has any.
func WritesAhead(plan *Plan, state *journal.State, rules UndoRules) (ahead []*pb.Operation) {
	first := journal.Slot{}
	if agenda, err := NewAgenda(plan, state); err == nil && agenda.Next() != nil {
		first.Node = agenda.Next().Node.Name
		first.Run = uint32(len(state.Runs.Of(first.Node)))
	}
	for _, op := range state.Operations() {
		slot := journal.SlotOf(op.Slot)
		inFirst := slot.Node == first.Node && slot.Run == first.Run
		if state.OwnRun(slot) != nil || inFirst || op.Kind == pb.Operation_KIND_SUB_NODE || !HasEffect(state, op) {
			continue
		}
		// After an undo, one with a rule is never repeated, and one that has lost its result always is.
		if n := plan.Compiled(slot.Node); n != nil && (!state.Start.Replay.AfterUndo || rules(n) == nil && op.Hash != nil) {
			ahead = append(ahead, op)
		}
	}
	return ahead
}

// undoneWrites returns the items whose writes were undone, and the earliest run of those.
func undoneWrites(state *journal.State) (undone map[journal.Slot]bool, first *journal.Run) {
	undone = map[journal.Slot]bool{}
	releasedBy := map[journal.Slot]*journal.Run{}
	for _, run := range releasesFrom(state, 0) {
		for _, released := range run.Released.Items {
			releasedBy[journal.Slot{Node: run.Node, Run: run.Released.Run, Item: released}] = run
		}
	}
	for _, undo := range state.Undos {
		if slot := journal.SlotOf(undo.Slot); undo.State == pb.Undo_STATE_DONE && undo.Child == 0 {
			undone[slot] = true
			if run := cmp.Or(releasedBy[slot], state.OwnRun(slot)); first == nil || run.Seq < first.Seq {
				first = run
			}
		}
	}
	return undone, first
}

// releasesFrom returns the runs that did kept items again, from a seq on.
func releasesFrom(state *journal.State, seq int) []*journal.Run {
	return slices.DeleteFunc(slices.Clone(state.Runs.All()[seq:]), func(run *journal.Run) bool { return run.Released == nil })
}

// agendaAtUndone returns what was due before the first run whose write was undone. Items that
// went on apart from their neighbours do so again, as later nodes know their writes by their places.
func (r Replay) agendaAtUndone(state *journal.State, first *journal.Run) (agenda *Agenda, err error) {
	if first.Released == nil {
		if agenda, err = r.agendaAt(state, first); err != nil {
			return nil, err
		}
	} else {
		agenda = &Agenda{plan: r.Before, runs: state.Runs.First(first.Seq)}
		agenda.Next()
	}
	for _, run := range releasesFrom(state, first.Seq) {
		n, origin := r.Before.Compiled(run.Node), state.Runs.Of(run.Node)[run.Released.Run]
		if n == nil || origin.Seq >= first.Seq {
			return nil, fmt.Errorf("node %q took some items later than the others, which a replay cannot follow; replay from node %q", run.Node, first.Node)
		}
		agenda.runLast(&Step{Node: n, Sources: run.Sources, Redo: run.Released})
	}
	return agenda, nil
}

// agenda returns what was due at the point where the replay begins. That is never after a write that was undone.
func (r Replay) agenda(state *journal.State, firstUndone *journal.Run) (*Agenda, error) {
	switch {
	case r.FromScratch:
		return &Agenda{}, nil
	case r.From == "" && firstUndone == nil:
		return r.agendaAtEnd(state)
	case r.From == "":
		return r.agendaAtUndone(state, firstUndone)
	}
	from := state.OwnRun(journal.Slot{Node: r.From})
	if from == nil {
		return nil, fmt.Errorf("node %q did not run in this execution", r.From)
	}
	if firstUndone != nil && firstUndone.Seq < from.Seq {
		return nil, fmt.Errorf("the write of node %q was undone, so a replay cannot start after it", firstUndone.Node)
	}
	return r.agendaAt(state, from)
}

// agendaAtEnd returns what was due when the execution failed or ended.
func (r Replay) agendaAtEnd(state *journal.State) (*Agenda, error) {
	runs := state.Runs
	if state.Unwind != nil {
		runs = runs.First(state.OwnRuns())
	}
	agenda, err := newAgenda(r.Before, runs, state.Start.Replay)
	if err != nil {
		return nil, err
	}
	agenda.Next()
	if last := runs.Last(); last != nil && last.Error != nil {
		if agenda.seen--; agenda.seen == 0 {
			return nil, ErrFailedAtTrigger
		}
	}
	return agenda, nil
}

// agendaAt returns what was due before a run. The trigger is not run again: the replay starts with what it gave.
func (r Replay) agendaAt(state *journal.State, run *journal.Run) (*Agenda, error) {
	agenda := &Agenda{plan: r.After, runs: state.Runs.First(max(run.Seq, 1))}
	if run.Seq > 0 {
		agenda.plan = r.Before
	}
	if next := agenda.Next(); run.Seq > 0 && (next == nil || next.Node.Name != run.Node) {
		return nil, fmt.Errorf("the workflow has changed ahead of node %q; replay from the start", run.Node)
	}
	return agenda, nil
}
