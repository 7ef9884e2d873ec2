package journal

import (
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

// RecordOutcome fixes what an item gave that has finished its node, while the node's run has not.
func (s *State) RecordOutcome(slot Slot, outputs [][]item.Item) {
	outcome := &pb.Outcome{Slot: slot.Encode(), Outputs: encodeOutputs(outputs, s.Runs, s.Mask)}
	s.Park = nil
	s.unsaved = append(s.unsaved, &pb.Entry{Fact: &pb.Entry_Outcome{Outcome: outcome}})
	s.setOutcome(slot, outputs)
}

func (s *State) setOutcome(slot Slot, outputs [][]item.Item) {
	if s.outcomes == nil {
		s.outcomes = map[Slot][][]item.Item{}
	}
	s.outcomes[slot] = outputs
}

// Outcome returns what the item in a slot gave, if it has finished a node whose run has not.
func (s *State) Outcome(slot Slot) (outputs [][]item.Item, finished bool) {
	outputs, finished = s.outcomes[slot.OfItem()]
	return outputs, finished
}

// standsFor reports whether a run that has succeeded takes the place of an item's outcome.
// An undo leaves those of the failed run, and of other undos, for a later replay.
func (r *Run) standsFor(slot Slot) bool {
	return slot.Node == r.Node && (r.Undo == 0 || !r.IsUndoInput() && slot.Run == r.SlotRun)
}
