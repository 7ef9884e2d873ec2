package history

import (
	"cmp"
	"context"
	"slices"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/deadletter"
)

// DeadLetters returns a page of open dead letters, by when they last failed. A letter's id is its summary's Origin.
func (h *History) DeadLetters(ctx context.Context, filter Filter, limit int) (Page, error) {
	return h.letters.page(ctx, filter, limit, nil)
}

// LetterIDs returns the ids of all the open dead letters that a filter selects, the oldest failure first.
func (h *History) LetterIDs(ctx context.Context, filter Filter) ([]uint64, error) {
	var ids []uint64
	err := h.letters.scan(ctx, filter, func(s *pb.Summary) bool {
		ids = append(ids, s.Origin)
		return true
	})
	slices.Reverse(ids)
	return ids, err
}

// Group is the dead letters of one cause.
type Group struct {
	deadletter.Cause
	Count int
	// Unsettled counts those with a write in doubt that needs an operator's word.
	Unsettled int
	// Latest is the newest of them, and Since when the oldest failed.
	Latest *pb.Summary
	Since  int64
}

// Groups returns the open dead letters by cause, the largest group first.
func (h *History) Groups(ctx context.Context, filter Filter) ([]*Group, error) {
	var groups []*Group
	byCause := map[deadletter.Cause]*Group{}
	err := h.letters.scan(ctx, filter, func(s *pb.Summary) bool {
		cause := deadletter.CauseOf(s)
		group := byCause[cause]
		if group == nil {
			group = &Group{Cause: cause, Latest: s}
			byCause[cause], groups = group, append(groups, group)
		}
		group.Count, group.Unsettled, group.Since = group.Count+1, group.Unsettled+min(int(s.Unsettled), 1), s.Stopped
		return true
	})
	slices.SortStableFunc(groups, func(a, b *Group) int { return cmp.Compare(b.Count, a.Count) })
	return groups, err
}
