package scheduler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/belay-engine/belay/pkg/fault"
	"github.com/belay-engine/belay/pkg/history"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/streams"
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

// AwaitEnd returns an execution once it has ended. It waits for one that is still queued.
func (s *Scheduler) AwaitEnd(ctx context.Context, id uint64, withJournal bool) (*pb.Record, error) {
	for pause := time.Millisecond; ; pause = min(pause+pause/2, 250*time.Millisecond) {
		record, err := s.History.Get(ctx, id, false)
		if err == nil && record.Summary.Status.Ended() {
			if withJournal {
				return s.History.Get(ctx, id, true)
			}
			return record, nil
		}
		if err != nil && !errors.Is(err, history.ErrNotFound) {
			return nil, err
		}
		if !streams.Pause(ctx, pause) {
			return nil, context.Cause(ctx)
		}
	}
}
