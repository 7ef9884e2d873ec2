package erasure

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/history"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
)

const (
	// tombstoneLasts is long enough for another scheduler to take over from one that has died.
	tombstoneLasts = 10 * time.Minute
	// leasePatience is long enough for another worker to take over from one that died after an execution's end.
	leasePatience = 2 * streams.AckWait
)

// remove leaves only a marker of an execution that is not open. Its summary must be blank.
func (s Stores) remove(ctx context.Context, summary *pb.Summary) error {
	stored, err := s.Streams.Archived(ctx, summary.Id, false)
	if stored.Closed || err != nil && !errors.Is(err, streams.ErrNotFound) {
		return err
	}
	if err := s.entomb(ctx, summary.Id); err != nil {
		return err
	}
	// A crash may have left its first task there.
	if _, err := s.Streams.Parked(ctx, summary.Id); !errors.Is(err, streams.ErrNotFound) {
		if err := s.Streams.DropParked(ctx, summary.Id); err != nil {
			return err
		}
	}
	return s.Streams.ShredArchived(ctx, summary)
}

// entomb returns once the ledger has a tombstone of an execution, so that no task can start it. It fails with history.ErrOpen if a worker keeps it.
func (s Stores) entomb(ctx context.Context, id uint64) error {
	for began := time.Now(); time.Since(began) < leasePatience; streams.Pause(ctx, 20*time.Millisecond) {
		entry, err := s.Ledger.Peek(ctx, id, false)
		if entry.Forgotten || err != nil && !errors.Is(err, ledger.ErrNotFound) {
			return err
		}
		if entry.Parts > 0 {
			continue
		}
		token := rand.Uint64() | 1
		switch entry, err = s.Ledger.Acquire(ctx, ledger.Claim{ID: id, Token: token, Lease: streams.AckWait, Create: true}); {
		case ledger.IsRefusal(err):
			continue
		case err == nil && entry.Parts > 0: // it has begun meanwhile
			_, err = s.Ledger.Commit(ctx, ledger.Write{ID: id, Token: token, Known: entry.Parts})
		case err == nil:
			_, err = s.Ledger.Commit(ctx, ledger.Write{ID: id, Token: token, Forget: tombstoneLasts})
		}
		if err != nil {
			return err
		}
	}
	return history.ErrOpen
}
