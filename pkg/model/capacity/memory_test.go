package capacity

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
)

const mib = 1 << 20

func poolIn(t *testing.T, size Size) (context.Context, *Pool) {
	pool := NewPool(size)
	return WithPool(t.Context(), pool), pool
}

// The bubble fails this test if every goroutine waits for ever.
func TestWorkThatGrowsAllEndsWithinTheBound(t *testing.T) {
	for seed := range uint64(30) {
		synctest.Test(t, func(t *testing.T) {
			size := Size{Budget: 100 * mib, Ceiling: 150 * mib}
			ctx, pool := poolIn(t, size)
			var all sync.WaitGroup
			for n := range uint64(40) {
				all.Go(func() {
					random := rand.New(rand.NewPCG(seed, n))
					ctx, account := Open(ctx, fmt.Sprint(random.IntN(4)))
					defer account.Close()
					if n%5 == 0 {
						var cancel context.CancelFunc
						ctx, cancel = context.WithTimeout(ctx, time.Duration(random.IntN(200))*time.Millisecond)
						defer cancel()
					}
					var items sync.WaitGroup
					for range 3 {
						step, pause := random.IntN(12*mib), time.Duration(random.IntN(20))*time.Millisecond
						items.Go(func() {
							loan := Borrow(ctx)
							defer loan.Keep(step)
							for i := 1; i <= 4 && loan.Cover(ctx, i*step) == nil; i++ {
								if used := pool.Usage().Bytes; used > size.Budget+size.Ceiling {
									t.Errorf("seed %d: %d MiB are in use", seed, used/mib)
								}
								time.Sleep(pause)
							}
						})
					}
					items.Wait()
					account.Hold(ctx, random.IntN(2*mib))
				})
			}
			all.Wait()
			if usage := pool.Usage(); usage != (Usage{}) || len(pool.memory.shares) > 0 || pool.memory.leader != nil {
				t.Errorf("seed %d: left over: %+v, %v", seed, usage, pool.memory.shares)
			}
		})
	}
}

// overload has an owner's work fill its share and the lead, and stand in line until the test ends.
func overload(ctx context.Context, owner string) {
	for range 20 {
		go func() {
			ctx, account := Open(ctx, owner)
			defer account.Close()
			_ = Take(ctx, 10*mib)
			_ = Take(ctx, 100*mib)
			<-ctx.Done()
		}()
		synctest.Wait()
	}
}

func TestGreedyOwnersLeaveRoomForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, pool := poolIn(t, Size{Budget: 300 * mib, Ceiling: 300 * mib})
		overload(ctx, "first")
		overload(ctx, "second")
		time.Sleep(2 * slowLine)
		if !pool.IsOverloadedBy("first") || pool.IsOverloadedBy("modest") {
			t.Errorf("the wrong owner counts as overloading: %+v", pool.Usage())
		}
		ctx, account := Open(ctx, "modest")
		account.Patience = time.Second
		if err := Take(ctx, 20*mib); err != nil {
			t.Error(err)
		}
	})
}

func TestAYieldLetsOneOtherOwnerOverdraw(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, pool := poolIn(t, Size{Budget: 100 * mib})
		reserve := func(owner string) *Account {
			ctx, account := Open(ctx, owner)
			go func() { _ = Reserve(ctx, 200*mib) }()
			synctest.Wait()
			return account
		}
		want := func(when string, holding, waiting int) {
			synctest.Wait()
			if usage := pool.Usage(); usage.Bytes != holding*200*mib || usage.WaitingForMemory != waiting {
				t.Errorf("%s: %+v", when, usage)
			}
		}
		first, second, awaited := reserve("operators"), reserve("operators"), reserve("workflow")
		want("at first", 1, 2)
		first.Yield()
		want("after the yield", 2, 1)
		awaited.Close()
		want("when the awaited work has ended", 1, 1)
		first.Close()
		want("when the first has ended", 1, 0)
		second.Close()
		if m := &pool.memory; m.shared != 0 || m.leader != nil || pool.Usage() != (Usage{}) {
			t.Errorf("%d bytes of the budget are still taken", m.shared)
		}
	})
}

func TestAWaitEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, pool := poolIn(t, Size{Budget: 100 * mib, Ceiling: 300 * mib})
		overload(ctx, "a")
		before := pool.Usage()

		impatient, account := Open(ctx, "a")
		account.Patience = time.Second
		if err := Take(impatient, 50*mib); !errors.Is(err, ErrFull) || !account.WasRefused() {
			t.Errorf("an impatient account got %v", err)
		}
		patient, _ := Open(ctx, "a")
		stopped := errors.New("stopped")
		timed, cancel := context.WithTimeoutCause(patient, time.Hour, stopped)
		defer cancel()
		if err := Take(timed, 50*mib); !errors.Is(err, stopped) {
			t.Errorf("a stopped account got %v", err)
		}
		if after := pool.Usage(); after != before {
			t.Errorf("they left %+v, not %+v", after, before)
		}
		if err := Take(WithoutWaiting(patient), 50*mib); err != nil || pool.Usage().Bytes != before.Bytes+50*mib {
			t.Errorf("without waiting: %v, %+v", err, pool.Usage())
		}
	})
}

func TestTheCeilingStopsNewDataButNotWhatWasAccepted(t *testing.T) {
	ctx, _ := poolIn(t, Size{Budget: 10 * mib, Ceiling: 30 * mib})
	ctx, _ = Open(ctx, "a")
	if failure := fault.From(Take(ctx, 31*mib)); failure.Code != fault.Limit || !failure.Fatal {
		t.Errorf("got %v", failure)
	}
	if err := Reserve(ctx, 31*mib); err != nil {
		t.Error(err)
	}
}

func TestHoldReplacesWhatWasTakenAndLeavesLoans(t *testing.T) {
	ctx, pool := poolIn(t, Size{Budget: 100 * mib, Ceiling: 100 * mib})
	ctx, account := Open(ctx, "a")
	loan := Borrow(ctx)
	if err := errors.Join(Take(ctx, 20*mib), loan.Cover(ctx, 5*mib)); err != nil {
		t.Fatal(err)
	}
	account.Hold(ctx, 3*mib)
	if used := pool.Usage().Bytes; used != 8*mib {
		t.Errorf("%d MiB are in use, want 8", used/mib)
	}
	account.Close()
	if loan.Shrink(0); pool.Usage().Bytes != 0 {
		t.Errorf("a loan that outlived its account left %d bytes", pool.Usage().Bytes)
	}
}
