package streams

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belay-engine/belay/pkg/pb"
)

// Subscription says which ended executions an outside reader wants.
type Subscription struct {
	// Failures reads DEADLETTERS in place of HISTORY.
	Failures bool
	// Durable, if set, names a consumer that remembers its place.
	Durable string
	// FromStart has a new consumer begin with the oldest record, and not the next.
	FromStart bool
}

// subscriberBuffer is small, because what a reader holds when it stops comes again only after a while.
const subscriberBuffer = 64

// Subscribe passes on each summary until ctx ends or take fails, and
// acknowledges those that were taken. It needs no right but to consume the one stream.
func Subscribe(ctx context.Context, conn *nats.Conn, wanted Subscription, take func(*pb.Summary) error) error {
	consumer, err := wanted.consumer(ctx, conn)
	if err != nil {
		return fmt.Errorf("subscribing: %w", err)
	}
	created := consumer.CachedInfo().Created
	messages, err := consumer.Messages(jetstream.PullMaxMessages(subscriberBuffer), jetstream.WithMessagesErrOnMissingHeartbeat(false))
	if err != nil {
		return err
	}
	defer messages.Stop()
	for ctx.Err() == nil {
		message, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		stored, err := storedSummary(message.Headers(), 0)
		if err == nil && !stored.Closed && !isRepeat(message, created) {
			err = take(stored.Summary)
		}
		if err == nil && wanted.Durable != "" {
			err = message.Ack()
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// isRepeat reports whether a consumer that was made at a time had the message before a sweep moved it.
func isRepeat(message jetstream.Msg, created time.Time) bool {
	metadata, err := message.Metadata()
	return err == nil && message.Headers().Get(repeatHeader) != "" && metadata.Timestamp.After(created)
}

func (s Subscription) consumer(ctx context.Context, conn *nats.Conn) (jetstream.Consumer, error) {
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		return nil, err
	}
	name, from := "HISTORY", jetstream.DeliverNewPolicy
	if s.Failures {
		name = "DEADLETTERS"
	}
	if s.FromStart {
		from = jetstream.DeliverAllPolicy
	}
	if s.Durable == "" {
		return js.OrderedConsumer(ctx, name, jetstream.OrderedConsumerConfig{DeliverPolicy: from, HeadersOnly: true})
	}
	if existing, err := js.Consumer(ctx, name, s.Durable); err == nil {
		return existing, nil
	}
	return js.CreateConsumer(ctx, name, jetstream.ConsumerConfig{Durable: s.Durable, DeliverPolicy: from, HeadersOnly: true, AckWait: AckWait})
}
