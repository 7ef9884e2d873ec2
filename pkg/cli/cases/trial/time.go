package trial

import (
	"context"
	"errors"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// oneAtATime keeps two virtual clocks from running at once: they would share the process's pool of sandboxes, whose timers go by one.
var oneAtATime sync.Mutex

// unbounded is the real time for work that runs no script of a user's.
const unbounded = math.MaxInt64

var errStillBusy = errors.New("still busy")

// inVirtualTime runs a function in a bubble of the Go runtime, where the clock moves only when every goroutine waits, and then
// at once. So the engine, the ledger and the nodes read the time as they always do, and none of them knows of the test.
//
// Nothing outside a bubble can interrupt it. If ctx ends or the real time is up, it is left to itself.
func inVirtualTime(ctx context.Context, realTime time.Duration, run func()) error {
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		// A bubble is to be had only for a test. It needs nothing of one but a place to report to.
		synctest.Test(new(testing.T), func(*testing.T) {
			run()
			time.Sleep(time.Minute) // the pool's timers run out while their clock still goes
		})
	}()
	select {
	case <-ended:
		return nil
	case <-time.After(realTime):
		return errStillBusy
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
