package streams

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/pb"
)

// relayConsumer takes the wake-ups that are due.
const relayConsumer = "scheduler"

// The consumers of FAILURES.
const alertsConsumer, lettersConsumer = "error-workflows", "dead-letters"

// Queue is a durable consumer that several processes share.
type Queue struct {
	stream *stream
	puller *puller
	// ownsPayloads is true if no other consumer needs a message's payload after this one.
	ownsPayloads bool
}

func (st *stream) queue(ctx context.Context, name, subject string) (*Queue, error) {
	puller, err := st.consumer(ctx, st.name, name, subject)
	return &Queue{stream: st, puller: puller, ownsPayloads: st != st.failures}, err
}

// Tasks returns the lanes of the queue of that name on TASKS.
func (s *Streams) Tasks(ctx context.Context, name string) (lanes []*Queue, err error) {
	for _, lane := range laneNames() {
		queue, err := s.tasks.queue(ctx, name+"-"+lane, tasksSubject+name+"."+lane+".*")
		if err != nil {
			return nil, err
		}
		lanes = append(lanes, queue)
	}
	return lanes, nil
}

// Wakeups returns the tasks that are due to be enqueued.
func (s *Streams) Wakeups(ctx context.Context) (*Queue, error) {
	return s.wakeups.queue(ctx, relayConsumer, wakeNowSubject+".*")
}

// Alerts returns the failures that have an error workflow to run.
func (s *Streams) Alerts(ctx context.Context) (*Queue, error) {
	return s.failures.queue(ctx, alertsConsumer, alertSubject+".*")
}

// FailureReports returns every report that changes a dead letter.
func (s *Streams) FailureReports(ctx context.Context) (*Queue, error) {
	return s.failures.queue(ctx, lettersConsumer, "")
}

// republish puts a member of a message on that subject back, by itself. A task goes by way of the scheduler.
func (q *Queue) republish(ctx context.Context, subject string, data []byte, begun bool) error {
	if st := q.stream; st == st.tasks { // encoded messages merge when they are joined
		return st.wakeups.push(ctx, wakeNowSubject, "", pb.Pieces{data, pb.Encode(&pb.Task{Alone: true, Begun: begun})}, false)
	}
	return q.stream.push(ctx, subject[:strings.LastIndexByte(subject, '.')], "", pb.Pieces{data}, true)
}

// Pull hands over the members of at most count messages as they come, and
// returns within a second or so. One goroutine may call it at a time.
func (q *Queue) Pull(ctx context.Context, count int, take func(Delivery)) error {
	return q.puller.pull(ctx, count, func(message *nats.Msg) { q.unpack(message, take) })
}

// Consume runs handle on each member, for at most width at once, until drain
// ends and those have finished, or ctx ends. A member is acknowledged if handle succeeds.
func (q *Queue) Consume(ctx, drain context.Context, width int, handle func(ctx context.Context, data []byte) error) {
	var running errgroup.Group
	running.SetLimit(width)
	for drain.Err() == nil {
		err := q.Pull(ctx, 2*width/MaxBundle, func(taken Delivery) {
			d := taken.(delivery)
			ctx, account := capacity.Open(ctx, q.stream.name)
			// No more is pulled until there is room for what has come.
			if d.members != nil {
				_ = capacity.Reserve(ctx, payloadCopies*len(d.members[d.index])) // it fails only when ctx ends, as handle then does
			}
			running.Go(func() error {
				defer account.Close()
				if d.members == nil {
					defer keepWorking(d)()
				}
				data, err := d.Data(ctx)
				if err == nil {
					err = handle(ctx, data)
				}
				if err == nil || errors.Is(err, ErrGone) {
					d.Ack(ctx)
				} else if ctx.Err() == nil {
					slog.Debug("a message is left for later", "error", err)
					d.Later(time.Second)
				}
				return nil
			})
		})
		if err != nil {
			Pause(drain, pullWait/2)
		}
	}
	_ = running.Wait()
}

// keepWorking puts off a member's redelivery until the function that it returns is called.
func keepWorking(d Delivery) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		for Pause(ctx, AckWait/4) {
			d.Working()
		}
	}()
	return stop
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
