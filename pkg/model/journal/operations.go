package journal

import "github.com/belay-engine/belay/pkg/pb"

func (s *State) setOperation(op *pb.Operation) {
	s.Bytes += recordOverhead + len(op.SealedResult) + len(op.Error.GetDetail()) + len(op.Approval.GetArguments())
	slot := SlotOf(op.Slot)
	s.noteChild(slot, op)
	s.noteApproval(slot, op)
	if op.Child != 0 && s.Operation(slot).GetChild() == 0 {
		s.Children++
	}
	if op.Undo != 0 && s.Operation(slot).GetUndo() != op.Undo {
		s.noteUndoOperation(op.Undo, slot)
	}
	if at, known := s.bySlot[slot]; known {
		s.operations[at] = op
		return
	}
	if s.bySlot == nil {
		s.bySlot = map[Slot]int{}
	}
	s.bySlot[slot] = len(s.operations)
	s.operations = append(s.operations, op)
}

// Operation returns the operation in a slot, or nil. It must not be changed.
func (s *State) Operation(slot Slot) *pb.Operation {
	if at, known := s.bySlot[slot]; known {
		return s.operations[at]
	}
	return nil
}

// ItemOperations returns the operations of the item in a slot, in order; the slot's call is 0.
func (s *State) ItemOperations(slot Slot) []*pb.Operation {
	var operations []*pb.Operation
	for ; s.Operation(slot) != nil; slot.Call++ {
		operations = append(operations, s.Operation(slot))
	}
	return operations
}

// Operations returns every operation of the replay chain, in the order in which they began.
func (s *State) Operations() []*pb.Operation { return s.operations }

// Key returns an operation's idempotency key.
func (s *State) Key(op *pb.Operation) string { return KeyOf(s.Start.Root, op) }

// OperationsUnder is ItemOperations with those of the sub-nodes that were called, each after its call.
func (s *State) OperationsUnder(slot Slot) []*pb.Operation {
	var operations []*pb.Operation
	for ; s.Operation(slot) != nil; slot.Call++ {
		op := s.Operation(slot)
		operations = append(operations, op)
		if op.Kind == pb.Operation_KIND_SUB_NODE {
			operations = append(operations, s.OperationsUnder(slot.Into(op.SubNode))...)
		}
	}
	return operations
}
