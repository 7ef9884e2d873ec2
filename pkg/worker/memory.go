package worker

import (
	"context"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// signalCopies counts a signal's result as it is opened, decoded and journaled.
const signalCopies = 4

// overflow sends the task to the overflow lane if its workflow crowds the worker, so that it
// takes no slot from other workflows. That happens once, and only to a task that no worker has had.
func (j *job) overflow(ctx context.Context) (sent bool, err error) {
	mayOverflow := len(j.slot.Lanes) > overflowLane && !j.task.Overflow && j.delivery.Count() == 1 && j.task.WorkflowId != ""
	if !mayOverflow || !capacity.PoolOf(ctx).IsCrowdedBy(j.task.WorkflowId) {
		return false, nil
	}
	j.task.Overflow = true
	return true, j.Outlet.Wake(capacity.WithoutWaiting(ctx), j.task)
}

// awaitRoom waits until there is room for what the task brings.
func (j *job) awaitRoom(ctx context.Context) error {
	return capacity.Reserve(ctx, journal.LoadedSize(j.task.Journal)+signalCopies*len(j.task.Signal.GetSealedResult()))
}

// roomyOutlet waits for room for the copies that publishing makes of a journal.
type roomyOutlet struct{ Outlet }

// A message on a queue is encoded twice: by itself, and in its bundle.
const recordCopies, queuedCopies = 1, 2

func (o roomyOutlet) Wake(ctx context.Context, task *pb.Task) error {
	size := len(task.Journal) + len(task.Signal.GetSealedResult())
	return withRoom(ctx, queuedCopies*size, task, o.Outlet.Wake)
}

func (o roomyOutlet) KeepParked(ctx context.Context, task *pb.Task) error {
	return withRoom(ctx, recordCopies*len(task.Journal), task, o.Outlet.KeepParked)
}

func (o roomyOutlet) Archive(ctx context.Context, record *pb.Record) error {
	return withRoom(ctx, recordCopies*len(record.Journal), record, o.Outlet.Archive)
}

func (o roomyOutlet) Report(ctx context.Context, record *pb.Record) error {
	return withRoom(ctx, queuedCopies*len(record.Journal), record, o.Outlet.Report)
}

func withRoom[M any](ctx context.Context, size int, message M, publish func(context.Context, M) error) error {
	loan := capacity.Borrow(ctx)
	defer loan.Shrink(0)
	if err := loan.Reserve(ctx, size); err != nil {
		return err
	}
	return publish(ctx, message)
}
