package journal

import (
	"maps"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

// RecordOutcome fixes what an item gave that has finished its node, while the node's run has not.
func (s *State) RecordOutcome(slot Slot, outputs [][]item.Item) {
	e := encoder{runs: s.Runs, mask: s.Mask}
	outcome := &pb.Outcome{Slot: slot.Encode(), Outputs: e.outputs(outputs)}
	s.recordEncoded(&pb.Entry{Fact: &pb.Entry_Outcome{Outcome: outcome}}, &e)
	s.setOutcome(slot, outputs)
}

func (s *State) setOutcome(slot Slot, outputs [][]item.Item) {
	if s.outcomes == nil {
		s.outcomes = map[string]map[Slot][][]item.Item{}
	}
	if s.outcomes[slot.Node] == nil {
		s.outcomes[slot.Node] = map[Slot][][]item.Item{}
	}
	s.outcomes[slot.Node][slot] = outputs
}

// Outcome returns what the item in a slot gave, if it has finished a node whose run has not.
func (s *State) Outcome(slot Slot) (outputs [][]item.Item, finished bool) {
	outputs, finished = s.outcomes[slot.Node][slot.OfItem()]
	return outputs, finished
}

// dropOutcomes forgets those that a run which has succeeded takes the place of.
// An undo leaves those of the failed run, and of other undos, for a later replay.
func (s *State) dropOutcomes(run *Run) {
	switch {
	case run.Undo == 0:
		delete(s.outcomes, run.Node)
	case !run.IsUndoInput():
		maps.DeleteFunc(s.outcomes[run.Node], func(slot Slot, _ [][]item.Item) bool { return slot.Run == run.SlotRun })
	}
}
