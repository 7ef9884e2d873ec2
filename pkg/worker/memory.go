package worker

import (
	"bytes"
	"context"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/pb"
)

// reserveLoading waits for room for the state that a journal will give. Its JSON's punctuation tells how many values that has.
func reserveLoading(ctx context.Context, journal []byte) error {
	const copies, bytesPerValue = 2, 48
	if len(journal) < capacity.Step/bytesPerValue {
		return nil
	}
	values := 0
	for _, mark := range []byte(",{[") {
		values += bytes.Count(journal, []byte{mark})
	}
	return capacity.Reserve(ctx, copies*len(journal)+bytesPerValue*min(values, len(journal)/8))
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
