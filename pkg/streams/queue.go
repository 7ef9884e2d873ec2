package streams

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// pullWait is how long a request for messages stays open. It is short, so that
// a consumer can stop by letting its request run out, and loses no message.
const pullWait = 500 * time.Millisecond

// Queue is a durable consumer that several processes share.
type Queue struct {
	streams  *Streams
	consumer jetstream.Consumer
	// owns is true if no other consumer needs a message's payload after this one.
	owns bool
}

func (s *Streams) queue(ctx context.Context, st *stream, name, subject string) (*Queue, error) {
	consumer, err := s.js.CreateOrUpdateConsumer(ctx, st.name, jetstream.ConsumerConfig{
		Durable: name, FilterSubject: subject, AckPolicy: jetstream.AckExplicitPolicy, AckWait: AckWait,
		// Deliveries are counted in the ledger, where an outage does not use them up.
		MaxDeliver: -1, MaxAckPending: -1, MaxWaiting: 4096,
	})
	return &Queue{streams: s, consumer: consumer, owns: st != s.failures}, err
}

// Tasks returns the queue of that name on TASKS.
func (s *Streams) Tasks(ctx context.Context, name string) (*Queue, error) {
	return s.queue(ctx, s.tasks, name, tasksSubject+name)
}

// Wakeups returns the tasks that are due to be enqueued.
func (s *Streams) Wakeups(ctx context.Context) (*Queue, error) {
	return s.queue(ctx, s.wakeups, "scheduler", wakeNowSubject+"*")
}

// Alerts returns the failures that have an error workflow to run.
func (s *Streams) Alerts(ctx context.Context) (*Queue, error) {
	return s.queue(ctx, s.failures, "error-workflows", alertSubject)
}

// FailureEvents returns every event that changes a dead letter.
func (s *Streams) FailureEvents(ctx context.Context) (*Queue, error) {
	return s.queue(ctx, s.failures, "dead-letters", "")
}

// Pull hands over at most count messages as they come, and returns within a second or so.
func (q *Queue) Pull(count int, take func(Delivery)) error {
	batch, err := q.consumer.Fetch(count, jetstream.FetchMaxWait(pullWait))
	if err != nil {
		return err
	}
	for message := range batch.Messages() {
		take(delivery{q, message})
	}
	if err := batch.Error(); !errors.Is(err, jetstream.ErrNoMessages) {
		return err
	}
	return nil
}

// Delivery is a message that comes again unless it is acknowledged. None of
// these calls is fenced or certain to arrive: ownership comes from the ledger.
type Delivery interface {
	Data(context.Context) ([]byte, error)
	// Count is how often the message has been delivered, as far as the server remembers.
	Count() int
	Ack(context.Context)
	// Later gives the message back, to come again after a delay.
	Later(time.Duration)
	// Working puts off redelivery by AckWait.
	Working()
}

type delivery struct {
	queue   *Queue
	message jetstream.Msg
}

func (d delivery) Data(ctx context.Context) ([]byte, error) {
	return d.queue.streams.load(ctx, d.message.Headers(), d.message.Data())
}

func (d delivery) Count() int {
	metadata, err := d.message.Metadata()
	if err != nil {
		return 2
	}
	return int(metadata.NumDelivered)
}

func (d delivery) Ack(ctx context.Context) {
	if !d.queue.owns || d.message.Headers().Get(payloadHeader) == "" {
		_ = d.message.Ack()
		return
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if d.message.DoubleAck(ctx) == nil {
		d.queue.streams.release(ctx, d.message.Headers())
	}
}

func (d delivery) Later(delay time.Duration) { _ = d.message.NakWithDelay(delay) }
func (d delivery) Working()                  { _ = d.message.InProgress() }

// Consume runs handle on each message, for at most width at once, until ctx
// ends and those have finished. A message is acknowledged if handle succeeds.
func (q *Queue) Consume(ctx context.Context, width int, handle func(ctx context.Context, data []byte) error) {
	var running errgroup.Group
	running.SetLimit(width)
	for ctx.Err() == nil {
		err := q.Pull(width/2, func(d Delivery) {
			running.Go(func() error {
				ctx := context.WithoutCancel(ctx)
				data, err := d.Data(ctx)
				if err == nil {
					err = handle(ctx, data)
				}
				if err == nil || errors.Is(err, ErrGone) {
					d.Ack(ctx)
				} else {
					slog.Debug("a message is left for later", "error", err)
					d.Later(time.Second)
				}
				return nil
			})
		})
		if err != nil {
			Pause(ctx, pullWait/2)
		}
	}
	_ = running.Wait()
}

// Pause waits for a time, and reports false if ctx ended first.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
