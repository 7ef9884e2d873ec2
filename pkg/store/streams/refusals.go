package streams

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// refusedAfter is how long all writes to a stream must fail before it counts as refusing them.
	refusedAfter = 2 * time.Second
	// refusalLasts is longer than the gap between two tries of a write that times out.
	refusalLasts = requestTimeout + 2*time.Second
	// noticeLasts is how long a scheduler believes a refusal that it heard of. The sender repeats it several times a second.
	noticeLasts = 2 * time.Second

	refusalSubject = "belay.refusal"
)

// refusal is an unbroken run of failed writes.
type refusal struct {
	since, latest time.Time
	cause         error
}

// writeWatch notices a stream that refuses writes while its server answers all
// else. Writers try again until they succeed, so they are its probe.
type writeWatch struct{ failing atomic.Pointer[refusal] }

// note takes the outcome of a write, and returns it.
func (w *writeWatch) note(err error) error {
	before := w.failing.Load()
	switch {
	case err == nil && before != nil:
		w.failing.Store(nil)
	case err != nil && blamesStream(err):
		now := time.Now()
		run := &refusal{since: now, latest: now, cause: err}
		if before != nil && now.Sub(before.latest) < refusalLasts {
			run.since = before.since
		}
		w.failing.Store(run)
	}
	return err
}

// blamesStream leaves out what is the fault of one message, of its sender or of the connection.
func blamesStream(err error) bool {
	const messageTooLarge = 10054
	if answer, ok := errors.AsType[*jetstream.APIError](err); ok {
		return !IsConflict(err) && answer.ErrorCode != messageTooLarge
	}
	return errors.Is(err, jetstream.ErrNoStreamResponse) || errors.Is(err, nats.ErrNoResponders) || isTimeout(err)
}

func isTimeout(err error) bool {
	return errors.Is(err, jetstream.ErrAsyncPublishTimeout) || errors.Is(err, nats.ErrTimeout) || errors.Is(err, context.DeadlineExceeded)
}

func (w *writeWatch) check(name string) error {
	run := w.failing.Load()
	if run == nil || run.latest.Sub(run.since) < refusedAfter || time.Since(run.latest) > refusalLasts {
		return nil
	}
	return fmt.Errorf("stream %s refuses writes: %w", name, run.cause)
}

// watchedBucket is a bucket whose conditional writes are watched.
type watchedBucket struct {
	jetstream.KeyValue
	writes *writeWatch
}

func (b watchedBucket) Create(ctx context.Context, key string, value []byte, options ...jetstream.KVCreateOpt) (uint64, error) {
	revision, err := b.KeyValue.Create(ctx, key, value, options...)
	return revision, b.writes.note(err)
}

func (b watchedBucket) Update(ctx context.Context, key string, value []byte, last uint64) (uint64, error) {
	revision, err := b.KeyValue.Update(ctx, key, value, last)
	return revision, b.writes.note(err)
}

// CheckWrites fails while a stream refuses this process's writes, or another's
// if HearRefusals is on. It must be called a few times a second.
func (s *Streams) CheckWrites(context.Context) error {
	own := s.stateWrites.check(StateStream)
	for _, st := range s.all() {
		own = errors.Join(own, st.writes.check(st.name))
	}
	if own != nil {
		// A timeout may be this process's own trouble, which must not close the whole fleet.
		if !isTimeout(own) {
			_ = s.conn.Publish(refusalSubject, []byte(own.Error())) // the next call repeats it
		}
		return own
	}
	if heard := s.heardRefusal.Load(); heard != nil && time.Since(heard.latest) < noticeLasts {
		return heard.cause
	}
	return nil
}

// HearRefusals lets a scheduler learn, until ctx ends, that workers cannot finish what it would admit.
func (s *Streams) HearRefusals(ctx context.Context) error {
	return s.subscribe(ctx, refusalSubject, func(text []byte) {
		s.heardRefusal.Store(&refusal{latest: time.Now(), cause: errors.New(string(text))})
	})
}
