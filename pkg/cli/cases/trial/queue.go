package trial

import (
	"context"
	"slices"
	"sort"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// queue is what JetStream is to a fleet. The world's mu guards it.
type queue struct {
	world *world
	// waiting is in the order in which it is due. Taken are the messages that a worker has and has not acknowledged.
	waiting, taken []*message
	added          uint64
	parked         map[uint64]*pb.Task
	archived       map[uint64]*pb.Summary
	letters        map[uint64]*pb.Summary
	answers        func(*pb.Answer)
}

// message is a task or a failure report, and implements streams.Delivery. Or else it is something that a person does.
type message struct {
	queue     *queue
	due       time.Time
	sequence  uint64
	count     int
	data      []byte
	isFailure bool
	act       func()
}

func (q *queue) add(m *message, due time.Time) {
	if m.sequence == 0 {
		q.added++
		m.queue, m.sequence = q, q.added
	}
	if m.due = due; due.Before(time.Now()) {
		m.due = time.Now()
	}
	at := sort.Search(len(q.waiting), func(i int) bool { return q.waiting[i].due.After(m.due) })
	q.waiting = slices.Insert(q.waiting, at, m)
}

// release reports whether a worker still had the message.
func (q *queue) release(m *message) bool {
	at := slices.Index(q.taken, m)
	if at >= 0 {
		q.taken = slices.Delete(q.taken, at, at+1)
	}
	return at >= 0
}

func (m *message) Data(context.Context) ([]byte, error) { return m.data, nil }
func (m *message) Count() int                           { return m.count }
func (m *message) Sequence() uint64                     { return m.sequence }
func (m *message) Bundled() bool                        { return false }
func (m *message) Working()                             {}
func (m *message) Ack(context.Context)                  { m.queue.world.changing(func() { m.queue.release(m) }) }

func (m *message) Later(delay time.Duration) {
	m.queue.world.changing(func() {
		if m.queue.release(m) {
			m.queue.add(m, time.Now().Add(delay))
		}
	})
}

func (q *queue) Enqueue(ctx context.Context, task *pb.Task) error { return q.Wake(ctx, task) }
func (q *queue) Wake(ctx context.Context, task *pb.Task) error {
	return q.WakeAt(ctx, task, time.Now())
}

func (q *queue) WakeAt(_ context.Context, task *pb.Task, at time.Time) error {
	if task.Ticket != nil {
		return q.world.lines.join(task)
	}
	q.world.changing(func() { q.add(&message{data: pb.Encode(task)}, at) })
	return nil
}

func (q *queue) Report(_ context.Context, record *pb.Record, journal ...[]byte) error {
	record = &pb.Record{Summary: record.Summary, Journal: slices.Concat(journal...)}
	q.world.changing(func() {
		if state, changes := engine.LetterAfter(nil, record.Summary); changes && !engine.IsClosed(state) {
			q.letters[record.Summary.Origin] = record.Summary
		}
		if record.Summary.Handler != 0 {
			q.add(&message{data: pb.Encode(record), isFailure: true}, time.Now())
		}
	})
	return nil
}

func (q *queue) Archive(_ context.Context, record *pb.Record, _ ...[]byte) error {
	q.world.locked(func() { q.archived[record.Summary.Id] = record.Summary })
	return nil
}

func (q *queue) Archived(_ context.Context, id uint64, _ bool) (streams.Stored, error) {
	return summaryIn(q, q.archived, id)
}

func summaryIn(q *queue, stream map[uint64]*pb.Summary, id uint64) (streams.Stored, error) {
	summary, err := lookUp(q, stream, id)
	if err != nil {
		return streams.Stored{}, err
	}
	return streams.Stored{Record: &pb.Record{Summary: summary}}, nil
}

func (q *queue) KeepParked(_ context.Context, task *pb.Task) error {
	q.world.locked(func() { q.parked[task.Id] = task })
	return nil
}

func (q *queue) DropParked(_ context.Context, id uint64) error {
	q.world.locked(func() { delete(q.parked, id) })
	return nil
}

func (q *queue) Parked(_ context.Context, id uint64) (*pb.Task, error) {
	return lookUp(q, q.parked, id)
}

func lookUp[T any](q *queue, stream map[uint64]*T, id uint64) (found *T, err error) {
	if q.world.locked(func() { found = stream[id] }); found == nil {
		return nil, streams.ErrNotFound
	}
	return found, nil
}

func (q *queue) ReceiveAnswers(_ context.Context, take func(*pb.Answer)) (string, error) {
	q.answers = take
	return "test", nil
}

func (q *queue) SendAnswer(_ string, answer *pb.Answer) { q.answers(answer) }

// SendStop has nothing to pass on, since nobody stops an execution in a test.
func (q *queue) SendStop(uint64, string) {}
