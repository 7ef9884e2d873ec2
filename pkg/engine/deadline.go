package engine

import (
	"cmp"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// Deadline returns when an execution that first runs now times out, or the zero time.
// Time in the queue does not count. A timeout of 0 is none.
func Deadline(start *pb.Start, timeout time.Duration, now time.Time) time.Time {
	own := now.Add(timeout)
	switch inherited := start.Deadline; {
	case inherited > 0 && (timeout == 0 || inherited < own.UnixNano()):
		return time.Unix(0, inherited)
	case timeout > 0:
		return own
	}
	return time.Time{}
}

// TimedOut is the failure of an execution whose deadline has passed.
func TimedOut(state *journal.State, timeout time.Duration) *fault.Error {
	if state.Deadline.UnixNano() == state.Start.Deadline {
		return fault.Fatal(fault.Timeout, "the calling workflow timed out")
	}
	return fault.Fatal(fault.Timeout, "the execution timed out after %s", timeout)
}

// DeadlineAfterPause moves the deadline by the time that the execution, or a
// sub-workflow that it awaited, was paused. It returns the zero time if nothing changes.
func DeadlineAfterPause(state *journal.State, childPaused time.Duration, now time.Time) time.Time {
	paused := childPaused
	if state.PausedAt != 0 {
		paused = max(paused, now.Sub(time.Unix(0, state.PausedAt)))
	}
	if paused <= 0 || state.Deadline.IsZero() {
		return time.Time{}
	}
	return state.Deadline.Add(paused)
}

// UnrunnableFor is how long an execution waits for a worker that can run its workflow, as during an upgrade.
const UnrunnableFor = 5 * time.Minute

// Unrunnable decides on an execution whose workflow this worker cannot compile: it parks
// for another look, or it fails. Before is the park that it was in, which may be nil.
func Unrunnable(before *pb.Park, problem error, now time.Time) (*pb.Park, *fault.Error) {
	since := cmp.Or(before.GetUnrunnableSince(), now.UnixNano())
	givesUp := since + int64(UnrunnableFor)
	if now.UnixNano() >= givesUp {
		return nil, fault.Fatal(fault.Unrunnable, "no worker could run this version of the workflow for %s: %v", UnrunnableFor, problem)
	}
	return &pb.Park{Kind: pb.Park_KIND_UNRUNNABLE, UnrunnableSince: since, Until: min(askAgainAt(since, now), givesUp)}, nil
}
