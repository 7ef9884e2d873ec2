package scheduler

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/scheduler/order"
)

// submit returns once a call's task is on disk, or has been handed to inOrder.
func (s *Scheduler) submit(ctx context.Context, call admitted) error {
	task := call.draft.Task(nil)
	if task.Ticket != nil && call.inOrder != nil {
		*call.inOrder = task
		return nil
	}
	if task.Ticket != nil && !call.unattended {
		if err := s.mayJoin(ctx, task.Ticket); err != nil {
			return err
		}
	}
	return s.Enqueue(ctx, task)
}

// checkLines fails while the lines are full. They have a limit of their own, so that a replay can still free a key.
func (s *Scheduler) checkLines() error {
	if limit := s.Environment.Limits.QueuedTasks; s.Usher.Waiting() >= limit {
		return fmt.Errorf("%w: %d executions wait for their turn (BELAY_MAX_QUEUED_TASKS)", ErrBusy, limit)
	}
	return nil
}

// mayJoin comes before a call's execution joins its lines. It sees to it that the events which NATS had
// stored by now have joined theirs, and that one key cannot take all the room in the lines.
func (s *Scheduler) mayJoin(ctx context.Context, ticket *pb.Ticket) error {
	if err := s.checkLines(); err != nil {
		return err
	}
	limit := max(s.Environment.Limits.QueuedTasks/2, 1)
	for _, line := range ticket.Lines {
		if s.Usher.Ahead(line) >= limit {
			return fmt.Errorf("%w: %d wait for the same turn, which is half of BELAY_MAX_QUEUED_TASKS", ErrBusy, limit)
		}
	}
	intake := s.events.Load()
	if intake == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, admitTimeout)
	defer cancel()
	if err := intake.order.Do(ctx, everyEvent); err != nil {
		return fmt.Errorf("%w: earlier events are still being taken: %w", ErrUnavailable, err)
	}
	return nil
}

// unlessInLine is pick, but for an execution whose turn is not near. Its caller is told that the call was accepted.
func (s *Scheduler) unlessInLine(start *pb.Start, pick func(*pb.Head) *pb.Answer) func(*pb.Head) *pb.Answer {
	if start.Lines == nil {
		return pick
	}
	began := time.Now()
	return func(head *pb.Head) *pb.Answer {
		if head != nil || !order.WaitsLong(s.Usher.WaitsFor(start.Id), began) {
			return pick(head)
		}
		return &pb.Answer{SealedResponse: s.Environment.SealResponse(node.Message(http.StatusAccepted, "The event was accepted, and waits for its turn."))}
	}
}

// Lines returns how the executions stand that rules keep in order or apart, by rule. Each such rule in force is there.
func (s *Scheduler) Lines(ctx context.Context) (map[string]order.Status, error) {
	byRule, err := s.Usher.Status(ctx)
	file := s.Catalog.InForce().File
	if err != nil || !file.Orders() {
		return byRule, err
	}
	skipped, err := s.skippedTicks(ctx)
	for _, rule := range file.Rules {
		if status := byRule[rule.Name]; rule.Orders() {
			status.Skipped = skipped[rule.Name]
			byRule[rule.Name] = status
		}
	}
	return byRule, err
}
