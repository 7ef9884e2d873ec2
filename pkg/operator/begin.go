package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

// begunReplay is a replay's state before it has run anything. Repeats are the writes that it has gone back past.
type begunReplay struct {
	plan    *engine.Plan
	state   *journal.State
	repeats []*pb.Operation
}

func (o *Operator) begin(ctx context.Context, latest *pb.Record, request ReplayRequest) (begun begunReplay, err error) {
	state, err := journal.Load(latest.Journal, o.Environment.Keyring)
	if err != nil {
		return begun, err
	}
	before, first := state.Start, state.Runs.All()[0]
	if before.Parent.GetSlot() != nil && state.End.Status != pb.Status_STATUS_SUCCESS {
		return begun, fmt.Errorf("%w: execution %d is a sub-workflow; replay execution %d, which resumes it", ErrCannotReplay, before.Id, before.Parent.Id)
	}
	replay, err := o.versions(ctx, before, request.Published)
	if err != nil {
		return begun, err
	}
	replay.From, replay.FromScratch = request.From, request.Input != nil
	choices := &pb.Replay{OnChange: request.onChange(), Published: request.Published, Settled: latest.Settled, Undo: request.Undo}
	replay.Start = engine.ReplayStart(before, replay.After, choices, time.Now())
	replay.Start.Ancestors = request.ancestors
	replay.Start.Trace = o.Environment.Tracer.Follow(before, replay.Start)
	trigger := replay.After.Compiled(first.Node)
	if replay.FromScratch && (trigger == nil || trigger.Program.Trigger == node.NoTrigger) {
		return begun, fmt.Errorf("%w: the workflow no longer has the trigger %q", ErrCannotReplay, first.Node)
	}
	begun = begunReplay{plan: replay.After, state: state}
	if begun.repeats, err = replay.Begin(state); err != nil {
		return begun, fmt.Errorf("%w: %w", ErrCannotReplay, err)
	}
	if replay.FromScratch {
		// A webhook that takes several methods has an output for each.
		output := slices.IndexFunc(first.Outputs, func(items []item.Item) bool { return len(items) > 0 })
		o.Environment.Redraft(replay.After, state).Trigger(ctx, trigger, request.Input, max(output, 0))
	}
	return begun, nil
}

// versions returns a replay that has its two workflow versions and nothing else.
// The one that ran need not compile any more, if the replay is on another.
func (o *Operator) versions(ctx context.Context, before *pb.Start, published bool) (replay engine.Replay, err error) {
	replay.Before, err = o.Environment.Catalog.Plan(ctx, before.VersionId)
	replay.After = replay.Before
	if replay.Before != nil && published {
		replay.After, err = o.Environment.Catalog.Runnable(ctx, before.WorkflowId)
	}
	if _, broken := errors.AsType[engine.Problems](err); broken || errors.Is(err, catalog.ErrNotFound) {
		err = fmt.Errorf("%w: %w", ErrCannotReplay, err)
	}
	replay.UndoRules = o.Environment.UndoRules(replay.After)
	return replay, err
}

// isDeployed is false for a workflow that has been deleted, or that a node defines inline.
func (o *Operator) isDeployed(ctx context.Context, workflowID string) bool {
	_, err := o.Environment.Catalog.Runnable(ctx, workflowID)
	return !errors.Is(err, catalog.ErrNotFound)
}
