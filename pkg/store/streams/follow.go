package streams

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Change is one message of a followed stream.
type Change struct {
	// Key is the subject without its first two tokens: an id, or a bucket's key.
	Key      string
	Header   nats.Header
	Data     []byte
	Revision uint64
	Stored   time.Time
}

func keyOf(subject string) string {
	_, key, _ := strings.Cut(subject, ".")
	_, key, _ = strings.Cut(key, ".")
	return key
}

// Deleted reports whether the change removes a bucket's key.
func (c Change) Deleted() bool { return c.Header.Get("KV-Operation") != "" }

// Follower reads a stream from its start and stays at its end, to keep a copy in a process.
type Follower struct {
	streams     *Streams
	name        string
	headersOnly bool

	mu      sync.Mutex
	applied uint64
	// advanced is closed when applied grows, if anyone waits.
	advanced chan struct{}
}

func (s *Streams) follow(name string, headersOnly bool) *Follower {
	return &Follower{streams: s, name: name, headersOnly: headersOnly}
}

// FollowCatalog follows the catalog's bucket.
func (s *Streams) FollowCatalog() *Follower { return s.follow(CatalogStream, false) }

// FollowHistory follows the summaries in HISTORY.
func (s *Streams) FollowHistory() *Follower { return s.follow(s.history.name, true) }

// FollowDeadLetters follows the summaries in DEADLETTERS.
func (s *Streams) FollowDeadLetters() *Follower { return s.follow(s.deadLetters.name, true) }

// Run applies each change in order until ctx ends.
func (f *Follower) Run(ctx context.Context, apply func(Change)) {
	for {
		err := f.read(ctx, apply)
		if !Pause(ctx, 200*time.Millisecond) {
			return
		}
		slog.Debug("following a stream again", "stream", f.name, "error", err)
	}
}

// Walk applies all that was stored before the call, and then stops.
func (f *Follower) Walk(ctx context.Context, apply func(Change)) error {
	ctx, stop := context.WithCancel(ctx)
	var following sync.WaitGroup
	defer following.Wait()
	defer stop()
	following.Go(func() { f.Run(ctx, apply) })
	_, err := f.CatchUp(ctx)
	return err
}

func (f *Follower) read(ctx context.Context, apply func(Change)) error {
	state, err := f.streams.stateOf(ctx, f.name)
	if err != nil {
		return err
	}
	consumer, err := f.streams.js.OrderedConsumer(ctx, f.name, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: f.Revision() + 1, HeadersOnly: f.headersOnly,
		InactiveThreshold: time.Minute, MaxResetAttempts: 1,
	})
	if err != nil {
		return err
	}
	// The stream's last message may have been removed, so reaching it is told by nothing being left.
	if consumer.CachedInfo().NumPending == 0 {
		f.advance(state.LastSeq)
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessages(2000), jetstream.PullExpiry(10*time.Second), jetstream.PullHeartbeat(time.Second))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for {
		message, err := messages.Next()
		if err != nil {
			return err
		}
		metadata, err := message.Metadata()
		if err != nil {
			return err
		}
		revision := metadata.Sequence.Stream
		if revision <= f.Revision() {
			continue
		}
		apply(Change{Key: keyOf(message.Subject()), Header: message.Headers(), Data: message.Data(), Revision: revision, Stored: metadata.Timestamp})
		if metadata.NumPending == 0 {
			revision = max(revision, state.LastSeq)
		}
		f.advance(revision)
	}
}

func (f *Follower) advance(revision uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.applied = max(f.applied, revision)
	if f.advanced != nil {
		close(f.advanced)
		f.advanced = nil
	}
}

// Revision is the sequence number up to which changes have been applied.
func (f *Follower) Revision() uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.applied
}

// Await returns once the changes up to a revision have been applied.
func (f *Follower) Await(ctx context.Context, revision uint64) error {
	for {
		f.mu.Lock()
		if f.applied >= revision {
			f.mu.Unlock()
			return nil
		}
		if f.advanced == nil {
			f.advanced = make(chan struct{})
		}
		advanced := f.advanced
		f.mu.Unlock()
		select {
		case <-advanced:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// CatchUp returns once all that was stored before the call has been applied.
// It gives the revision of the oldest message that the stream still holds.
func (f *Follower) CatchUp(ctx context.Context) (oldest uint64, err error) {
	state, err := f.streams.stateOf(ctx, f.name)
	if err != nil {
		return 0, err
	}
	return state.FirstSeq, f.Await(ctx, state.LastSeq)
}
