package engine

import (
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// NeedsDeadLetter reports whether an ended execution leaves an operator something to do: it failed,
// it was stopped to be replayed, a write is in doubt, an undo failed, or it succeeded without some items.
func NeedsDeadLetter(s *pb.Summary) bool {
	halted := s.ErrorCode == string(fault.Halted)
	incomplete := s.Status == pb.Status_STATUS_SUCCESS && s.Kept > 0
	return s.Status == pb.Status_STATUS_ERROR || halted || incomplete || s.InDoubt > 0 || s.NotUndone > 0
}

// IsReported reports whether an ended execution is announced, to its dead letter and its error workflow.
// A replay always is, because its end closes or replaces the letter.
func IsReported(start *pb.Start, s *pb.Summary) bool {
	// An awaited child's failure is its parent's, but the parent never hears of doubts that the child handled.
	// Nor need it be there to hear that the child's progress was lost.
	isParents := start.Parent.GetSlot() != nil && s.Status != pb.Status_STATUS_SUCCESS && s.ErrorCode != string(fault.StateLost)
	unheard := start.Manual && s.Handler == 0
	return !isParents && !unheard && (NeedsDeadLetter(s) || s.Replay > 0)
}

// IsClosed reports whether a dead letter in that state needs no operator any more.
func IsClosed(state pb.LetterState) bool {
	return state == pb.LetterState_LETTER_STATE_RESOLVED || state == pb.LetterState_LETTER_STATE_DISCARDED
}

// LetterAfter decides what an ended execution does to the dead letter of its chain, which is nil if there is none.
// Ends may repeat and come in any order, so only one from later in the chain changes a letter.
func LetterAfter(letter, ended *pb.Summary) (state pb.LetterState, changes bool) {
	if ended.Mode == journal.ModeManual || letter != nil && letter.Replay >= ended.Replay {
		return letter.GetLetterState(), false
	}
	// A replay that was merely stopped leaves the letter open, with the progress that it made.
	staysOpen := ended.Status == pb.Status_STATUS_CANCELED && letter != nil && !IsClosed(letter.LetterState)
	if NeedsDeadLetter(ended) || staysOpen {
		return pb.LetterState_LETTER_STATE_UNSPECIFIED, true
	}
	return pb.LetterState_LETTER_STATE_RESOLVED, true
}
