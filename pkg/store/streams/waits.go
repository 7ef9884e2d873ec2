package streams

import (
	"context"
	"errors"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/pkg/model/journal"
)

// WakeupTime returns when a park's wake-up is to be sent, or the zero time if none is held.
func (s *Streams) WakeupTime(ctx context.Context, id uint64, park uint32) (time.Time, error) {
	message, err := s.wakeups.last(ctx, wakeupSubject(id, park))
	if errors.Is(err, ErrNotFound) {
		return time.Time{}, nil
	}
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339Nano, strings.TrimPrefix(message.Header.Get(scheduleHeader), scheduleAt))
}

// OldestWakeup returns how long the oldest wake-up that is due has waited for a scheduler, or 0.
func (s *Streams) OldestWakeup(ctx context.Context) (time.Duration, error) {
	return s.wakeups.oldestUntaken(ctx, relayConsumer, wakeNowSubject+".*")
}

// staleAfter is well past the life of the marker that DropParked leaves.
const staleAfter = 5 * time.Second

// MendParked removes from PARKED what a crash has left there of ended executions: a marker whose
// expiry the server forgot, or a task that was stored late. IsOpen spares it a look at HISTORY.
func (s *Streams) MendParked(ctx context.Context, isOpen func(id uint64) bool) error {
	var mends errgroup.Group
	mends.SetLimit(maxBatch)
	err := s.follow(s.parked.name, true).Walk(ctx, func(change Change) {
		if id, err := journal.ParseID(change.Key); err == nil && !isOpen(id) && time.Since(change.Stored) > staleAfter {
			mends.Go(func() error { return s.dropIfEnded(ctx, id, change) })
		}
	})
	return errors.Join(err, mends.Wait())
}

func (s *Streams) dropIfEnded(ctx context.Context, id uint64, parked Change) error {
	if parked.Parked() != nil {
		_, err := s.Archived(ctx, id, false)
		if errors.Is(err, ErrNotFound) {
			return nil // the ledger has lost it, and it is still to be reported
		}
		if err != nil {
			return err
		}
	}
	return s.DropParked(ctx, id)
}
