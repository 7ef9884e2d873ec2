package runner

import (
	"context"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
)

// withDeadline starts the clock when the execution first runs. Undoing has no deadline.
func (x *execution) withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	timeout := x.env.timeout(x.plan)
	if x.state.Deadline.IsZero() && x.state.Unwind == nil {
		x.moveDeadline(engine.Deadline(x.state.Start, timeout, time.Now()))
	}
	if x.state.Deadline.IsZero() {
		return ctx, func() {}
	}
	return context.WithDeadlineCause(ctx, x.state.Deadline, engine.TimedOut(x.state, timeout))
}

// discountPause gives back the time that the execution, or a sub-workflow that it awaited, was paused.
func (x *execution) discountPause(childPaused time.Duration) {
	x.moveDeadline(engine.DeadlineAfterPause(x.state, childPaused, time.Now()))
}

func (x *execution) moveDeadline(deadline time.Time) {
	if !deadline.IsZero() {
		x.recorder.locked(func() { x.state.RecordDeadline(deadline) })
	}
}
