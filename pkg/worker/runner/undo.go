package runner

import (
	"context"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/worker/gate"
)

// UndoRules returns the undo rules that are in force for a workflow.
func (e *Environment) UndoRules(plan *engine.Plan) engine.UndoRules {
	return func(n *engine.Node) *policy.Undo { return e.rulesAt(plan, n).Undo() }
}

// mayUndo reports whether a rule could have the workflow's writes undone.
func (x *execution) mayUndo() bool { return x.env.inForce().File.Undoes(x.plan.ID, x.plan.Name) }

// fail ends the execution, unless it has writes to undo first. It then parks, so that those run in a
// task which neither its timeout nor its stop interrupts. Unfinished is the step that has no run yet, if any.
func (r *Runner) fail(ctx context.Context, failure *fault.Error, at string, unfinished *engine.Step) error {
	var undos []*pb.Undo
	if r.mayUndo() || engine.AsksForUndo(failure) {
		undos = engine.UndosAfter(failure, r.Plan, r.State, r.env.UndoRules(r.Plan))
	}
	if undos == nil {
		return r.end(ctx, failure, at)
	}
	r.abandon(unfinished, failure)
	if err := r.turns.giveBackAll(); err != nil {
		return err
	}
	r.recorder.locked(func() { engine.BeginUnwinding(r.Plan, r.State, failure, at, undos) })
	if r.Problem != nil || r.dismissed {
		return r.endUnwinding(ctx, failure)
	}
	return r.park(ctx, engine.HandOver())
}

// abandon gives a step, which may be nil, the failed run by which its operations are found again.
func (r *Runner) abandon(step *engine.Step, failure *fault.Error) {
	if r.step = nil; step != nil {
		newStep(&r.execution, step).finish(failure)
	}
}

// unwind is Run for an execution that undoes its writes.
func (r *Runner) unwind(ctx context.Context) error {
	inputs := engine.UndoInputs{Plan: r.Plan, State: r.State}
	for undo := r.State.NextUndo(); undo != nil; undo = r.State.NextUndo() {
		var park *pb.Park
		var err error
		switch {
		case undo.State == pb.Undo_STATE_BEGUN:
			park, err = r.runUndo(ctx, undo)
		case ctx.Err() == nil:
			err = r.beginUndo(ctx, undo, &inputs)
		default:
			failure, err := interruption(ctx)
			if err != nil {
				return err
			}
			return r.endUnwinding(ctx, failure)
		}
		if err != nil {
			return err
		}
		if park != nil {
			return r.park(ctx, park)
		}
	}
	return r.endUnwinding(ctx, nil)
}

// beginUndo records the undo as begun or as failed, unless it is interrupted.
func (r *Runner) beginUndo(ctx context.Context, undo *pb.Undo, inputs *engine.UndoInputs) error {
	var result []item.Item
	failure := inputs.Check(undo)
	if failure == nil && undo.Child == 0 {
		result, failure = r.resultOf(ctx, undo, inputs)
	}
	if ctx.Err() != nil {
		return nil
	}
	if failure == nil {
		sharedWith, err := r.noteUndo(undo, pb.Claim_UNDO_BEGUN)
		if err != nil {
			return err
		}
		failure = engine.SharedWrite(r.State, sharedWith)
	}
	if failure != nil {
		return r.endUndo(undo, failure)
	}
	r.recorder.locked(func() { engine.BeginUndo(r.Plan, r.State, undo, result, time.Now()) })
	return nil
}

// resultOf returns what an undo's write gave. A node that was cut short is given its recorded operations again.
func (r *Runner) resultOf(ctx context.Context, undo *pb.Undo, inputs *engine.UndoInputs) ([]item.Item, *fault.Error) {
	if result, found := inputs.Recorded(undo); found {
		return result, nil
	}
	r.scope.Viewpoint = r.State.ViewpointOf(undo)
	s := newStep(&r.execution, engine.RepeatOf(r.Plan, r.State, undo))
	s.purpose = rebuilding
	if outputs, gave := s.newUnitTry(ctx, 0).outputsAgain(); gave {
		return inputs.FromOutputs(undo, outputs), nil
	}
	return inputs.WithoutResult(undo)
}

// runUndo runs an undo's branch until it has ended, or returns the park that it needs.
func (r *Runner) runUndo(ctx context.Context, undo *pb.Undo) (*pb.Park, error) {
	undoTry := engine.NewUndoTry(r.Plan, r.State, undo)
	r.agenda, r.scope.Viewpoint = undoTry.Agenda, r.State.ViewpointOf(undo)
	for {
		var next *engine.Step
		var failure *fault.Error
		if r.recorder.locked(func() { next, failure = undoTry.Next() }); next == nil {
			return nil, r.endUndo(undo, failure)
		}
		if park, err := r.advance(ctx, next); park != nil || err != nil {
			return park, err
		}
	}
}

// endUndo commits what the branch has done before it tells the write's business keys.
func (r *Runner) endUndo(undo *pb.Undo, failure *fault.Error) error {
	var ended *pb.Undo
	r.recorder.locked(func() { ended = engine.EndedUndo(r.State, undo, failure) })
	if undo.BusinessKeys != nil {
		if err := r.recorder.commitIntent(); err != nil {
			return err
		}
		if _, err := r.noteUndo(undo, engine.ClaimAfter(ended)); err != nil {
			return err
		}
	}
	r.recorder.locked(func() { r.State.RecordUndo(ended) })
	if undo.Child == 0 { // a sub-workflow counts its own
		r.env.Metrics.UndoEnded(failure == nil)
	}
	return nil
}

// noteUndo returns an execution that has gone on from the write, if there is one.
func (r *Runner) noteUndo(undo *pb.Undo, state pb.Claim_Undo) (sharedWith uint64, err error) {
	for _, key := range undo.BusinessKeys {
		other, err := gate.NoteUndo(r.life, r.env.Ledger, key, state)
		if err != nil {
			return 0, err
		}
		sharedWith = max(sharedWith, other)
	}
	return sharedWith, nil
}

// runIndex is $runIndex, which counts from 0 in each undo.
func (s *step) runIndex() int {
	if s.Undo == nil || s.Redo != nil {
		return int(s.Run)
	}
	return s.RunsInUndo
}

// abortUnwinding is Abort for an execution that undoes its writes.
func (r *Runner) abortUnwinding(ctx context.Context, failure *fault.Error) error {
	if failure.Code == fault.StateLost { // it takes the place of the first failure, as a replay must know of it
		return r.endWith(ctx, failure, r.State.Unwind.Node, failure)
	}
	if undo := r.State.NextUndo(); undo.GetState() == pb.Undo_STATE_BEGUN {
		var next *engine.Step
		outcome := failure
		if r.Plan.Compiled(undo.Slot.Node) != nil {
			r.recorder.locked(func() { next, outcome = engine.NewUndoTry(r.Plan, r.State, undo).Next() })
		}
		if r.abandon(next, failure); next != nil {
			outcome = failure
		}
		if err := r.endUndo(undo, outcome); err != nil {
			return err
		}
	}
	return r.endUnwinding(ctx, failure)
}

// endUnwinding ends the execution with the failure that it had. The interruption, if any, fails the undos that are left.
func (r *Runner) endUnwinding(ctx context.Context, interruption *fault.Error) error {
	return r.endWith(ctx, r.cause(), r.State.Unwind.Node, interruption)
}

// cause returns the failure for which the execution unwinds, or nil.
func (x *execution) cause() *fault.Error { return x.recorder.decodeError(x.state.Unwind.GetCause()) }
