package capacity

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// compute plays an execution that runs scripts of a length, and looks up each millisecond. It returns how long that took.
func compute(ctx context.Context, owner string, scripts int, length time.Duration, running *atomic.Int64) time.Duration {
	ctx, account := Open(ctx, owner)
	defer account.Close()
	began := time.Now()
	for range scripts {
		turn := account.NewTurn()
		for spent := time.Duration(0); spent < length && turn.Begin(ctx) == nil && ctx.Err() == nil; spent += time.Millisecond {
			running.Add(1)
			time.Sleep(time.Millisecond)
			running.Add(-1)
			if turn.IsOver() {
				turn.End()
			}
		}
		turn.End()
	}
	return time.Since(began)
}

func TestABurstLeavesOtherOwnersTheirShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, pool := poolIn(t, Size{Processors: 2})
		var running atomic.Int64
		var burst sync.WaitGroup
		for range 60 {
			burst.Go(func() { compute(ctx, "heavy", 1, 100*time.Millisecond, &running) })
		}
		time.Sleep(slowLine + 500*time.Microsecond)
		if now := running.Load(); now != 2 || !pool.IsOverloadedBy("heavy") {
			t.Errorf("%d scripts run on two processors: %+v", now, pool.Usage())
		}
		if took := compute(ctx, "light", 1, time.Millisecond, &running); took > time.Millisecond {
			t.Errorf("a script of 1 ms took %s", took)
		}
		if took := compute(ctx, "light", 500, time.Millisecond, &running); took > 600*time.Millisecond {
			t.Errorf("500 expressions of 1 ms took %s", took)
		}
		burst.Wait()
		if usage := pool.Usage(); usage != (Usage{}) {
			t.Errorf("left over: %+v", usage)
		}
	})
}

func TestEndlessScriptsLetTheirOwnWorkflowRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, _ := poolIn(t, Size{Processors: 1})
		ctx, stop := context.WithCancel(ctx)
		var running atomic.Int64
		var endless sync.WaitGroup
		for range 2 {
			endless.Go(func() { compute(ctx, "a", 1, time.Hour, &running) })
		}
		time.Sleep(time.Second)
		if took := compute(ctx, "a", 100, time.Millisecond, &running); took > 3*stretch {
			t.Errorf("100 expressions of 1 ms took %s", took)
		}
		stop()
		endless.Wait()
	})
}

func TestScriptsThatNeverLookUpAreBoundedAndBlockNoOtherOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, _ := poolIn(t, Size{Processors: 2})
		var stuck, running atomic.Int64
		for range 20 {
			go func() {
				ctx, account := Open(ctx, "stuck")
				if turn := account.NewTurn(); turn.Begin(ctx) == nil {
					stuck.Add(1)
					<-ctx.Done()
					turn.End()
				}
			}()
		}
		time.Sleep(10 * time.Second)
		if took := compute(ctx, "other", 1, time.Millisecond, &running); took > 2*slice || stuck.Load() > 4 {
			t.Errorf("beside %d stuck scripts, one of 1 ms took %s", stuck.Load(), took)
		}
		t.Cleanup(func() { time.Sleep(2 * slice) })
	})
}
