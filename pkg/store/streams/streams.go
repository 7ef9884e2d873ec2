// Package streams is all that Belay keeps in NATS JetStream: its queues, its
// history, its dead letters, and the buckets behind the catalog.
package streams

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belay-engine/belay/pkg/store/group"
)

// Config says where the streams are and how much they keep.
type Config struct {
	URL     string
	Options []nats.Option
	// Replicas is 0 to take three on a cluster and one on a single server.
	Replicas int
	// InMemory is for a store that lasts as long as the process.
	InMemory bool
	// Owner makes this process apply its limits to streams that already exist.
	Owner         bool
	History       Retention
	Conversations ConversationLimits
	// Restoring refuses streams that exist, and keeps other processes off the new ones until FinishRestore.
	Restoring bool
}

// Retention bounds history. The oldest executions go first.
type Retention struct {
	Age          time.Duration
	Count, Bytes int64
}

// Streams is a connection to JetStream with everything in place.
type Streams struct {
	conn   *nats.Conn
	js     jetstream.JetStream
	config Config

	lines, tasks, wakeups, parked, history, failures, deadLetters, erasures, receipts, conversations *stream

	enqueueFailed atomic.Bool
	stateWrites   writeWatch
	heardRefusal  atomic.Pointer[refusal]

	answers   *group.Committer[notice]
	lanes     lanes
	consumers consumers

	payloads  jetstream.ObjectStore
	transfers transfers
	shredding sync.Mutex
	// Catalog holds what is deployed, Versions the workflows' JSON, and State
	// what executions and schedulers keep between runs.
	Catalog, State jetstream.KeyValue
	Versions       jetstream.ObjectStore
}

// requestTimeout bounds one request to JetStream.
const requestTimeout = 5 * time.Second

// Open connects, and creates whatever is missing.
func Open(ctx context.Context, config Config) (*Streams, error) {
	conn, js, err := connect(config, requestTimeout)
	if err != nil {
		return nil, fmt.Errorf("nats: %w", err)
	}
	s := &Streams{conn: conn, js: js, config: config, transfers: newTransfers(), lanes: lanes{taken: map[string]map[string]int{}}}
	s.answers = group.New(maxBatch, 0, s.sendNotices)
	s.consumers.configs = map[consumerName]jetstream.ConsumerConfig{}
	if s.config.Replicas == 0 {
		if s.config.Replicas = 1; conn.ConnectedClusterName() != "" {
			s.config.Replicas = 3
		}
	}
	s.transfers.conn, s.transfers.js, err = connect(config, transferSilence)
	if err == nil {
		err = s.checkServer()
	}
	if err == nil {
		err = s.provision(ctx)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("nats: %w", err)
	}
	return s, nil
}

func connect(config Config, timeout time.Duration) (*nats.Conn, jetstream.JetStream, error) {
	options := append([]nats.Option{
		nats.MaxReconnects(-1), nats.ReconnectWait(200 * time.Millisecond), nats.PingInterval(5 * time.Second),
		// Without a buffer a publish fails at once while the server is away, and is never sent late.
		nats.ReconnectBufSize(-1),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { slog.Warn("NATS reported an error", "error", err) }),
	}, config.Options...)
	conn, err := nats.Connect(config.URL, options...)
	if err != nil {
		return nil, nil, err
	}
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(timeout), jetstream.WithPublishAsyncTimeout(timeout))
	if err != nil {
		conn.Close()
	}
	return conn, js, err
}

// Close sends what is pending and disconnects.
func (s *Streams) Close() {
	s.answers.Close()
	_ = s.conn.FlushTimeout(time.Second) // an ack that is lost only causes a redelivery
	s.conn.Close()
	s.transfers.conn.Close()
	s.js.CleanupPublisher() // a publish under way would otherwise wait out its timeout
	for _, st := range s.all() {
		if st != nil {
			st.publisher.Close()
			st.bundler.Close()
		}
	}
}

func (s *Streams) all() []*stream {
	return []*stream{s.lines, s.tasks, s.wakeups, s.parked, s.history, s.failures, s.deadLetters, s.erasures, s.receipts, s.conversations}
}

// Connected reports whether the connection is up now.
func (s *Streams) Connected() bool { return s.conn.IsConnected() }

// Servers returns the URLs of the NATS servers that the client knows.
func (s *Streams) Servers() []string { return s.conn.Servers() }

// Persist repeats a call to a store until it succeeds, fails with a
// backoff.Permanent error, or ctx ends.
func Persist(ctx context.Context, what string, call func() error) error {
	err := call()
	if err == nil {
		return nil
	}
	if permanent, ok := errors.AsType[*backoff.PermanentError](err); ok {
		return permanent.Err
	}
	slog.Debug("a store failed; trying again", "doing", what, "error", err)
	delays := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(20*time.Millisecond), backoff.WithMaxInterval(500*time.Millisecond), backoff.WithMaxElapsedTime(0))
	if err = backoff.Retry(call, backoff.WithContext(delays, ctx)); err != nil && ctx.Err() != nil {
		return fmt.Errorf("%s: %w", what, context.Cause(ctx))
	}
	return err
}

// IsConflict reports whether a conditional write lost to another.
func IsConflict(err error) bool {
	const wrongLastSequence, wrongLastSequenceInFlight = 10071, 10164
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (refusal.ErrorCode == wrongLastSequence || refusal.ErrorCode == wrongLastSequenceInFlight)
}

// IsStarting reports whether an error comes from a NATS that may soon be ready, such as a cluster that has no leader yet.
func IsStarting(err error) bool {
	const unavailable, noPeers = 10008, 10005
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (refusal.ErrorCode == unavailable || refusal.ErrorCode == noPeers) || errors.Is(err, nats.ErrNoServers) ||
		errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrNoStreamResponse) ||
		errors.Is(err, jetstream.ErrBucketNotFound) // from a node that has not yet heard of the bucket just made
}
