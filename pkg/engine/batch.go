package engine

import (
	"bytes"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
)

// A batch is one call that carries an operation of each of several items. Every item keeps
// its own slot, tries and outcome, so a retry or a replay gathers only the items that are left.

// JoinsBatch reports whether an operation that could share its call does so. A rule that counts or keys items needs them apart.
func JoinsBatch(rules policy.Rules, intent *pb.Operation) bool {
	return intent.BusinessKey == "" && !slices.ContainsFunc(rules, (*policy.Rule).PacesCalls)
}

// BatchHost returns what the operations of one batch must have in common: their host if a rule of the node depends on it, or else "".
func BatchHost(rules policy.Rules, host string) string {
	if slices.ContainsFunc(rules, (*policy.Rule).WatchesHosts) {
		return host
	}
	return ""
}

// AwaitsOutcome reports whether the wanted operation has already been handed to a side that can tell how it ended.
func (r Request) AwaitsOutcome() bool {
	recorded := r.Recorded
	return recorded.GetState() == pb.Operation_STATE_SENDING && recorded.Waybill != nil && bytes.Equal(recorded.Hash, r.Wanted.Hash)
}

// WithWaybill is the state of an intent that a waybill leads to. With none, it is a call that nobody can tell about.
func WithWaybill(intent *pb.Operation, waybill *pb.Waybill) *pb.Operation {
	op := copyOf(intent)
	op.Waybill = waybill
	return op
}

// HasBatch reports whether any units wait for their batch to leave.
func (w *Work) HasBatch() bool { return len(w.gathered) > 0 }

// CloseBatch is for when no unit is running or due. It reports whether the batch is to leave now, and otherwise
// queues its units again. They wait for those that are due later, so items that failed together are tried together.
func (w *Work) CloseBatch(mayLeave bool) bool {
	gathered, latest := w.gathered, w.queue.latest()
	w.gathered = nil
	if mayLeave && w.IsOpen() && latest.IsZero() {
		w.batched = true
		return true
	}
	for _, unit := range gathered {
		w.Hold(&Hold{Kind: HoldForRetry, Unit: unit, Due: latest})
	}
	return false
}

// latest returns the end of the last hold that a time ends, or the zero time.
func (q *unitQueue) latest() (latest time.Time) {
	for _, hold := range slices.Concat(q.blockers, q.timed) {
		if !hold.AwaitsSignal() && hold.Due.After(latest) {
			latest = hold.Due
		}
	}
	return latest
}

// BatchFailure is what a call tells about the other side, given its items' failures, which are nil for those that succeeded.
// The longest wait that was asked for holds. Otherwise any success shows that the other side is up.
func BatchFailure(failures []*fault.Error) (telling *fault.Error) {
	for _, failure := range failures {
		if failure != nil && (telling == nil || failure.RetryAfter >= telling.RetryAfter) {
			telling = failure
		}
	}
	if telling != nil && telling.RetryAfter == 0 && slices.Contains(failures, nil) {
		return nil
	}
	return telling
}
