package engine

import (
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
// returns the earlier effects that the replay may repeat, under new keys.
func (r Replay) Begin(state *journal.State) (repeats []*pb.Operation, err error) {
	agenda, err := r.agenda(state)
	if err != nil {
		return nil, err
	}
	replay := r.Start.Replay
	replay.KeptRuns, replay.Ready, replay.Waiting = uint32(agenda.seen), encodeSteps(agenda.due()), encodeSteps(agenda.waiting)
	// Only an operator releases kept items; a parent's retry of its sub-workflow does not.
	releases := !r.rewinds() && replay.Number > 0 && len(state.Kept()) > 0
	if releases {
		replay.Ready = addReleases(replay.Ready, state)
	}
	inDoubt := slices.ContainsFunc(state.Operations(), (*pb.Operation).GetInDoubt)
	if !r.rewinds() && !releases && !inDoubt && state.End.Status == pb.Status_STATUS_SUCCESS {
		return nil, ErrNothingToResume
	}
	carried := newCarryOver(r, state, state.Runs.First(agenda.seen), releases)
	if err := carried.decide(); err != nil {
		return nil, err
	}
	if _, err := r.After.decodeSteps(slices.Concat(replay.Ready, replay.Waiting)); err != nil {
		return nil, err
	}
	link := state.Link
	if r.rewinds() {
		link = linkAfterRewind(r.Before, carried.runs, link)
	}
	state.RecordStart(r.Start)
	state.RecordLink(link)
	for _, op := range carried.changed {
		state.RecordOperation(op)
	}
	return carried.repeats, nil
}

// agenda returns what was due at the point where the replay begins.
func (r Replay) agenda(state *journal.State) (*Agenda, error) {
	if r.FromScratch {
		return &Agenda{}, nil
	}
	if r.From == "" {
		agenda, err := NewAgenda(r.Before, state)
		if err != nil {
			return nil, err
		}
		agenda.Next()
		if last := state.Runs.Last(); last != nil && last.Error != nil {
			if agenda.seen--; agenda.seen == 0 {
				return nil, ErrFailedAtTrigger
			}
		}
		return agenda, nil
	}
	runs := state.Runs.Of(r.From)
	if len(runs) == 0 {
		return nil, fmt.Errorf("node %q did not run in this execution", r.From)
	}
	// The trigger is not run again: the replay starts with what it gave.
	agenda := &Agenda{plan: r.After, runs: state.Runs.First(max(runs[0].Seq, 1))}
	if runs[0].Seq > 0 {
		agenda.plan = r.Before
	}
	if next := agenda.Next(); runs[0].Seq > 0 && (next == nil || next.Node.Name != r.From) {
		return nil, fmt.Errorf("the workflow has changed ahead of node %q; replay from the start", r.From)
	}
	return agenda, nil
}
