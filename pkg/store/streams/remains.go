package streams

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// removeRemains removes from PAYLOADS what no list of its objects shows: the chunks of uploads
// that were cut off, and the markers of removed objects. Listed only saves requests, and may lack some.
func (s *Streams) removeRemains(ctx context.Context, listed []*jetstream.ObjectInfo, now time.Time) error {
	store, err := s.named(ctx, payloadsStream)
	if err != nil {
		return err
	}
	// Chunks are listed first, so an upload that ends meanwhile is found whole.
	chunks, err := store.subjects(ctx, chunksSubject+">")
	if err != nil {
		return err
	}
	metas, err := store.subjects(ctx, metaSubject+">")
	if err != nil {
		return err
	}
	for _, object := range listed {
		delete(chunks, chunksSubject+object.NUID)
		delete(metas, metaSubject+base64.URLEncoding.EncodeToString([]byte(object.Name)))
	}
	for subject := range metas {
		object, err := store.dropOldMarker(ctx, subject, now)
		if err != nil {
			return err
		}
		if !object.Deleted {
			delete(chunks, chunksSubject+object.NUID)
		}
	}
	for subject := range chunks {
		latest, err := store.last(ctx, subject)
		if err == nil && now.Sub(latest.Time) > orphanAge {
			err = store.shredAll(ctx, subject) // nothing says whose they are, so no erasure would find them
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}

// dropOldMarker reads what describes an object, and removes that if the object has long been deleted.
func (st *stream) dropOldMarker(ctx context.Context, subject string, now time.Time) (object jetstream.ObjectInfo, err error) {
	message, err := st.last(ctx, subject)
	if errors.Is(err, ErrNotFound) {
		return jetstream.ObjectInfo{Deleted: true}, nil
	}
	if err == nil {
		err = json.Unmarshal(message.Data, &object)
	}
	if err == nil && object.Deleted && now.Sub(message.Time) > orphanAge {
		err = st.handle.Purge(ctx, jetstream.WithPurgeSubject(subject))
	}
	return object, err
}

func (st *stream) subjects(ctx context.Context, filter string) (map[string]uint64, error) {
	info, err := st.handle.Info(ctx, jetstream.WithSubjectFilter(filter))
	if err != nil {
		return nil, err
	}
	return info.State.Subjects, nil
}
