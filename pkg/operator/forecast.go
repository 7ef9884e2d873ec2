package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/worker/gate"
)

// Forecast is what a replay would do about the writes of the executions before it.
type Forecast struct {
	// Repeats are the writes that would be made again. If ProgressLost, there may be others.
	Repeats      []engine.Write
	ProgressLost bool
	// Skippable counts those of the Repeats that succeeded with a request that now differs, and that can count as done instead.
	Skippable int
	// MayRepeat are the writes that stand, that a replay after an undo gets to again, and that it sends only if their requests then differ.
	MayRepeat []engine.Write
	// Keyed are the writes that the replay goes back past, and that are not sent again if their business keys come out the same.
	Keyed []engine.Write
	// Unsettled are the writes in doubt that need an operator's word first.
	Unsettled []engine.Write
	// Undos are those that a request to undo would run.
	Undos []*pb.Undo

	// harm is what a request to undo would do to work that is complete, or "".
	harm string
	// keysMayChange is true if corrected input can give a keyed write another key.
	keysMayChange bool
	// children are the sub-workflows that the replay does not await, if the execution was stopped.
	children []uint64
}

// NeedsConfirmation reports whether the replay starts only if the operator allows repeats.
func (f Forecast) NeedsConfirmation() bool {
	return f.Repeats != nil || f.ProgressLost || f.keysMayChange || f.harm != ""
}

// objection says why the replay must not start, or is "".
func (f Forecast) objection(request ReplayRequest) string {
	switch {
	case len(f.Unsettled) > 0 && !request.Undo: // it would only fail and alert again
		return f.Unsettled[0].Summary + " is in doubt; settle it first"
	case request.Confirm || !f.NeedsConfirmation():
		return ""
	case f.harm != "":
		return f.harm + ", so undoing it needs confirmation"
	case f.ProgressLost:
		return "the execution's progress was lost, so the replay may repeat any of its writes, and needs confirmation"
	case f.Repeats == nil:
		return fmt.Sprintf("the replay would repeat %s if the corrected input changes its business key, and needs confirmation", f.Keyed[0].Summary)
	}
	repeated := fmt.Sprintf("%d writes", len(f.Repeats))
	if len(f.Repeats) == 1 {
		repeated = f.Repeats[0].Summary
	}
	if f.Skippable == len(f.Repeats) {
		return "the replay must skip changed requests or be confirmed, as it would repeat " + repeated + " with other content"
	}
	return "the replay would repeat " + repeated + ", and needs confirmation"
}

// leftInDoubt says what a request to undo leaves to an operator, or is "".
func (f Forecast) leftInDoubt() string {
	if len(f.Unsettled) == 0 {
		return ""
	}
	return f.Unsettled[0].Summary + " is in doubt, and is not undone unless it is settled as done"
}

// forecaster looks through a replay, and through the sub-workflows that it would resume. It sends nothing.
type forecaster struct {
	*Operator
	Forecast
	stopped bool
}

func (o *Operator) forecast(ctx context.Context, latest *pb.Record, request ReplayRequest) (Forecast, error) {
	request.Confirm = false
	begun, err := o.begin(ctx, latest, request)
	if err != nil {
		return Forecast{}, err
	}
	f := forecaster{Operator: o, stopped: latest.Summary.Status == pb.Status_STATUS_CANCELED}
	f.ProgressLost = latest.Summary.ErrorCode == string(fault.StateLost)
	if err := f.look(ctx, begun, latest.Journal); err != nil {
		return Forecast{}, err
	}
	f.keysMayChange = request.Input != nil && f.Keyed != nil
	doubts, err := engine.JournalDoubts(latest.Journal, o.Environment.Keyring)
	for i := 0; request.Undo && i < len(doubts); i++ {
		doubts[i].Repeatable = false // an undo sends nothing again, so only an operator's word ends a doubt
	}
	f.Unsettled = f.notRepeated(engine.Unsettled(doubts, latest.Settled))
	return f.Forecast, err
}

