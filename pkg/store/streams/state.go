package streams

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ChangeKey replaces a key's value with what change makes of it, atomically, and
// returns the revision. The function gets nil for a missing key, and may be called
// again. An error from it comes back as a backoff.Permanent one, for Persist.
func ChangeKey(ctx context.Context, bucket jetstream.KeyValue, key string, change func(old []byte) ([]byte, error)) (revision uint64, err error) {
	err = untilUncontested(ctx, func() error {
		var old []byte
		revision = 0
		entry, err := bucket.Get(ctx, key)
		if err == nil {
			old, revision = entry.Value(), entry.Revision()
		} else if !errors.Is(err, jetstream.ErrKeyNotFound) {
			return err
		}
		value, err := change(old)
		switch {
		case err != nil:
			return backoff.Permanent(err)
		case revision == 0:
			revision, err = bucket.Create(ctx, key, value)
		case !bytes.Equal(value, old):
			revision, err = bucket.Update(ctx, key, value, revision)
		}
		if errors.Is(err, nats.ErrMaxPayload) {
			return backoff.Permanent(err)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return revision, nil
}

// untilUncontested repeats a read and its conditional write for as long as another write comes between them.
func untilUncontested(ctx context.Context, readAndWrite func() error) error {
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := readAndWrite()
		if _, isFinal := errors.AsType[*backoff.PermanentError](err); isFinal || !IsConflict(err) {
			return err
		}
		if !Pause(ctx, rand.N(pause)) {
			return context.Cause(ctx)
		}
	}
}
