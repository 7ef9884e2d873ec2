package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/scheduler"
	"github.com/belay-engine/belay/pkg/store/history"
	"github.com/belay-engine/belay/pkg/store/lineage"
)

// ErrEnded means that an execution, and all that it started, is past stopping.
var ErrEnded = errors.New("the execution has already ended")

// Stop asks an execution, and all that descends from it, to end as canceled. With Keep, each leaves a dead letter
// from which it can be replayed, unless its parent awaits it. One that has ended can still have descendants to stop.
func (o *Operator) Stop(ctx context.Context, target *pb.Summary, how engine.Stop) error {
	tops := map[uint64]*pb.Summary{target.Id: target}
	if target.Status.Ended() {
		if below, err := o.descendants(ctx, tops, openStatuses()); len(below) == 0 || err != nil {
			return cmp.Or(err, ErrEnded)
		}
	}
	if err := o.stop(ctx, tops, how.Reason()); err != nil || target.Status != pb.Status_STATUS_NEW {
		return err
	}
	// A copy of its task passes the backlog, so that it ends now.
	first, err := o.Executions.Queue.FirstTask(ctx, target.Id)
	if first == nil || err != nil {
		return err
	}
	first.WorkflowId = ""
	return o.Dispatcher.Enqueue(ctx, first)
}

func openStatuses() []pb.Status {
	return []pb.Status{pb.Status_STATUS_NEW, pb.Status_STATUS_RUNNING, pb.Status_STATUS_WAITING}
}

// Stoppable returns the open executions that a filter selects, queued ones too.
func (o *Operator) Stoppable(ctx context.Context, filter history.Filter) ([]*pb.Summary, error) {
	return o.Executions.Open(ctx, filter, math.MaxInt)
}

// StopSelected is StopAll for what a filter selects, and returns how many those were. The ones
// under way are stopped first, because a recursion would grow for as long as a long queue is read.
func (o *Operator) StopSelected(ctx context.Context, filter history.Filter, how engine.Stop) (int, error) {
	rounds := []history.Filter{filter}
	if slices.Contains(filter.Statuses, pb.Status_STATUS_RUNNING) {
		rounds = append(rounds, filter)
		rounds[0].Statuses = []pb.Status{pb.Status_STATUS_RUNNING}
	}
	stopped := map[uint64]bool{}
	for _, round := range rounds {
		open, err := o.Stoppable(ctx, round)
		open = slices.DeleteFunc(open, func(summary *pb.Summary) bool { return stopped[summary.Id] })
		if err == nil && len(open) > 0 {
			err = o.StopAll(ctx, open, how)
		}
		if err != nil {
			return len(stopped), err
		}
		for _, summary := range open {
			stopped[summary.Id] = true
		}
	}
	return len(stopped), nil
}

// StopAll is Stop for many open executions.
func (o *Operator) StopAll(ctx context.Context, open []*pb.Summary, how engine.Stop) error {
	tops := make(map[uint64]*pb.Summary, len(open))
	for _, summary := range open {
		if top := engine.RecursionTop(summary); top != nil && tops[top.Id] == nil {
			above := summary.Ancestors[:slices.Index(summary.Ancestors, top)]
			tops[top.Id] = &pb.Summary{Id: top.Id, Queue: summary.Queue, Ancestors: above}
		}
		tops[summary.Id] = summary
	}
	maps.DeleteFunc(tops, func(_ uint64, summary *pb.Summary) bool { return descends(summary, tops) })
	return o.stop(ctx, tops, how.Reason())
}

func descends(summary *pb.Summary, from map[uint64]*pb.Summary) bool {
	return slices.ContainsFunc(summary.Ancestors, func(ancestor *pb.Ancestor) bool { return from[ancestor.Id] != nil })
}

// stop goes from the top down, so that no parent takes its child's end for a failure.
func (o *Operator) stop(ctx context.Context, tops map[uint64]*pb.Summary, reason string) error {
	below := engine.StopBelow(reason)
	err := ForAll(ctx, slices.Collect(maps.Values(tops)), func(ctx context.Context, top *pb.Summary) error {
		if err := o.flag(ctx, top, reason); err != nil {
			return err
		}
		if top.Status == pb.Status_STATUS_NEW && top.Ancestors == nil && top.Replay == 0 { // it has started nothing, and now never will
			return nil
		}
		return lineage.StopBelow(ctx, o.Ledger, top.Tree(), top.Id, below)
	})
	if err != nil {
		return err
	}
	// Those that are queued find that mark when they start.
	descendants, err := o.descendants(ctx, tops, []pb.Status{pb.Status_STATUS_RUNNING, pb.Status_STATUS_WAITING})
	for depth := 1; len(descendants) > 0 && err == nil; depth++ {
		deeper := func(summary *pb.Summary) bool { return len(summary.Ancestors) > depth }
		level := slices.DeleteFunc(slices.Clone(descendants), deeper)
		descendants = slices.DeleteFunc(descendants, func(summary *pb.Summary) bool { return !deeper(summary) })
		err = ForAll(ctx, level, func(ctx context.Context, summary *pb.Summary) error { return o.flag(ctx, summary, below) })
	}
	return err
}

// flag stops one execution. The flag is what counts; the notice reaches a running one sooner, and the task a parked one.
func (o *Operator) flag(ctx context.Context, summary *pb.Summary, reason string) error {
	if summary.Status.Ended() {
		return nil
	}
	if err := o.Ledger.RequestStop(ctx, summary.Id, reason); err != nil {
		return fmt.Errorf("%w: %w", scheduler.ErrUnavailable, err)
	}
	o.Workers.SendStop(summary.Id, reason)
	return o.Dispatcher.Enqueue(ctx, pb.Look(summary.Id, summary.Queue))
}

func (o *Operator) descendants(ctx context.Context, tops map[uint64]*pb.Summary, statuses []pb.Status) ([]*pb.Summary, error) {
	trees := map[uint64]bool{}
	for _, top := range tops {
		trees[top.Tree()] = true
	}
	open, err := o.Stoppable(ctx, history.Filter{Trees: trees, Statuses: statuses})
	return slices.DeleteFunc(open, func(summary *pb.Summary) bool { return !descends(summary, tops) }), err
}
