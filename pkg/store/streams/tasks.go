package streams

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// ErrNotFound means that a stream holds nothing for an execution.
var ErrNotFound = errors.New("not found")

// Enqueue puts a task on TASKS. Only the scheduler may call it. A task with a ticket joins its line instead.
func (s *Streams) Enqueue(ctx context.Context, task *pb.Task) error {
	if task.Ticket != nil {
		return s.join(ctx, task)
	}
	err := s.tasks.push(ctx, tasksSubject+task.Queue+"."+s.lanes.choose(task), task.WorkflowId, pb.EncodeSharing(task), task.Alone)
	// A caller that hangs up says nothing about the store.
	if failed := err != nil; !errors.Is(err, context.Canceled) && failed != s.enqueueFailed.Load() {
		s.enqueueFailed.Store(failed)
	}
	return err
}

// CheckEnqueue fails from a failed Enqueue until one succeeds, because a server
// whose disk is full answers everything but writes. It tries a task that names
// no execution, which a worker just acknowledges.
func (s *Streams) CheckEnqueue(ctx context.Context) error {
	if !s.enqueueFailed.Load() {
		return nil
	}
	if err := s.Enqueue(ctx, &pb.Task{Queue: journal.DefaultQueue}); err != nil {
		return fmt.Errorf("nats does not store tasks: %w", err)
	}
	return nil
}

// Wake has the scheduler enqueue a task now. A task with a ticket joins its line instead, since WAKEUPS keeps no order.
func (s *Streams) Wake(ctx context.Context, task *pb.Task) error {
	if task.Ticket != nil {
		return s.join(ctx, task)
	}
	return s.wakeups.push(ctx, wakeNowSubject, task.WorkflowId, pb.EncodeSharing(task), false)
}

// WakeAt has the scheduler enqueue a park's task at a time. The subject names
// the park, so a late repeat of this call cannot replace the next park's wake-up.
func (s *Streams) WakeAt(ctx context.Context, task *pb.Task, at time.Time) error {
	if !at.After(time.Now()) {
		return s.Wake(ctx, task)
	}
	due := bundleMessage(wakeNowSubject, pb.Encode(task))
	return s.wakeups.publish(ctx, &nats.Msg{
		Subject: wakeupSubject(task.Id, task.Park),
		Data:    due.Data,
		Header: nats.Header{
			scheduleHeader:         {scheduleAt + at.UTC().Format(time.RFC3339Nano)},
			"Nats-Schedule-Target": {due.Subject},
		},
	})
}

const scheduleHeader, scheduleAt = "Nats-Schedule", "@at "

func wakeupSubject(id uint64, park uint32) string {
	return fmt.Sprintf("%s%d.%d", wakeLaterSubject, id, park)
}

// The headers that let a sweep look at a parked execution without its input.
const (
	epochHeader = "Belay-Epoch"
	queueHeader = "Belay-Queue"
)

// KeepParked stores the first task of an execution that has parked, so that it
// leaves a trace if the ledger is lost.
func (s *Streams) KeepParked(ctx context.Context, first *pb.Task) error {
	return s.parked.publishPieces(ctx, &nats.Msg{
		Subject: parkedSubject + journal.FormatID(first.Id),
		Header:  nats.Header{epochHeader: {first.Epoch}, queueHeader: {first.Queue}},
	}, pb.EncodeSharing(first))
}

// DropParked replaces that task with a marker that soon expires.
func (s *Streams) DropParked(ctx context.Context, id uint64) error {
	return s.parked.publish(ctx, &nats.Msg{Subject: parkedSubject + journal.FormatID(id), Header: nats.Header{jetstream.MsgTTLHeader: {"1s"}}})
}

// Parked returns the task that KeepParked stored, or ErrNotFound.
func (s *Streams) Parked(ctx context.Context, id uint64) (*pb.Task, error) {
	message, err := s.parked.last(ctx, parkedSubject+journal.FormatID(id))
	if err != nil {
		return nil, err
	}
	if message.Header.Get(queueHeader) == "" {
		return nil, ErrNotFound
	}
	task := &pb.Task{}
	return task, s.decode(ctx, message, task)
}

// EachParked visits the id, queue and epoch of every parked execution.
func (s *Streams) EachParked(ctx context.Context, visit func(*pb.Task)) error {
	return s.follow(s.parked.name, true).Walk(ctx, func(change Change) {
		if task := change.Parked(); task != nil {
			visit(task)
		}
	})
}

func (st *stream) last(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	message, err := st.handle.GetLastMsgForSubject(ctx, subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, ErrNotFound
	}
	return message, err
}

func (s *Streams) decode(ctx context.Context, message *jetstream.RawStreamMsg, into proto.Message) error {
	data, err := s.load(ctx, message.Header, message.Data)
	if err != nil {
		return err
	}
	return pb.DecodeSharing(data, into)
}

// PaceTasks names the count of callers who may soon bring tasks. The more there are, the more tasks share a bundle.
func (s *Streams) PaceTasks(callers func() int) { s.tasks.bundler.PaceBy(callers) }
