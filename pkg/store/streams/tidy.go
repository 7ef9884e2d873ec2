package streams

import (
	"context"
	"errors"
	"math"
	"path"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// orphanAge is how long an object may wait for its message to be published.
const orphanAge = 10 * time.Minute

// Tidy removes the objects whose messages are gone, and holds history and conversations to their
// sizes. That of history counts its objects too. Several processes may run it at once.
func (s *Streams) Tidy(ctx context.Context) error { return s.tidy(ctx, time.Now()) }

func (s *Streams) tidy(ctx context.Context, now time.Time) error {
	objects, err := s.payloads.List(ctx)
	if err != nil && !errors.Is(err, jetstream.ErrNoObjectsFound) {
		return err
	}
	for _, st := range s.all() {
		state, err := st.state(ctx)
		if err != nil {
			return err
		}
		held, err := st.removeOrphans(ctx, objects, state, now)
		if err == nil && st == s.history {
			err = s.pruneHistory(ctx, state, held)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(s.pruneConversations(ctx), s.removeRemains(ctx, objects, now))
}

// removeOrphans returns the size of the objects that the stream still needs.
func (st *stream) removeOrphans(ctx context.Context, objects []*jetstream.ObjectInfo, state jetstream.StreamState, now time.Time) (held uint64, err error) {
	for _, object := range objects {
		subject, ours := strings.CutPrefix(path.Dir(object.Name), st.name+"/")
		if !ours {
			continue
		}
		switch unused := st.isUnused(ctx, object, subject, state); {
		case !unused:
			held += object.Size
		case now.Sub(object.ModTime) > orphanAge:
			if err := st.removeOrphan(ctx, object.Name, subject); err != nil && !errors.Is(err, jetstream.ErrObjectNotFound) {
				return 0, err
			}
		}
	}
	return held, nil
}

// removeOrphan shreds an earlier copy of a record that is still there, and that may therefore be erased.
func (st *stream) removeOrphan(ctx context.Context, object, subject string) error {
	if isPublic(object) {
		if _, err := st.last(ctx, subject); !errors.Is(err, ErrNotFound) {
			return st.shredPayload(ctx, object)
		}
	}
	return st.payloads.Delete(ctx, object)
}

func (st *stream) isUnused(ctx context.Context, object *jetstream.ObjectInfo, subject string, state jetstream.StreamState) bool {
	if st == st.tasks || st == st.wakeups || st == st.failures || st == st.receipts { // many messages share a subject
		return state.Msgs == 0 || state.FirstTime.Sub(object.ModTime) > orphanAge
	}
	message, err := st.handle.GetLastMsgForSubject(ctx, subject)
	return errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && message.Header.Get(payloadHeader) != object.Name
}

// pruneHistory drops as many of the oldest executions as, at their average size, make history fit.
func (s *Streams) pruneHistory(ctx context.Context, state jetstream.StreamState, objectBytes uint64) error {
	total, limit := state.Bytes+objectBytes, uint64(s.config.History.Bytes)
	if limit == 0 || total <= limit || state.Msgs == 0 {
		return nil
	}
	excess := uint64(math.Ceil(float64(state.Msgs) * float64(total-limit) / float64(total)))
	return s.history.handle.Purge(ctx, jetstream.WithPurgeSequence(state.FirstSeq+excess))
}
