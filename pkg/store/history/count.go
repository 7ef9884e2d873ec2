package history

import (
	"bytes"
	"context"

	"go.etcd.io/bbolt"

	"github.com/belay-engine/belay/pkg/pb"
)

// Counting stops at these numbers, so that its cost has a bound. Each open execution costs a read of the ledger.
const (
	mostEndedCounted = 10_000
	mostOpenCounted  = 2_000
)

// Count is a number of executions. If Partial, counting stopped there.
type Count struct {
	Found   int
	Partial bool
}

// Count counts the executions that a filter selects.
func (h *History) Count(ctx context.Context, filter Filter) (count Count, err error) {
	var open []*pb.Summary
	if filter.takesOpen() {
		if open, err = h.Open(ctx, filter, mostOpenCounted); err != nil {
			return count, err
		}
	}
	ids := map[uint64]bool{} // one that ends meanwhile is found twice
	for _, s := range open {
		ids[s.Id] = true
	}
	err = h.executions.scan(ctx, filter, func(s *pb.Summary) bool {
		ids[s.Id] = true
		return len(ids) < mostEndedCounted
	})
	return Count{len(ids), len(open) == mostOpenCounted || len(ids) == mostEndedCounted}, err
}

// CountPaused counts the executions that each of some pauses holds, by its key.
func (h *History) CountPaused(ctx context.Context, keys []string) (map[string]Count, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	waiting, err := h.Open(ctx, Filter{Statuses: []pb.Status{pb.Status_STATUS_WAITING}}, mostOpenCounted)
	held := map[string]int{}
	for _, s := range waiting {
		held[s.PausedBy]++
	}
	counts := map[string]Count{}
	for _, key := range keys {
		counts[key] = Count{held[key], len(waiting) == mostOpenCounted}
	}
	return counts, err
}

// CountLetters returns how many dead letters are open, by workflow. It reads only the index's keys.
func (h *History) CountLetters(ctx context.Context) (map[string]int, error) {
	x := h.letters
	if _, err := x.follower.CatchUp(ctx); err != nil {
		return nil, err
	}
	if err := x.flush(); err != nil {
		return nil, err
	}
	counts := map[string]int{}
	return counts, x.db.View(func(tx *bbolt.Tx) error {
		cursor := bucketsOf(tx).byWorkflow.Cursor()
		for key, _ := cursor.First(); key != nil; {
			prefix, count := key[:len(key)-positionSize], 0
			for ; bytes.HasPrefix(key, prefix); key, _ = cursor.Next() {
				count++
			}
			counts[string(prefix[:len(prefix)-1])] = count
		}
		return nil
	})
}
