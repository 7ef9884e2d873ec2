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
func ChangeKey(ctx context.Context, bucket jetstream.KeyValue, key string, change func(old []byte) ([]byte, error)) (uint64, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		var old []byte
		var revision uint64
		entry, err := bucket.Get(ctx, key)
		if err == nil {
			old, revision = entry.Value(), entry.Revision()
		} else if !errors.Is(err, jetstream.ErrKeyNotFound) {
			return 0, err
		}
		value, err := change(old)
		switch {
		case err != nil:
			return 0, backoff.Permanent(err)
		case revision == 0:
			revision, err = bucket.Create(ctx, key, value)
		case !bytes.Equal(value, old):
			revision, err = bucket.Update(ctx, key, value, revision)
		}
		if errors.Is(err, nats.ErrMaxPayload) {
			return 0, backoff.Permanent(err)
		}
		if !IsConflict(err) {
			return revision, err
		}
		if !Pause(ctx, rand.N(pause)) {
			return 0, context.Cause(ctx)
		}
	}
}
