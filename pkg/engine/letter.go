package engine

import (
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/pb"
)

// NeedsDeadLetter reports whether an ended execution leaves an operator
// something to do: it failed, it was stopped to be replayed, a write is in doubt,
// or it succeeded without some items.
func NeedsDeadLetter(s *pb.Summary) bool {
	return s.Status == pb.Status_STATUS_ERROR || s.InDoubt > 0 || s.ErrorCode == string(fault.Halted) || s.Status == pb.Status_STATUS_SUCCESS && s.Kept > 0
}
