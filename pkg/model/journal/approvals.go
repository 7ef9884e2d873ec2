package journal

import (
	"cmp"
	"slices"

	"github.com/belay-engine/belay/pkg/pb"
)

// noteApproval follows the calls that await an operator. The end of their node's run, or of the execution, withdraws them.
func (s *State) noteApproval(slot Slot, op *pb.Operation) {
	if op.State != pb.Operation_STATE_WAITING || op.Approval == nil || op.Approval.State != pb.Approval_STATE_UNSPECIFIED {
		delete(s.unanswered, slot)
		return
	}
	if s.unanswered == nil {
		s.unanswered = map[Slot]bool{}
	}
	s.unanswered[slot] = true
}

// AwaitsApproval reports whether the call in a slot waits for an operator.
func (s *State) AwaitsApproval(slot Slot) bool { return s.unanswered[slot] }

// Unanswered returns the calls that wait for an operator, by their items.
func (s *State) Unanswered() (calls []*pb.Operation) {
	for slot := range s.unanswered {
		calls = append(calls, s.Operation(slot))
	}
	slices.SortFunc(calls, func(a, b *pb.Operation) int {
		return cmp.Or(cmp.Compare(a.Slot.Item, b.Slot.Item), cmp.Compare(a.Approval.Asked, b.Approval.Asked))
	})
	return calls
}
