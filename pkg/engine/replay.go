package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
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

// Begin turns the state of an ended execution into that of its replay. It
// returns the earlier effects that the replay may repeat, under new keys.
func (r Replay) Begin(state *journal.State) (repeats []*pb.Operation, err error) {
	agenda, err := r.agenda(state)
	if err != nil {
		return nil, err
	}
	replay := r.Start.Replay
	replay.KeptRuns, replay.Ready, replay.Waiting = uint32(agenda.seen), encodeSteps(agenda.ready), encodeSteps(agenda.waiting)
	rewound := r.From != "" || r.FromScratch
	// Only an operator releases kept items; a parent's retry of its sub-workflow does not.
	releases := !rewound && replay.Number > 0 && len(state.Kept()) > 0
	if releases {
		replay.Ready = addReleases(replay.Ready, state)
	}
	if !rewound && !releases && state.End.Status == pb.Status_STATUS_SUCCESS && !slices.ContainsFunc(state.Operations(), (*pb.Operation).GetInDoubt) {
		return nil, ErrNothingToResume
	}
	kept := state.Runs.First(agenda.seen)

	var changed []*pb.Operation
	for _, op := range state.Operations() {
		finished := int(op.Slot.Run) < len(kept.Of(op.Slot.Node))
		if releases && state.IsKept(journal.SlotOf(op.Slot)) {
			finished = false
		}
		next := settle(op, state.Key(op), replay.Settled)
		switch {
		case next.State == pb.Operation_STATE_UNSPECIFIED:
		case finished:
			if op.InDoubt && next.State != pb.Operation_STATE_SUCCEEDED && (!next.InDoubt || next.Repeatable || op.Child != 0) {
				replay.Ready, next = addRedo(replay.Ready, op.Slot, kept), copyOf(next)
				next.Try, next.SealedResult = 0, op.SealedResult
			}
		case rewound && next.Reached && node.Effect(op.Effect) != node.Read:
			repeats, next = append(repeats, op), Cleared(op, op.Generation+1)
		case rewound, wasRefused(next):
			next = Cleared(op, op.Generation+generationStep(next))
		case next.State == pb.Operation_STATE_FAILED && next.Try > state.Tries(journal.Slot{Node: op.Slot.Node, Run: op.Slot.Run, Item: op.Slot.Item}).Failed:
			// The execution ended in the middle of this try. The replay's first has the same number, and must not take this failure for its own.
			next = copyOf(next)
			next.Try, next.SealedResult = 0, op.SealedResult
		}
		if next != op {
			changed = append(changed, next)
		}
	}
	if _, err := r.After.decodeSteps(slices.Concat(replay.Ready, replay.Waiting)); err != nil {
		return nil, err
	}
	state.RecordStart(r.Start)
	for _, op := range changed {
		state.RecordOperation(op)
	}
	return repeats, nil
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

// settle applies an operator's word to a write in doubt.
func settle(op *pb.Operation, key string, settled map[string]bool) *pb.Operation {
	done, known := settled[key]
	switch {
	case !op.InDoubt || !known:
		return op
	case done:
		return Succeeded(op, nil)
	}
	next := copyOf(op)
	next.InDoubt, next.Try = false, 0
	return next
}

func wasRefused(op *pb.Operation) bool {
	return op.State == pb.Operation_STATE_FAILED && !op.Reached && fault.Delivery(op.Error.GetDelivery()) == fault.Refused
}

// generationStep is 1 if every attempt was refused: an API may have stored that refusal under the key.
func generationStep(op *pb.Operation) uint32 {
	if wasRefused(op) {
		return 1
	}
	return 0
}

// addRedo makes the replay send a write again whose failure the workflow had
// handled. The workflow has gone on without it, so nothing after it runs twice.
func addRedo(ready []*pb.Step, slot *pb.Slot, kept *journal.Runs) []*pb.Step {
	for _, step := range ready {
		if step.Node == slot.Node && step.Redo != nil && !step.Redo.Onward && step.Redo.Run == slot.Run {
			if !slices.Contains(step.Redo.Items, slot.Item) {
				step.Redo.Items = append(step.Redo.Items, slot.Item)
			}
			return ready
		}
	}
	sources := journal.EncodeSources(kept.Of(slot.Node)[slot.Run].Sources)
	return slices.Insert(ready, 0, &pb.Step{Node: slot.Node, Sources: sources, Redo: &pb.Redo{Run: slot.Run, Items: []uint32{slot.Item}}})
}
