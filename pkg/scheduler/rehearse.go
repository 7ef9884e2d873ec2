package scheduler

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/deadletter"
)

// rehearse adds to a replay the effects that it would repeat, in a state whose
// replay has begun and in the sub-workflows that it would resume. It sends nothing, and spoils the state.
func (s *Scheduler) rehearse(ctx context.Context, replay *Replay, plan *engine.Plan, state *journal.State) error {
	resumed := failedChildren(state)
	changed, err := s.Environment.Redraft(plan, state).Rehearse(ctx)
	if err != nil {
		return err
	}
	restarted := map[journal.Slot]bool{}
	for _, op := range changed {
		replay.Repeats, restarted[journal.SlotOf(op.Slot)] = append(replay.Repeats, deadletter.EffectOf(state.Start.Root, op)), true
	}
	for _, op := range resumed {
		if restarted[journal.SlotOf(op.Slot)] {
			continue
		}
		if err := s.rehearseChild(ctx, replay, state.Start.Replay, op); err != nil {
			return err
		}
	}
	return nil
}

// failedChildren returns the operations whose sub-workflows the replay would resume.
func failedChildren(state *journal.State) []*pb.Operation {
	return slices.DeleteFunc(slices.Clone(state.Operations()), func(op *pb.Operation) bool {
		passed := int(op.Slot.Run) < len(state.Runs.Of(op.Slot.Node)) && !op.InDoubt
		return passed || op.Child == 0 || op.State != pb.Operation_STATE_FAILED || op.SealedResult == nil
	})
}

func (s *Scheduler) rehearseChild(ctx context.Context, replay *Replay, parent *pb.Replay, op *pb.Operation) error {
	var result pb.ChildResult
	if err := s.Environment.Keyring.OpenMessage(op.SealedResult, &result); err != nil || result.Journal == nil {
		return err
	}
	state, err := journal.Load(result.Journal, s.Environment.Keyring)
	if err != nil {
		return err
	}
	before := state.Start
	replay.ProgressLost = replay.ProgressLost || state.End.Error.GetCode() == string(fault.StateLost)
	_, undeployed := s.Catalog.Workflow(before.WorkflowId) // as one that a node defines inline is
	child, err := s.versions(ctx, before, parent.Published && undeployed == nil)
	if err != nil {
		return err
	}
	child.Start = &pb.Start{
		Id: replay.ID, Root: before.Root, WorkflowId: before.WorkflowId, Depth: before.Depth,
		Replay: &pb.Replay{Of: before.Id, OnChange: parent.OnChange, Published: parent.Published, Settled: parent.Settled},
	}
	if _, err := child.Begin(state); errors.Is(err, engine.ErrFailedAtTrigger) {
		return nil // it starts afresh
	} else if err != nil {
		return fmt.Errorf("%w: workflow %q: %w", ErrCannotReplay, child.After.Name, err)
	}
	return s.rehearse(ctx, replay, child.After, state)
}
