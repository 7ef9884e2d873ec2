package streams

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// OldestTask returns how long the oldest task of a queue has waited for a worker to take it, or 0.
func (s *Streams) OldestTask(ctx context.Context, queue string) (time.Duration, error) {
	var oldest time.Duration
	for _, lane := range laneNames() {
		age, err := s.tasks.oldestUntaken(ctx, queue+"-"+lane, tasksSubject+queue+"."+lane+".*")
		if err != nil {
			return 0, err
		}
		oldest = max(oldest, age)
	}
	return oldest, nil
}

// OldestFailure returns how long the oldest failure has waited for its dead letter or its error workflow, or 0.
func (s *Streams) OldestFailure(ctx context.Context) (time.Duration, error) {
	alert, alertErr := s.failures.oldestUntaken(ctx, alertsConsumer, alertSubject+".*")
	letter, letterErr := s.failures.oldestUntaken(ctx, lettersConsumer, ">")
	return max(alert, letter), errors.Join(alertErr, letterErr)
}

// oldestUntaken looks at the next message that a consumer would get. A queue that no worker has ever served has no consumer.
func (st *stream) oldestUntaken(ctx context.Context, name, subject string) (time.Duration, error) {
	var delivered uint64
	consumer, err := st.js.Consumer(ctx, st.name, name)
	switch {
	case errors.Is(err, jetstream.ErrConsumerNotFound):
	case err != nil || consumer.CachedInfo().NumPending == 0:
		return 0, err
	default:
		delivered = consumer.CachedInfo().Delivered.Stream
	}
	next, err := st.handle.GetMsg(ctx, delivered+1, jetstream.WithGetMsgSubject(subject))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return max(time.Since(next.Time), 0), nil
}

// CountParked returns how many executions have parked and not ended. One that ends counts for a second more.
func (s *Streams) CountParked(ctx context.Context) (uint64, error) {
	handle, err := s.js.Stream(ctx, s.parked.name)
	if err != nil {
		return 0, err
	}
	return handle.CachedInfo().State.Msgs, nil
}