// notRepeated leaves out the doubts that a confirmed repeat takes the place of.
func (f *forecaster) notRepeated(doubts []engine.Write) []engine.Write {
	repeated := map[string]bool{}
	for _, write := range f.Repeats {
		repeated[write.Key] = true
	}
	return slices.DeleteFunc(doubts, func(doubt engine.Write) bool {
		return repeated[doubt.Key] || slices.ContainsFunc(doubt.Within, func(key string) bool { return repeated[key] })
	})
}

// add lists a write that the replay would ask for again, and reports whether its business key keeps it from being sent.
func (f *forecaster) add(ctx context.Context, begun begunReplay, op *pb.Operation) (keyed bool, err error) {
	if op.BusinessKey != "" && f.Environment.GivesBusinessKeys(begun.plan, op.Slot.Node) {
		var claim *pb.Claim
		claim, err = gate.ReadClaim(ctx, f.Ledger, op.BusinessKey)
		keyed = claim.Done && claim.Undo != pb.Claim_UNDO_DONE
	}
	if write := engine.WriteOf(begun.state.Start.Root, op); keyed {
		f.Keyed = append(f.Keyed, write)
	} else {
		f.Repeats = append(f.Repeats, write)
	}
	return keyed, err
}

// addFrom lists the writes that an agent may make again, once it has left its recorded path at a call to a sub-node.
func (f *forecaster) addFrom(ctx context.Context, begun begunReplay, call *pb.Operation) (err error) {
	before := len(f.Repeats)
	for _, op := range engine.WritesFrom(begun.state, call) {
		if _, err := f.add(ctx, begun, op); err != nil {
			return err
		}
	}
	if len(f.Repeats) == before { // the other path needs a confirmation all the same
		_, err = f.add(ctx, begun, call)
	}
	return err
}

// look adds what a replay that has begun would do. Earlier is the journal that it goes on from.
func (f *forecaster) look(ctx context.Context, begun begunReplay, earlier []byte) error {
	state := begun.state
	if state.Unwind != nil {
		return f.lookAtUndos(ctx, begun)
	}
	for _, op := range begun.repeats {
		if _, err := f.add(ctx, begun, op); err != nil {
			return err
		}
	}
	changed, err := f.rehearse(ctx, begun, earlier)
	if err != nil {
		return err
	}
	restarted := map[journal.Slot]bool{}
	for _, encoded := range changed {
		slot := journal.SlotOf(encoded)
		restarted[slot] = true
		op := state.Operation(slot)
		if op.Kind == pb.Operation_KIND_SUB_NODE {
			if err := f.addFrom(ctx, begun, op); err != nil {
				return err
			}
		} else if keyed, err := f.add(ctx, begun, op); err != nil {
			return err
		} else if keyed {
			return fmt.Errorf("%w: %s now differs, and its business key allows no second write; skip changed requests, or change the rule's scope", ErrCannotReplay, op.Summary)
		}
		if op.State == pb.Operation_STATE_SUCCEEDED {
			f.Skippable++
		}
	}
	for _, op := range engine.WritesAhead(begun.plan, state, f.Environment.UndoRules(begun.plan)) {
		f.MayRepeat = append(f.MayRepeat, engine.WriteOf(state.Start.Root, op))
	}
	for _, op := range state.Operations() {
		switch {
		case restarted[journal.SlotOf(op.Slot)] && op.Kind == pb.Operation_KIND_CHILD:
		case op.Reused:
			if err := f.checkReused(ctx, op); err != nil {
				return err
			}
		case engine.ResumesChild(state, op):
			if err := f.lookAtChild(ctx, state, op); err != nil {
				return err
			}
		case f.stopped && op.Child != 0:
			f.children = append(f.children, op.Child)
		}
	}
	return nil
}

