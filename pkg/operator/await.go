package operator

import (
	"context"
	"errors"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/scheduler/order"
	"github.com/belay-engine/belay/pkg/store/history"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// stopPatience is how long a caller is held for stopped executions to end. With no worker up, they end later.
const stopPatience = 10 * time.Second

// AwaitStopped gives executions that were told to stop a little time to end.
func (o *Operator) AwaitStopped(ctx context.Context, stopped ...*pb.Summary) {
	ctx, cancel := context.WithTimeout(ctx, stopPatience)
	defer cancel()
	for _, summary := range stopped {
		if err := o.await(ctx, summary.Id, func(s *pb.Summary) bool { return s.Status.Ended() }); err != nil {
			return
		}
	}
}

// AwaitReplay returns a replay, with its journal, once it has ended or begun a
// long wait, which may be for its turn. Its dead letter is up to date by then, without waiting for a worker to see to it.
func (o *Operator) AwaitReplay(ctx context.Context, id uint64) (*pb.Record, error) {
	asked := time.Now()
	err := o.await(ctx, id, func(summary *pb.Summary) bool {
		waitsLong := summary.WaitTill == 0 || time.Until(time.Unix(0, summary.WaitTill)) > engine.LongWait
		return summary.Status.Ended() || summary.Status == pb.Status_STATUS_WAITING && waitsLong || order.WaitsLong(summary.WaitsFor, asked)
	})
	if err != nil {
		return nil, err
	}
	record, err := o.Executions.Get(ctx, id, true)
	switch {
	case err != nil:
	case isForLetter(record):
		_ = o.Letters.Record(ctx, record) // if this fails, the failure report does the same a little later
	case record.Journal == nil && record.Summary.Status.Ended():
		o.awaitLetter(ctx, record.Summary)
	}
	return record, err
}

// awaitLetter gives the failure report a little time, as it alone has the journal of a workflow that saves no data.
func (o *Operator) awaitLetter(ctx context.Context, ended *pb.Summary) {
	ctx, cancel := context.WithTimeout(ctx, stopPatience)
	defer cancel()
	for {
		letter, err := o.Letters.Read(ctx, ended.Origin, false)
		if err != nil || letter.Record == nil || letter.Summary.Replay >= ended.Replay || !streams.Pause(ctx, 20*time.Millisecond) {
			return
		}
	}
}

// slowestLook is the interval from which await also searches the queues, which costs more.
const slowestLook = 250 * time.Millisecond

// await also waits for an execution that is still queued.
func (o *Operator) await(ctx context.Context, id uint64, reached func(*pb.Summary) bool) error {
	for pause := time.Millisecond; ; pause = min(pause+pause/2, slowestLook) {
		read := o.Executions.Begun
		if pause == slowestLook && o.Environment.Policies.Source.InForce().File.Orders() {
			read = o.Executions.Get
		}
		record, err := read(ctx, id, false)
		if err == nil && reached(record.Summary) {
			return nil
		}
		if errors.Is(err, history.ErrDeleted) || err != nil && !errors.Is(err, history.ErrNotFound) {
			return err
		}
		if !streams.Pause(ctx, pause) {
			return context.Cause(ctx)
		}
	}
}
