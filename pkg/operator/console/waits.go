package console

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// wait is why an open execution does not go on, besides what its summary says. Any of its parts may be empty.
type wait struct {
	Reason string
	// Child is the sub-workflow that it awaits, and Pause what holds it or that one.
	Child client.ID
	Pause *client.Pause
}

// waitOf takes nil for an execution whose journal is not at hand.
func (c *console) waitOf(r *http.Request, e client.Execution, s *journal.State) (w wait, err error) {
	if e.Status.Ended() {
		return w, nil
	}
	if e.Status == client.Queued && e.WaitsFor == nil {
		w.Reason = "It waits for a worker to take it."
	}
	pausedBy := e.PausedBy
	if s != nil {
		w.Reason, pausedBy = cmp.Or(w.Reason, reasonOfPark(s)), cmp.Or(pausedBy, s.Park.GetChildPausedBy())
		if awaited := s.Awaited(); awaited != nil {
			w.Child = client.ID(s.Operation(*awaited).Child)
		}
	}
	if pausedBy == "" {
		return w, nil
	}
	pauses, err := c.pauses(r)
	if at := slices.IndexFunc(pauses, func(p client.Pause) bool { return keyOf(p) == pausedBy }); at >= 0 {
		w.Pause = &pauses[at]
	} else {
		w.Reason = "The pause that held it has been lifted, and it goes on in its turn."
	}
	return w, err
}

func reasonOfPark(s *journal.State) string {
	switch s.Park.GetKind() {
	case pb.Park_KIND_TIMER:
		return reasonOfTimer(s)
	case pb.Park_KIND_CALL:
		if s.Park.ForWake {
			return s.Park.CallNode + " has sent its question, and waits for the answer."
		}
		return s.Park.CallNode + " waits for a call to its resume URL."
	case pb.Park_KIND_APPROVAL:
		return "It waits for an operator to approve or decline a tool's call."
	case pb.Park_KIND_TURN:
		return "It waits for its turn at the workflow's static data."
	case pb.Park_KIND_UNRUNNABLE:
		return "It waits for a worker that can run its workflow."
	}
	return ""
}

// reasonOfTimer tells the things apart that set a timer, by what is due when it ends.
func reasonOfTimer(s *journal.State) string {
	isUnfinished := func(slot *pb.Slot) bool { return s.OwnRun(journal.SlotOf(slot)) == nil }
	for _, op := range slices.Backward(s.Operations()) {
		switch {
		case !isUnfinished(op.Slot):
		case op.Kind == pb.Operation_KIND_WAIT && op.State == pb.Operation_STATE_WAITING:
			return op.Slot.Node + " waits for its time to pass."
		case op.Waybill != nil:
			return op.Slot.Node + " waits for n8n to tell how its call has ended."
		case op.Delegated && op.State == pb.Operation_STATE_FAILED && op.Try == 0:
			return op.Slot.Node + " waits until n8n can be reached."
		}
	}
	for _, try := range slices.Backward(s.EndedTries) {
		isLatest := s.Tries(journal.SlotOf(try.Slot)).Last == try
		if try.Retried && isLatest && try.Ended+try.Delay >= s.Park.Until {
			return try.Slot.Node + " has failed, and waits for its next try."
		}
	}
	return "A limit or a breaker holds its calls back."
}
