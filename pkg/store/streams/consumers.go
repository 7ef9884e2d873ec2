package streams

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
)

// keeperConsumer takes nothing from FAILURES. That stream drops what no consumer
// wants, so without it the deletion of another would take unreported failures along.
const keeperConsumer = "keeper"

type consumerName struct{ stream, durable string }

// consumers are the durable consumers that a process relies on.
type consumers struct {
	mu      sync.Mutex
	configs map[consumerName]jetstream.ConsumerConfig
}

// consumer makes a durable consumer, which MendConsumers looks after from then on.
func (s *Streams) consumer(ctx context.Context, stream, name, subject string) (*puller, error) {
	config := jetstream.ConsumerConfig{
		Durable: name, FilterSubject: subject, AckPolicy: jetstream.AckExplicitPolicy, AckWait: AckWait,
		// Deliveries are counted in the ledger, where an outage does not use them up.
		MaxDeliver: -1, MaxAckPending: -1,
	}
	// The server lets nobody change this limit, and the consumer of EVENTS was first made with the default.
	if stream != EventsStream {
		config.MaxWaiting = 4096
	}
	s.consumers.mu.Lock()
	s.consumers.configs[consumerName{stream, name}] = config
	s.consumers.mu.Unlock()
	_, err := s.js.CreateOrUpdateConsumer(ctx, stream, config)
	return s.newPuller(stream, name), err
}

// MendConsumers makes each of this process's consumers again if it has been deleted, and fails if it cannot.
// The new one gets all that its stream still holds, and every message is safe to take twice.
func (s *Streams) MendConsumers(ctx context.Context) error {
	s.consumers.mu.Lock()
	configs := maps.Clone(s.consumers.configs)
	s.consumers.mu.Unlock()
	var failures error
	for name, config := range configs {
		_, err := s.js.Consumer(ctx, name.stream, name.durable)
		if !errors.Is(err, jetstream.ErrConsumerNotFound) && !errors.Is(err, jetstream.ErrStreamNotFound) {
			continue // a server that does not answer fails another check
		}
		if _, err := s.js.CreateOrUpdateConsumer(ctx, name.stream, config); err != nil {
			failures = errors.Join(failures, fmt.Errorf("consumer %s of stream %s is gone, and cannot be made again: %w", name.durable, name.stream, err))
		} else {
			slog.Warn("a consumer had been deleted, and was made again", "stream", name.stream, "consumer", name.durable)
		}
	}
	return failures
}

// trim removes the messages that come before the first one that any of the consumers still needs.
func (s *Streams) trim(ctx context.Context, stream jetstream.Stream, consumers ...string) error {
	info := stream.CachedInfo()
	if info.State.Msgs == 0 {
		return nil
	}
	done := info.State.LastSeq
	for _, name := range consumers {
		consumer, err := stream.Consumer(ctx, name)
		if err != nil {
			return err
		}
		done = min(done, doneUpTo(consumer.CachedInfo()))
	}
	if done < info.State.FirstSeq {
		return nil
	}
	return stream.Purge(ctx, jetstream.WithPurgeSequence(done+1))
}

// doneUpTo returns the sequence number up to which a consumer needs nothing more.
func doneUpTo(consumer *jetstream.ConsumerInfo) uint64 {
	if consumer.NumPending > 0 || consumer.NumAckPending > 0 {
		return consumer.AckFloor.Stream
	}
	return math.MaxUint64
}

// TrimFailures removes the failures that have both their dead letter and their error workflow.
func (s *Streams) TrimFailures(ctx context.Context) error {
	failures, err := s.js.Stream(ctx, s.failures.name)
	if err != nil {
		return err
	}
	return s.trim(ctx, failures, alertsConsumer, lettersConsumer)
}
