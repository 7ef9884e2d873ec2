package scheduler

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/history"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// ErrEnded means that an execution is past stopping.
var ErrEnded = errors.New("the execution has already ended")

// Stop asks an open execution, and with it its children, to end as canceled.
// With keep, it leaves a dead letter from which it can be replayed.
func (s *Scheduler) Stop(ctx context.Context, open *pb.Summary, keep bool) error {
	if open.Status.Ended() {
		return ErrEnded
	}
	reason := string(fault.Canceled)
	if keep {
		reason = string(fault.Halted)
	}
	// The flag is what counts. The notice reaches a running execution sooner, and the task a parked one.
	if err := s.Ledger.RequestStop(ctx, open.Id, reason); err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	s.Streams.SendStop(open.Id, reason)
	return s.enqueue(ctx, &pb.Task{Id: open.Id, Queue: open.Queue})
}

// Stoppable returns the open executions that a filter selects. Those still in the queue are not among them.
func (s *Scheduler) Stoppable(ctx context.Context, filter history.Filter) ([]*pb.Summary, error) {
	return s.History.Open(ctx, filter, math.MaxInt)
}

// StopAll stops executions. Sub-workflows come last, so that a parent does not take its child's end for a failure.
func (s *Scheduler) StopAll(ctx context.Context, open []*pb.Summary, keep bool) error {
	for len(open) > 0 {
		waiting := map[uint64]bool{}
		for _, summary := range open {
			waiting[summary.Id] = true
		}
		var parents, children []*pb.Summary
		for _, summary := range open {
			if waiting[summary.Parent] {
				children = append(children, summary)
			} else {
				parents = append(parents, summary)
			}
		}
		if err := forAll(ctx, parents, func(ctx context.Context, summary *pb.Summary) error { return s.Stop(ctx, summary, keep) }); err != nil {
			return err
		}
		open = children
	}
	return nil
}

// stopPatience is how long a caller is held for stopped executions to end. With no worker up, they end later.
const stopPatience = 10 * time.Second

// AwaitStopped gives executions that were told to stop a little time to end.
func (s *Scheduler) AwaitStopped(ctx context.Context, stopped ...*pb.Summary) {
	ctx, cancel := context.WithTimeout(ctx, stopPatience)
	defer cancel()
	for _, summary := range stopped {
		if _, err := s.AwaitEnd(ctx, summary.Id, false); err != nil {
			return
		}
	}
}

// AwaitEnd returns an execution once it has ended. It waits for one that is still queued.
func (s *Scheduler) AwaitEnd(ctx context.Context, id uint64, withJournal bool) (*pb.Record, error) {
	return s.awaitSummary(ctx, id, withJournal, func(summary *pb.Summary) bool { return summary.Status.Ended() })
}

func (s *Scheduler) awaitSummary(ctx context.Context, id uint64, withJournal bool, reached func(*pb.Summary) bool) (*pb.Record, error) {
	for pause := time.Millisecond; ; pause = min(pause+pause/2, 250*time.Millisecond) {
		record, err := s.History.Get(ctx, id, false)
		if err == nil && reached(record.Summary) {
			if withJournal {
				return s.History.Get(ctx, id, true)
			}
			return record, nil
		}
		if errors.Is(err, history.ErrDeleted) || err != nil && !errors.Is(err, history.ErrNotFound) {
			return nil, err
		}
		if !streams.Pause(ctx, pause) {
			return nil, context.Cause(ctx)
		}
	}
}
