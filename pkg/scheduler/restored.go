package scheduler

import (
	"context"
	"strconv"
	"time"

	"github.com/belay-engine/belay/pkg/store/streams"
)

// mostIDsPerSecond is more than any fleet uses.
const mostIDsPerSecond = 100_000

// SkipIDs passes over every id that can have been given out since a backup began. A resume
// URL from that time would otherwise fit the new execution that got the same id.
func SkipIDs(ctx context.Context, s *streams.Streams, since time.Time) error {
	skipped := mostIDsPerSecond * uint64(max(time.Since(since), 0)/time.Second+time.Minute/time.Second)
	_, err := streams.ChangeKey(ctx, s.State, idsKey, func(old []byte) ([]byte, error) {
		taken, _ := strconv.ParseUint(string(old), 10, 64) // 0 if none has been
		return strconv.AppendUint(nil, taken+skipped, 10), nil
	})
	return err
}
