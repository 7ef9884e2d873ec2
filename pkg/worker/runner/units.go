package runner

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/telemetry"
)

// Units makes the tries of a node's run. A live run, a rehearsal and `belay verify` each have their own.
type Units interface {
	Begin(ctx context.Context, unit int) UnitTry
	// Stalled is how long it has been since a call got through a gate.
	Stalled() time.Duration
	// Ship closes the work's batch, and makes its call if it is to leave.
	Ship(mayLeave bool)
}

// UnitTry is one try of one unit. Run may be called beside that of others. Settle is not, and tells the work how it went.
type UnitTry interface {
	Run()
	Settle()
}

// RunUnits tries the work's units, at most width at once, until all have ended, ctx has, or
// drain is closed. It returns a park if those that remain must wait.
func RunUnits(ctx context.Context, work *engine.Work, units Units, width int, drain <-chan struct{}) *pb.Park {
	var ended chan UnitTry
	if width > 1 {
		ended = make(chan UnitTry, width)
	}
	running := 0
	mayBegin := func() bool { return running < width && work.IsOpen() && ctx.Err() == nil && !isClosed(drain) }
	for {
		for mayBegin() {
			unit, ok := work.Take(time.Now())
			if !ok {
				break
			}
			t := units.Begin(ctx, unit)
			if width == 1 {
				t.Run()
				t.Settle()
				continue
			}
			running++
			go func() {
				t.Run()
				ended <- t
			}()
		}
		if running == 0 && work.HasBatch() {
			units.Ship(ctx.Err() == nil && !isClosed(drain))
			continue
		}
		if running == 0 && work.IsComplete() {
			return nil
		}
		if running == 0 {
			now := engine.Moment{Now: time.Now(), Interrupted: ctx.Err() != nil, Draining: isClosed(drain), Stalled: units.Stalled()}
			if park, over := work.Idle(now); over {
				return park
			}
		}
		var due <-chan time.Time
		var done, drained <-chan struct{}
		if next := work.NextHold(); mayBegin() && next != nil && !next.AwaitsSignal() {
			due, done, drained = time.After(time.Until(next.Due)), ctx.Done(), drain
		} else if running == 0 {
			continue // interrupted since Idle looked
		}
		select {
		case t := <-ended:
			running--
			t.Settle()
		case <-due:
		case <-done:
		case <-drained:
		}
	}
}

// Call runs a node's function for an execution. A panic fails this item and harms no other.
func Call(c *node.Context, function func(*node.Context) error, start *pb.Start) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			telemetry.Log(start.Id, start.Trace.GetSpan()).Error("a node panicked", "node", c.Node.Name, "stack", string(debug.Stack()))
			err = &fault.Error{Code: fault.Internal, Message: fmt.Sprintf("internal error in %s: %v", c.Node.Type, cause), Permanent: true}
		}
	}()
	err = function(c)
	return cmp.Or(c.Err(), err)
}
