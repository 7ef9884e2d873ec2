package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
)

const (
	sweepEvery = 10 * time.Second
	// sweepRest is how many times as long as a sweep took the next one waits, since each reads every open execution's head.
	sweepRest = 30
	// overdueAfter is how late a wait must be to count as overdue.
	overdueAfter = 10 * time.Second
	sweepWidth   = 256
)

// OverdueWaits returns how many executions should have woken and had not, at the latest sweep.
func (s *Scheduler) OverdueWaits() int { return int(s.overdue.Load()) }

// overdueWait is an execution whose wake-up is late or lost.
type overdueWait struct {
	task *pb.Task
	due  time.Time
}

// waitSweep makes up for what NATS can forget in a crash: a wake-up's schedule, or a marker's expiry.
type waitSweep struct {
	*Scheduler
	// nudged is when each execution that is still overdue was last nudged.
	nudged map[uint64]time.Time
}

func (s *Scheduler) watchWaits(ctx context.Context) {
	sweep := &waitSweep{Scheduler: s}
	var next time.Time
	Repeat(ctx, sweepEvery, "looking for overdue waits", func(ctx context.Context) error {
		began := time.Now()
		if began.Before(next) || s.Health() != nil {
			return nil
		}
		if err := sweep.run(ctx); err != nil {
			return err
		}
		next = time.Now().Add(sweepRest * time.Since(began))
		return nil
	})
}

func (s *waitSweep) run(ctx context.Context) error {
	open, err := s.Ledger.Listings(ctx)
	if err != nil {
		return err
	}
	overdue, waiting, err := s.findOverdue(ctx, open)
	if err != nil {
		return err
	}
	s.overdue.Store(int64(len(overdue)))
	if err := s.nudge(ctx, overdue); err != nil {
		return err
	}
	if parked, err := s.Streams.CountParked(ctx); err != nil || parked <= waiting {
		return err
	}
	return s.Streams.MendParked(ctx, func(id uint64) bool { return open[id] != "" })
}

// findOverdue also counts the executions that are waiting.
func (s *waitSweep) findOverdue(ctx context.Context, open map[uint64]string) (overdue []overdueWait, waiting uint64, err error) {
	var found sync.Mutex
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(sweepWidth)
	for id := range open {
		reads.Go(func() error {
			entry, err := s.Ledger.Peek(ctx, id, false)
			if errors.Is(err, ledger.ErrNotFound) {
				return nil
			}
			if err != nil {
				return err
			}
			head, err := pb.DecodeHead(entry.Head)
			summary := head.GetSummary()
			if err != nil || summary.GetStatus() != pb.Status_STATUS_WAITING {
				return err
			}
			due, err := s.dueTime(ctx, summary)
			found.Lock()
			defer found.Unlock()
			waiting++
			if err == nil && !due.IsZero() && time.Since(due) > overdueAfter {
				overdue = append(overdue, overdueWait{&pb.Task{Kind: pb.Task_KIND_LOOK, Id: id, Queue: summary.Queue, WorkflowId: summary.WorkflowId}, due})
			}
			return err
		})
	}
	err = reads.Wait()
	return overdue, waiting, err
}

// dueTime returns when a waiting execution should go on, or the zero time if no clock will wake it.
func (s *waitSweep) dueTime(ctx context.Context, waiting *pb.Summary) (time.Time, error) {
	if waiting.PausedBy == "" {
		if waiting.WaitTill == 0 {
			return time.Time{}, nil
		}
		return time.Unix(0, waiting.WaitTill), nil
	}
	if slices.ContainsFunc(s.Catalog.Pauses(), func(pause *pb.Pause) bool { return pause.Key == waiting.PausedBy }) {
		return time.Time{}, nil
	}
	// Its pause has been lifted, and only its wake-up knows its turn.
	turn, err := s.Streams.WakeupTime(ctx, waiting.Id, waiting.PausedPark)
	if turn.IsZero() {
		return time.Unix(0, waiting.Started), err
	}
	return turn, err
}

// nudge has a worker look at each execution, which makes it publish the wake-up again. So as
// not to feed a backlog, it leaves a wake-up that may still be queued, and repeats itself ever more seldom.
func (s *waitSweep) nudge(ctx context.Context, overdue []overdueWait) error {
	reached, nudged := map[string]time.Time{}, map[uint64]time.Time{}
	var tasks []*pb.Task
	for _, wait := range overdue {
		id, queue := wait.task.Id, wait.task.Queue
		if _, known := reached[queue]; !known {
			var err error
			if reached[queue], err = takenUpTo(ctx, s.Streams, queue); err != nil {
				return err
			}
		}
		nudged[id] = s.nudged[id]
		patience := overdueAfter
		if nudged[id].After(wait.due) {
			patience = 2 * nudged[id].Sub(wait.due)
		}
		if reached[queue].Sub(wait.due) > patience {
			tasks, nudged[id] = append(tasks, wait.task), time.Now()
		}
	}
	if tasks != nil {
		slog.Warn("waits are overdue, and their wake-ups are being sent again", "executions", len(tasks))
	}
	var sends errgroup.Group
	sends.SetLimit(sweepWidth)
	for _, task := range tasks {
		sends.Go(func() error { return s.Enqueue(ctx, task) })
	}
	if err := sends.Wait(); err != nil {
		return err
	}
	s.nudged = nudged
	return nil
}

// takenUpTo returns the time before which every wake-up for a queue has reached a worker.
func takenUpTo(ctx context.Context, s *streams.Streams, queue string) (time.Time, error) {
	relayed, relayErr := s.OldestWakeup(ctx)
	queued, queueErr := s.OldestTask(ctx, queue)
	return time.Now().Add(-relayed - queued), errors.Join(relayErr, queueErr)
}
