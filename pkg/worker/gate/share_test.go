package gate

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/store/ledger/localledger"
)

// Each limit lets 20 calls of 100 ms through in a second.
func TestASharedLimitIsFairAndWastesLittle(t *testing.T) {
	for name, rule := range map[string]*policy.Rule{
		"rate":        {Name: "crm", Share: policy.Key{}, Rate: &policy.Rate{Calls: 20, Per: time.Second}},
		"concurrency": {Name: "crm", Share: policy.Key{}, Concurrency: 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store := localledger.InMemory()
				defer store.Close()
				var calls sync.WaitGroup
				began := time.Now()
				send := func(key string, count int) (last time.Duration) {
					var own sync.WaitGroup
					asked := time.Now()
					for n := range count {
						own.Go(func() { getThrough(t, store, rule, key, fmt.Sprint(key, n)) })
					}
					own.Wait()
					return time.Since(asked)
				}
				calls.Go(func() { send("noisy", 400) })
				time.Sleep(time.Second)
				if took := send("quiet", 1); took > 500*time.Millisecond {
					t.Errorf("one quiet call took %s", took)
				}
				if took := send("busy", 40); took > 6*time.Second {
					t.Errorf("40 calls at half of the limit took %s", took)
				}
				calls.Wait()
				if took := time.Since(began); took < 22*time.Second || took > 26*time.Second {
					t.Errorf("441 calls took %s", took)
				}
			})
		})
	}
}

func TestThoseWhoPollKeepTakingTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := localledger.InMemory()
		defer store.Close()
		call := Call{Rules: policy.Rules{{Name: "crm", Concurrency: 1}}}
		holder, asker := Open(store, call), Open(store, call)
		if err := holder.Enter(t.Context()); err != nil {
			t.Fatal(err)
		}
		defer holder.Close(t.Context())
		_ = asker.Enter(t.Context())
		for range 100 {
			_ = Open(store, call).Enter(t.Context())
		}
		if wait, waits := errors.AsType[*Wait](asker.Again().Enter(t.Context())); !waits || wait.For < 100*pollSpacing {
			t.Errorf("behind 100 others, a call is to ask again after %+v", wait)
		}
	})
}

func getThrough(t *testing.T, store *localledger.Ledger, rule *policy.Rule, key, id string) {
	for {
		pass := Open(store, Call{ID: id, Rules: policy.Rules{rule}, Shares: map[*policy.Rule]string{rule: key}})
		err := pass.Enter(t.Context())
		if err == nil {
			err = pass.Depart(t.Context())
		}
		if err == nil {
			pass.Sending(t.Context())
			time.Sleep(100 * time.Millisecond)
		}
		pass.Close(t.Context())
		wait, waits := errors.AsType[*Wait](err)
		if !waits {
			if err != nil {
				t.Error(err)
			}
			return
		}
		time.Sleep(wait.For)
	}
}
