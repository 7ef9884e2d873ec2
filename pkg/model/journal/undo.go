package journal

import (
	"slices"

	"github.com/belay-engine/belay/pkg/pb"
)

// UndoFirst begins a request to stop that has the execution undo its writes before it ends.
const UndoFirst = "undo, then "

// undos is the part of a State that follows an execution while it unwinds.
type undos struct {
	// Unwind is set once the execution has failed and begun to undo its writes.
	Unwind *pb.Unwind
	// Undos are in the order of their numbers, which count from 1.
	Undos []*pb.Undo

	// due holds the numbers of those that have not ended, in their order.
	due []uint32
}

func (u *undos) setUndo(undo *pb.Undo) error {
	switch number := int(undo.Number); {
	case number == len(u.Undos)+1:
		u.Undos = append(u.Undos, undo)
	case number < 1 || number > len(u.Undos):
		return errDangling
	default:
		u.Undos[number-1] = undo
	}
	if undo.State == pb.Undo_STATE_UNSPECIFIED {
		u.due = append(u.due, undo.Number)
	}
	for len(u.due) > 0 && u.Undos[u.due[0]-1].HasEnded() {
		u.due = u.due[1:]
	}
	return nil
}

// addUndo also gives an item its tries back, if its sub-workflow is to be resumed.
func (s *State) addUndo(undo *pb.Undo) error {
	if slot := SlotOf(undo.Slot); undo.Child != 0 && undo.State == pb.Undo_STATE_UNSPECIFIED {
		if s.tries == nil {
			s.tries = map[Slot]Tries{}
		}
		s.tries[slot] = Tries{Failed: max(s.tries[slot].Failed, s.Operation(slot).GetTry())}.forgiven()
	}
	return s.setUndo(undo)
}

func (s *State) noteUndoOperation(number uint32, slot Slot) {
	if s.undoSlots == nil {
		s.undoSlots = map[uint32][]Slot{}
	}
	s.undoSlots[number] = append(s.undoSlots[number], slot)
}

// NextUndo returns the undo that is under way or due, or nil. It must not be changed.
func (u *undos) NextUndo() *pb.Undo {
	if len(u.due) == 0 {
		return nil
	}
	return u.Undos[u.due[0]-1]
}

// DueUndos returns those that have not ended, in their order.
func (u *undos) DueUndos() (due []*pb.Undo) {
	for _, number := range u.due {
		due = append(due, u.Undos[number-1])
	}
	return due
}

// OperationsOfUndo returns the operations that an undo's branch has made, in all its tries.
func (s *State) OperationsOfUndo(undo *pb.Undo) (operations []*pb.Operation) {
	for _, slot := range s.undoSlots[undo.Number] {
		if op := s.Operation(slot); op.Undo == undo.Number {
			operations = append(operations, op)
		}
	}
	return operations
}

// OwnRuns returns how many runs the execution had made before any undo.
func (s *State) OwnRuns() int {
	if s.Unwind != nil {
		return int(s.Unwind.Runs)
	}
	return len(s.Runs.All())
}

// LastOwnRun returns the latest of those, or nil.
func (s *State) LastOwnRun() *Run {
	if s.OwnRuns() == 0 {
		return nil
	}
	return s.Runs.All()[s.OwnRuns()-1]
}

// OwnRun returns the run that an operation belongs to, or nil if that has not finished or is part of an undo.
func (s *State) OwnRun(slot Slot) *Run {
	if runs := s.Runs.Of(slot.Node); int(slot.Run) < len(runs) && runs[slot.Run].Seq < s.OwnRuns() {
		return runs[slot.Run]
	}
	return nil
}

// AllUndos lists the undos of the execution's writes, and once it has ended, those of the sub-workflows that failed under it.
func (s *State) AllUndos() []*pb.Undo {
	// One that is left to a sub-workflow is shown by that one's own, if it got that far.
	own := slices.DeleteFunc(slices.Clone(s.Undos), func(undo *pb.Undo) bool { return undo.Child != 0 && undo.State != pb.Undo_STATE_FAILED })
	return slices.Concat(s.End.GetUndosBelow(), own)
}

// RecordUnwind begins the undoing.
func (s *State) RecordUnwind(unwind *pb.Unwind) {
	s.record(&pb.Entry{Fact: &pb.Entry_Unwind{Unwind: unwind}})
}

// RecordUndo replaces the undo of that number. The state owns it from here on.
func (s *State) RecordUndo(undo *pb.Undo) { s.record(&pb.Entry{Fact: &pb.Entry_Undo{Undo: undo}}) }

// IsUndoInput reports whether the run only hands a write's result to its undo. The node did not run again.
func (r *Run) IsUndoInput() bool { return r.Undo != 0 && len(r.Sources) == 0 }
