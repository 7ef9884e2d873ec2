package engine

import (
	"cmp"
	"time"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
)

const (
	// ShortWait is the longest that an execution waits on its worker. Past it, it parks.
	ShortWait = time.Second
	// LongWait is the wait from which n8n stops holding a caller.
	LongWait = 65 * time.Second
	// longestWait keeps a due time within what a journal can hold.
	longestWait = 100 * 365 * 24 * time.Hour
)

// Moment is what a worker knows when it asks whether to wait or to park.
type Moment struct {
	Now time.Time
	// Interrupted is true once the execution has timed out or been stopped, and Draining while the worker wants it back.
	Interrupted, Draining bool
	// Stalled is how long it has been since a call of the node got through a gate.
	Stalled time.Duration
}

// Idle decides what work does when none of its units is running. Unless it is over,
// it waits on its worker for the next hold. If it is over with no park, it has ended or was interrupted.
func (w *Work) Idle(at Moment) (park *pb.Park, over bool) {
	next := w.NextHold()
	switch {
	case w.IsComplete():
		return nil, true
	case next != nil && next.Kind == HoldForChild:
		// Also after an interruption: only the child's report says which of its writes took effect.
		return ParkForChild(next), true
	case at.Interrupted:
		return nil, true
	case next != nil && next.Kind == HoldForCall:
		return &pb.Park{Kind: pb.Park_KIND_CALL, CallNode: cmp.Or(next.SubNode, w.Node.Name), Until: UnixNano(next.Due), ForWake: next.ForWake}, true
	case w.pausedBy != "":
		return &pb.Park{Kind: pb.Park_KIND_PAUSED, PausedBy: w.pausedBy}, true
	case at.Draining:
		return HandOver(), true
	case next == nil:
		return nil, false
	case next.Kind == HoldForApproval:
		return parkForApproval(next), true
	case next.Due.Sub(at.Now) > ShortWait:
		return &pb.Park{Kind: pb.Park_KIND_TIMER, Until: next.Due.UnixNano()}, true
	case next.Kind == HoldForPoll && at.Stalled > ShortWait:
		return &pb.Park{Kind: pb.Park_KIND_TIMER, Until: at.Now.Add(ShortWait).UnixNano()}, true
	}
	return nil, false
}

// ParkForChild is the park of a unit that awaits a sub-workflow.
func ParkForChild(hold *Hold) *pb.Park {
	return &pb.Park{Kind: pb.Park_KIND_CHILD, Children: [][]byte{hold.Child}}
}

// HandOver is the park of an execution that goes on at once, in another task.
func HandOver() *pb.Park { return &pb.Park{Kind: pb.Park_KIND_HAND_OVER, Until: journal.AtOnce} }

// Threshold is an execution that is about to run a node.
type Threshold struct {
	// PausedBy is the pause of its workflow, or of one above it.
	PausedBy string
	// Elsewhere is true if the node belongs to another queue than the worker's task came from.
	Elsewhere bool
	// WantedBack is true if the worker drains or hands back every node, and HasRun once it has run one.
	WantedBack, HasRun bool
}

// Park returns the park that comes before the node, or nil.
func (t Threshold) Park() *pb.Park {
	switch {
	case t.PausedBy != "":
		return &pb.Park{Kind: pb.Park_KIND_PAUSED, PausedBy: t.PausedBy}
	case t.Elsewhere, t.WantedBack && t.HasRun:
		return HandOver()
	}
	return nil
}

// PauseOf returns the key of a pause that holds an execution, or its call to any of the callees, or else "".
// A sub-workflow works for the workflows above it, so their pauses hold it too.
func PauseOf(inForce policy.InForce, start *pb.Start, callees ...policy.Callee) string {
	if inForce.Pauses == nil {
		return ""
	}
	pause := inForce.PauseOf(start.WorkflowId, callees...)
	for _, ancestor := range start.Ancestors {
		pause = cmp.Or(pause, inForce.PauseOf(ancestor.WorkflowId))
	}
	return pause
}

// BoundPark makes a park end by the deadline, which may be the zero time.
func BoundPark(park *pb.Park, deadline, now time.Time) {
	switch {
	case park.Kind == pb.Park_KIND_PAUSED:
		park.PausedAt = now.UnixNano() // the timeout stands still, and lifting the pause sends the wake-up
	case park.Kind == pb.Park_KIND_CHILD: // a child inherits the deadline, and its end wakes the parent
	case !deadline.IsZero() && (park.Until == 0 || deadline.UnixNano() < park.Until):
		park.Until = deadline.UnixNano()
	}
}

// Release is what a park means for a webhook's caller who still waits.
type Release int

// The caller goes on waiting, is told that the work is accepted and paused, or gets the answer that the workflow has so far.
const (
	KeepCaller Release = iota
	AnswerPaused
	AnswerNow
)

// ReleaseOf decides on the caller. WaitEnds is the end of the wait that the node asked for, if any.
func ReleaseOf(park *pb.Park, waitEnds, now time.Time) Release {
	switch {
	case park.Kind == pb.Park_KIND_PAUSED, park.ChildPausedBy != "":
		return AnswerPaused
	case park.Kind == pb.Park_KIND_CALL, park.Kind == pb.Park_KIND_APPROVAL, waitEnds.After(now.Add(LongWait)):
		return AnswerNow
	}
	return KeepCaller
}

// Visit is a task that has found its execution parked.
type Visit struct {
	Task *pb.Task
	Park *pb.Park
	// Stopped is true if the execution has been asked to stop, and Unrunnable if this worker cannot compile its workflow.
	Stopped, Unrunnable bool
	// Redelivered is true if a worker has had this task before.
	Redelivered bool
}

// Wakes reports whether the task has any business with the execution.
func (v Visit) Wakes() bool {
	switch {
	case v.Task.Kind == pb.Task_KIND_CHILD_PAUSED:
		// A stopped parent would pass its stop on again, and a child whose undo is paused would answer with this news, without end.
		return v.Park.Kind == pb.Park_KIND_CHILD && v.Park.ChildPausedBy == "" && !v.Stopped
	case v.Stopped, v.Task.Kind == pb.Task_KIND_CHILD_ENDED, v.Task.Kind == pb.Task_KIND_CALL:
		return true
	case v.Unrunnable && v.Park.Kind == pb.Park_KIND_CALL: // no call can be taken, so it would wait for good
		return true
	}
	return v.Task.Park == v.Park.Number
}

// Republishes reports whether a task that does not wake the execution publishes again what its park calls for.
// A child's news of a pause does so only if it may have caused the park, or parent and child would remind each other without end.
func (v Visit) Republishes() bool {
	return v.Task.Kind != pb.Task_KIND_CHILD_PAUSED || v.Redelivered
}

// askAgainAt spaces out an execution's looks at something that has kept it waiting since a time.
func askAgainAt(since int64, now time.Time) int64 {
	waited := now.Sub(time.Unix(0, since))
	return now.Add(min(max(waited/4, 250*time.Millisecond), time.Minute)).UnixNano()
}

// UnixNano gives 0 for the zero time, as the journal has it.
func UnixNano(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}
