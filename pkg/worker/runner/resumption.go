package runner

import (
	"cmp"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// Resume takes an operator's word that a wait is over, or on a tool's call, before Run. It reports whether that ended the wait, and does so once it is durable.
// The operator does not become the execution's caller, so a webhook's caller who still waits gets the workflow's answer.
func (r *Runner) Resume(signal *pb.Signal) (bool, error) {
	before := r.State.Operation(journal.SlotOf(signal.Slot))
	signal.Resumption.Reason = r.State.Mask.Hide(signal.Resumption.Reason)
	resumed := engine.Resumed(r.Plan, r.State, signal)
	if resumed == nil { // a worker may have died before it could answer
		return cmp.Or(before.GetResumption(), before.GetApproval().GetAnswer()).GetCall() == signal.Resumption.Call, nil
	}
	r.recorder.locked(func() {
		if r.State.RecordOperation(resumed); before.ForCall { // its link is spent, and must not end the next wait
			r.State.RecordLink(journal.NextLink(r.State.Link))
		}
		r.recorder.headStale = true
	})
	return true, r.recorder.commit()
}
