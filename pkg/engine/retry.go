package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// Due says whether an item is to be tried.
type Due int

// The answers of NextTry.
const (
	DueNow Due = iota
	DueLater
	GivenUp
)

// Try is an item's next try.
type Try struct {
	Due Due
	// At is when it is due, if that is later.
	At time.Time
	// Number counts the item's tries from 1, through all replays.
	Number uint32
	// Earlier is how the item has fared.
	Earlier journal.Tries
}

// NextTry decides from the journal alone, so a retry keeps its time and its count on any worker.
func NextTry(earlier journal.Tries, now time.Time) Try {
	try := Try{Number: earlier.Failed + 1, Earlier: earlier}
	last := earlier.Last
	switch {
	case last == nil:
	case !last.Retried:
		try.Due = GivenUp
	case RetryAt(last).After(now):
		try.Due, try.At = DueLater, RetryAt(last)
	}
	return try
}

// RetryAt is when the try after a failed one is due.
func RetryAt(failed *pb.Attempt) time.Time { return time.Unix(0, failed.Ended+failed.Delay) }

// Ending is how a try ended.
type Ending struct {
	Started, Ended time.Time
	// Failure is nil for a success.
	Failure *fault.Error
	// Interrupted is true if the failure is the execution's timeout or stop.
	Interrupted bool
	// MissedSuccess is true if the try stopped short of a write that had succeeded.
	MissedSuccess bool
}

// Conclude decides between another try and giving up. It returns the try to record, without
// its slot and error, or nil for a success that follows no failure. It may make the failure fatal.
func (t Try) Conclude(ending Ending, retry policy.Retry, longestRetryAfter time.Duration) *pb.Attempt {
	failure := ending.Failure
	if failure == nil && (t.Earlier.Last == nil || t.Earlier.Recovered) {
		return nil
	}
	try := &pb.Attempt{Try: t.Number, Started: ending.Started.UnixNano(), Ended: ending.Ended.UnixNano()}
	if retry.Tries != policy.UntilBudget {
		try.Allowed = uint32(max(retry.Tries, 1))
	}
	if failure == nil || ending.Interrupted {
		return try
	}
	spent := time.Duration(try.Ended - cmp.Or(t.Earlier.Since, try.Started))
	delay, again := retry.Delay(int(t.Number-t.Earlier.Forgiven), spent, failure, longestRetryAfter)
	try.Retried, try.Delay = again, int64(delay)
	if !again && ending.MissedSuccess && !failure.Fatal {
		// On the error output it would pass for an item whose write was not made.
		failure.Fatal = true
		failure.Message = "the item's write has succeeded, but the node failed before it could pass the result on: " + failure.Message
	}
	return try
}

// ReadsToRepeat returns the changes that let an item's next try read again. A try
// that failed after a successful read failed on what it read, and would only do so again.
func ReadsToRepeat(state *journal.State, slot journal.Slot, failure *fault.Error) (cleared []*pb.Operation) {
	operations := state.ItemOperations(slot)
	if failure.Code == fault.UnusableAnswer {
		return turnsToRepeat(state, operations)
	}
	for _, op := range slices.Backward(operations) {
		if !IsRecorded(op) {
			continue
		}
		if IsWrite(op) || op.State != pb.Operation_STATE_SUCCEEDED || op.Kind == pb.Operation_KIND_SUB_NODE {
			break
		}
		cleared = append(cleared, Cleared(op, op.Generation))
	}
	return cleared
}

// IsRepeatable reports whether an operation that got no answer may be sent again without an operator's word.
func IsRepeatable(kind pb.Operation_Kind, effect node.Effect, retry policy.Retry) bool {
	// A sub-workflow is only ever resumed. If its journal is lost, Retry On Fail does not allow starting it afresh.
	return kind != pb.Operation_KIND_CHILD && (effect != node.Write || retry.RepeatsLostCalls())
}
