package scheduler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// Intake is what a dispatcher needs.
type Intake struct {
	Environment *runner.Environment
	Ledger      ledger.Ledger
	Tasks       TaskQueue
	// Health returns why work cannot be stored now, or nil. Backlog returns how many tasks are queued.
	Health  func() error
	Backlog func() int
	// Room says how full the ledger is.
	Room func() ledger.Room
}

// TaskQueue is where tasks go, and where workers' answers come from. *streams.Streams implements it.
type TaskQueue interface {
	Enqueue(context.Context, *pb.Task) error
	ReceiveAnswers(ctx context.Context, take func(*pb.Answer)) (inbox string, err error)
}

// Dispatcher puts tasks on TASKS, and holds the callers that wait for workers' answers.
type Dispatcher struct {
	intake  Intake
	callers callers
	// discarding paces the reading of bodies that were refused.
	discarding *rate.Limiter
}

// NewDispatcher returns a dispatcher that hears workers' answers until ctx ends.
func NewDispatcher(ctx context.Context, intake Intake) (d *Dispatcher, err error) {
	d = &Dispatcher{intake: intake, discarding: rate.NewLimiter(discardRate, discardStep)}
	d.callers.inbox, err = intake.Tasks.ReceiveAnswers(ctx, d.callers.deliver)
	return d, err
}

// MayAdmit refuses new executions quickly while they could not be run.
func (d *Dispatcher) MayAdmit() error {
	if err := d.intake.Health(); err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if limit := d.intake.Environment.Limits.QueuedTasks; d.intake.Backlog() >= limit {
		return fmt.Errorf("%w: the limit is %d (BELAY_MAX_QUEUED_TASKS)", ErrBusy, limit)
	}
	if d.intake.Room() >= ledger.Tight {
		return fmt.Errorf("%w: open executions have nearly filled Redis (maxmemory)", ErrBusy)
	}
	return nil
}

// Enqueue returns once the task is on disk.
func (d *Dispatcher) Enqueue(ctx context.Context, task *pb.Task) error {
	size := len(task.Journal) + len(task.Signal.GetSealedResult()) + len(task.Rehearsal.GetJournal())
	ctx, cancel := context.WithTimeout(ctx, admitTimeout+time.Duration(size>>20)*time.Second)
	defer cancel()
	if err := d.send(ctx, task); err != nil {
		return fmt.Errorf("%w: nats: %w", ErrUnavailable, err)
	}
	return nil
}

// send puts a task on TASKS, under a span if its sender has one.
func (d *Dispatcher) send(ctx context.Context, task *pb.Task) error {
	message := d.intake.Environment.Tracer.Send(task)
	err := d.intake.Tasks.Enqueue(ctx, task)
	message.End(err)
	return err
}

// rehearsalTakes is how long an operator waits for a worker to rehearse a replay.
const rehearsalTakes = time.Minute

// Rehearse has a worker of a queue try a replay's journal out. It returns the places of the recorded writes whose requests now differ.
func (d *Dispatcher) Rehearse(ctx context.Context, queue string, encoded []byte) ([]*pb.Slot, error) {
	env, until := d.intake.Environment, time.Now().Add(rehearsalTakes)
	caller, answered := d.callers.expect("")
	defer d.callers.forget(caller)
	rehearsal := &pb.Rehearsal{Journal: encoded, Caller: caller, Until: until.UnixNano()}
	if err := d.Enqueue(ctx, &pb.Task{Kind: pb.Task_KIND_REHEARSE, Queue: queue, Rehearsal: rehearsal, CatalogRevision: env.Catalog.Revision()}); err != nil {
		return nil, err
	}
	select {
	case answer := <-answered:
		if answer.InLedger {
			return nil, errors.New("the replay changes more writes than can be listed; replay it on the version that ran, or from a node")
		}
		var changed pb.Slots
		err := env.Keyring.OpenMessage(answer.SealedResponse, &changed)
		return changed.Slots, err
	case <-time.After(rehearsalTakes): // from now, so that an answer counts however long the enqueueing took
		return nil, fmt.Errorf("no worker of the queue %q has checked within %s what the replay would repeat", queue, rehearsalTakes)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