// checkReused refuses to go on from another execution's write that has been undone since.
func (f *forecaster) checkReused(ctx context.Context, op *pb.Operation) error {
	claim, err := gate.ReadClaim(ctx, f.Ledger, op.BusinessKey)
	if err != nil || claim.Undo == pb.Claim_UNDO_UNSPECIFIED {
		return err
	}
	return fmt.Errorf("%w: it took the result of %s from execution %d, and that write has been undone, or is being; replay from node %q",
		ErrCannotReplay, op.Summary, claim.Execution, op.Slot.Node)
}

func (f *forecaster) lookAtUndos(ctx context.Context, begun begunReplay) error {
	state := begun.state
	inputs := engine.UndoInputs{Plan: begun.plan, State: state}
	for _, undo := range state.DueUndos() {
		var err error
		switch failure := inputs.Check(undo); {
		case failure != nil:
			f.Undos = append(f.Undos, engine.EndedUndo(state, undo, failure))
		case undo.Child != 0:
			err = f.lookAtChild(ctx, state, state.Operation(journal.SlotOf(undo.Slot)))
		default:
			f.Undos = append(f.Undos, undo)
			err = f.lookForHarm(ctx, state, undo)
		}
		if err != nil && !errors.Is(err, engine.ErrProgressLost) {
			return err
		}
	}
	return nil
}

func (f *forecaster) lookForHarm(ctx context.Context, state *journal.State, undo *pb.Undo) error {
	if engine.UndoesCompleted(state, undo) {
		f.harm = "the execution has succeeded with " + undo.Summary
	}
	for _, key := range undo.BusinessKeys {
		claim, err := gate.ReadClaim(ctx, f.Ledger, key)
		if err != nil {
			return err
		}
		if claim.SharedWith != 0 {
			f.harm = fmt.Sprintf("execution %d has gone on from %s, under the same business key", claim.SharedWith, undo.Summary)
		}
	}
	return nil
}

// rehearse returns the places of the recorded writes in whose place the first node would now ask for others.
func (f *forecaster) rehearse(ctx context.Context, begun begunReplay, earlier []byte) ([]*pb.Slot, error) {
	state := begun.state
	agenda, err := engine.NewAgenda(begun.plan, state)
	if err != nil || agenda.Next() == nil {
		return nil, err
	}
	if work := engine.NewWork(agenda.Next(), state.Runs); !work.IsBoundByWrites(state) {
		return nil, nil
	}
	capacity.AccountOf(ctx).Yield() // the worker may be this process
	return f.Dispatcher.Rehearse(ctx, cmp.Or(agenda.Next().Node.Queue, state.Start.Queue), slices.Concat(earlier, state.Drain()))
}

func (f *forecaster) lookAtChild(ctx context.Context, above *journal.State, op *pb.Operation) error {
	parent := above.Start
	state, earlier, err := engine.FailedChild(op, f.Environment.Keyring)
	if state == nil || err != nil {
		return err
	}
	before := state.Start
	f.ProgressLost = f.ProgressLost || engine.IsLost(state) && above.Unwind == nil
	child, err := f.versions(ctx, before, parent.Replay.Published && f.isDeployed(ctx, before.WorkflowId))
	if err != nil {
		return err
	}
	child.Start = &pb.Start{
		Id: parent.Id, Root: before.Root, WorkflowId: before.WorkflowId, VersionId: child.After.VersionID,
		Queue: before.Queue, Depth: before.Depth, Replay: engine.ChildReplay(above, op, before),
	}
	repeats, err := child.Begin(state)
	if errors.Is(err, engine.ErrFailedAtTrigger) {
		return nil // it starts afresh
	} else if err != nil {
		return fmt.Errorf("%w: workflow %q: %w", ErrCannotReplay, child.After.Name, err)
	}
	return f.look(ctx, begunReplay{plan: child.After, state: state, repeats: repeats}, earlier)
}
