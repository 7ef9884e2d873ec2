package engine

import (
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// BeginWait makes an operation the wait that a node asked for. Its end is fixed here, once.
func BeginWait(op *pb.Operation, wait node.Wait, now time.Time) *pb.Operation {
	op.State, op.ForCall = pb.Operation_STATE_WAITING, wait.ForCall
	if !wait.Until.IsZero() || !wait.ForCall {
		op.Due = now.Add(min(max(wait.Until.Sub(now), 0), longestWait)).UnixNano()
	}
	return op
}

// HoldForWait returns the hold of a wait that has begun, or nil and the little time that is left to sit out.
func HoldForWait(op *pb.Operation, now time.Time) (*Hold, time.Duration) {
	if op.Due == 0 {
		return &Hold{Kind: HoldForCall}, 0
	}
	due := time.Unix(0, op.Due)
	switch left := due.Sub(now); {
	case op.ForCall && left > 0:
		return &Hold{Kind: HoldForCall, Due: due}, 0
	case left > ShortWait:
		return &Hold{Kind: HoldForTime, Due: due}, 0
	default:
		return nil, left
	}
}

// HoldForPostponed returns the hold of a unit whose operation is to be tried again later.
func HoldForPostponed(postponed *node.Postponed) Hold {
	if postponed.ForWake {
		return Hold{Kind: HoldForCall, Due: postponed.Until, ForWake: true}
	}
	return Hold{Kind: HoldForTime, Due: postponed.Until}
}

// Awaiting returns the operation that a signal is news of, or nil if the execution does not wait for it.
func Awaiting(state *journal.State, signal *pb.Signal) *pb.Operation {
	if signal.Caller == nil {
		if op := state.Operation(journal.SlotOf(signal.Slot)); op != nil && AwaitsChild(op) && op.Child == signal.Child {
			return op
		}
		return nil
	}
	if signal.LinkNumber != state.Link.Number {
		return nil
	}
	for _, op := range slices.Backward(state.Operations()) {
		if op.State == pb.Operation_STATE_WAITING && op.ForCall && askedBy(state, op) == signal.Caller.Node {
			return op
		}
	}
	return nil
}

// askedBy names the node or the sub-node that asked for an operation.
func askedBy(state *journal.State, op *pb.Operation) string {
	if caller, nested := journal.SlotOf(op.Slot).Caller(); nested {
		return state.Operation(caller).GetSubNode()
	}
	return op.Slot.Node
}

func (n *Node) takesCalls() bool {
	return n.Program.Webhook != nil && n.Program.Trigger == node.NoTrigger
}

// InheritsLink reports whether an execution answers at resume URLs that name an earlier one of its chain.
func InheritsLink(plan *Plan, state *journal.State) bool {
	return plan.takesCalls && state.Link.Id != state.Start.Id
}

// linkAfter returns the link with which a replay or an undo goes on from some runs. If those gave one out for
// a wait still to come, it is that. Otherwise it is new, so that no link for other work can end the wait.
func linkAfter(plan *Plan, runs []*journal.Run, latest *pb.Link) *pb.Link {
	for _, run := range slices.Backward(runs) {
		if n := plan.Compiled(run.Node); n != nil && n.takesCalls() && run.Error == nil {
			break
		}
		if run.Link != nil {
			return &pb.Link{Id: run.Link.Id, Number: run.Link.Number, Next: latest.Next}
		}
	}
	return journal.NextLink(latest)
}
