package operator

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/history"
)

// childReplays takes up the sub-workflows that were stopped with an execution, and that its replay does not await.
type childReplays struct {
	*Operator
	parent    ReplayRequest
	ancestors []*pb.Ancestor

	mu       sync.Mutex
	replayed []uint64
}

// replayChildren returns those that go on. One that needs an operator's word or confirmation is left to its own dead letter.
func (o *Operator) replayChildren(ctx context.Context, parent *Replay, workflowID string, request ReplayRequest) ([]uint64, error) {
	ancestors := append(slices.Clip(request.ancestors), &pb.Ancestor{Id: parent.ID, WorkflowId: workflowID})
	c := &childReplays{Operator: o, parent: request, ancestors: ancestors}
	err := c.visit(ctx, parent.children, false)
	slices.Sort(c.replayed)
	return c.replayed, err
}

// visit also looks below each sub-workflow that had ended by itself. What was stopped there must have
// an open letter, as an operator may have ended that part of the tree for good with another stop.
func (c *childReplays) visit(ctx context.Context, ids []uint64, needsLetter bool) error {
	return ForAll(ctx, ids, func(ctx context.Context, id uint64) error {
		child, err := c.chainOf(ctx, id)
		switch latest := child.latest.GetSummary(); {
		case err != nil:
		case !engine.WasStoppedFromAbove(latest):
			err = c.visitBelow(ctx, child.latest)
		case child.letter.GetSummary().GetLetterState() != pb.LetterState_LETTER_STATE_DISCARDED:
			if !needsLetter || engine.NeedsDeadLetter(latest) {
				err = c.takeUp(ctx, id, latest.WorkflowId)
			}
		}
		if errors.Is(err, history.ErrNotFound) || errors.Is(err, ErrCannotReplay) {
			return nil
		}
		return err
	})
}

func (c *childReplays) visitBelow(ctx context.Context, child *pb.Record) error {
	status := child.Summary.Status
	if !status.Ended() || status == pb.Status_STATUS_CANCELED || child.Journal == nil {
		return nil
	}
	state, err := journal.Load(child.Journal, nil)
	if err != nil {
		return err
	}
	var below []uint64
	for _, op := range state.Operations() {
		if op.Child != 0 {
			below = append(below, op.Child)
		}
	}
	return c.visit(ctx, below, true)
}

func (c *childReplays) takeUp(ctx context.Context, id uint64, workflowID string) error {
	published := c.parent.Published && c.isDeployed(ctx, workflowID)
	replay, err := c.Replay(ctx, ReplayRequest{ID: id, Published: published, DryRun: c.parent.DryRun, ancestors: c.ancestors})
	if err == nil && replay.Objection == "" {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.replayed = append(c.replayed, id)
	}
	return err
}
