package streams

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/pkg/pb"
)

// Taken is a task that has been given to a worker, and whose message is not yet acknowledged.
type Taken struct {
	ID uint64
	// Starts is true for a first task. Park is the park that it ends, and Signals is true if it ends any.
	Starts, Signals bool
	Park            uint32
	// Message is its Delivery's Sequence, or 0 if it is a copy of a task that a worker may have begun on.
	Message uint64
}

// TakenTasks returns the tasks on which a worker may have acted, by execution.
func (s *Streams) TakenTasks(ctx context.Context) (map[uint64][]Taken, error) {
	var mu sync.Mutex
	all := map[uint64][]Taken{}
	add := func(taken Taken) {
		mu.Lock()
		defer mu.Unlock()
		all[taken.ID] = append(all[taken.ID], taken)
	}
	addTasks := func(message *jetstream.RawStreamMsg, delivered bool) error {
		return eachMember(ctx, s, message, func(task *pb.Task) error {
			taken := Taken{ID: task.Id, Starts: task.Journal != nil, Signals: task.Signal != nil, Park: task.Park}
			if task.Begun {
				add(taken)
			} else if taken.Message = message.Sequence; delivered {
				add(taken)
			}
			return nil
		})
	}
	addCopies := func(message *jetstream.RawStreamMsg) error {
		if message.Header.Get(payloadHeader) != "" {
			return nil // too large ever to have been in a bundle
		}
		return addTasks(message, false)
	}

	err := s.tasks.eachUnacknowledged(ctx, "", func(message *jetstream.RawStreamMsg) error { return addTasks(message, true) })
	if err != nil {
		return nil, err
	}
	// A task that leaves its bundle goes through WAKEUPS back to TASKS, so it is looked for in that order.
	if err := s.wakeups.each(ctx, wakeNowSubject+".*", 0, math.MaxUint64, addCopies); err != nil {
		return nil, err
	}
	if err := s.tasks.each(ctx, tasksSubject+"*.*.1", 0, math.MaxUint64, addCopies); err != nil {
		return nil, err
	}
	return all, s.failures.eachUnacknowledged(ctx, alertsConsumer, func(message *jetstream.RawStreamMsg) error {
		return eachMember(ctx, s, message, func(failure *pb.Record) error {
			add(Taken{ID: failure.Summary.GetHandler(), Starts: true, Message: message.Sequence})
			return nil
		})
	})
}

// eachUnacknowledged visits what one consumer, or with no name each, has delivered and the stream still holds.
func (st *stream) eachUnacknowledged(ctx context.Context, name string, visit func(*jetstream.RawStreamMsg) error) error {
	listing := st.handle.ListConsumers(ctx)
	var consumers []*jetstream.ConsumerInfo
	for consumer := range listing.Info() {
		if name == "" || consumer.Name == name {
			consumers = append(consumers, consumer)
		}
	}
	if err := listing.Err(); err != nil {
		return err
	}
	for _, consumer := range consumers {
		if err := st.each(ctx, consumer.Config.FilterSubject, consumer.AckFloor.Stream+1, consumer.Delivered.Stream, visit); err != nil {
			return err
		}
	}
	return nil
}

// readers is how many stretches of a stream are read side by side.
const readers = 16

// each visits a subject's messages from one sequence number to another, several at once.
// It asks for them one by one, because a work queue admits no second consumer.
func (st *stream) each(ctx context.Context, subject string, first, last uint64, visit func(*jetstream.RawStreamMsg) error) error {
	state, err := st.state(ctx)
	if first, last = max(first, state.FirstSeq, 1), min(last, state.LastSeq); err != nil || first > last {
		return err
	}
	reading, ctx := errgroup.WithContext(ctx)
	stretch := (last-first)/readers + 1
	for from := first; from <= last; from += stretch {
		reading.Go(func() error {
			for next, to := from, min(from+stretch-1, last); next <= to; {
				message, err := st.handle.GetMsg(ctx, next, jetstream.WithGetMsgSubject(subject))
				if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && message.Sequence > to {
					return nil
				}
				if err != nil {
					return err
				}
				if err := visit(message); err != nil {
					return err
				}
				next = message.Sequence + 1
			}
			return nil
		})
	}
	return reading.Wait()
}
