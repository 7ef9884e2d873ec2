package journal

import (
	"cmp"
	"slices"

	"github.com/belay-engine/belay/pkg/pb"
)

func (s *State) noteChild(slot Slot, op *pb.Operation) {
	waits := op.State == pb.Operation_STATE_WAITING && op.Kind == pb.Operation_KIND_CHILD
	s.awaited = slices.DeleteFunc(s.awaited, func(other Slot) bool {
		return other == slot || waits && (other.Node != slot.Node || other.Run != slot.Run)
	})
	if waits {
		at, _ := slices.BinarySearchFunc(s.awaited, slot, func(a, b Slot) int { return cmp.Compare(a.Item, b.Item) })
		s.awaited = slices.Insert(s.awaited, at, slot)
	}
}

// Awaited returns the slot of the operation whose sub-workflow has yet to report, or nil.
// Items that run side by side can each ask for one. Those then run one at a time, the earliest item's first.
func (s *State) Awaited() *Slot {
	if len(s.awaited) == 0 {
		return nil
	}
	return new(s.awaited[0])
}
