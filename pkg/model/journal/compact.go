package journal

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/pb"
)

// Compact returns an ended execution's journal without what no later one needs: its parks,
// and each state of an operation but the last. Those hold whole journals of sub-workflows, so
// a journal that is carried from try to try would otherwise grow with the square of the tries.
func Compact(encoded []byte) ([]byte, error) {
	var whole pb.Journal
	if err := pb.DecodeSharing(encoded, &whole); err != nil {
		return nil, fmt.Errorf("reading the journal: %w", err)
	}
	var kept []*pb.Entry
	places := map[Slot]int{}
	for _, entry := range whole.Entries {
		if op := entry.GetOperation(); op != nil {
			if at, known := places[SlotOf(op.Slot)]; known {
				kept[at] = entry
				continue
			}
			places[SlotOf(op.Slot)] = len(kept)
		}
		if entry.GetPark() == nil {
			kept = append(kept, entry)
		}
	}
	return pb.Encode(&pb.Journal{Entries: kept}), nil
}
