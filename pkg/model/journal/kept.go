package journal

import (
	"cmp"
	"maps"
	"slices"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/pb"
)

// NewKept begins the list of a run's kept items, with the first one's failure.
func NewKept(run uint32, first *fault.Error, mask *Mask) *pb.Kept {
	encoded := mask.EncodeError(first)
	return &pb.Kept{Run: run, Code: encoded.Code, Message: shorten(encoded.Message)}
}

func (s *State) noteKept(run *Run) {
	if run.Error != nil {
		return
	}
	for _, index := range run.Released.GetItems() {
		delete(s.kept, Slot{Node: run.Node, Run: run.Released.Run, Item: index})
	}
	for _, index := range run.Kept.GetItems() {
		if s.kept == nil {
			s.kept = map[Slot]*Run{}
		}
		s.kept[Slot{Node: run.Node, Run: run.Kept.Run, Item: index}] = run
	}
}

// IsKept reports whether the item in a slot failed, was handled, and waits for a replay.
func (s *State) IsKept(slot Slot) bool {
	return s.kept[slot.OfItem()] != nil
}

// Kept returns the slots of those items, in the order in which they last failed.
func (s *State) Kept() []Slot {
	return slices.SortedFunc(maps.Keys(s.kept), func(a, b Slot) int {
		return cmp.Or(cmp.Compare(s.kept[a].Seq, s.kept[b].Seq), cmp.Compare(a.Item, b.Item))
	})
}

// KeptCause returns why a kept item failed.
func (s *State) KeptCause(slot Slot) *pb.Error {
	if last := s.tries[slot].Last; last != nil {
		return last.Error
	}
	// A replay that did not get to the item has forgiven its tries.
	kept := s.kept[slot].Kept
	return &pb.Error{Code: kept.Code, Message: kept.Message}
}
