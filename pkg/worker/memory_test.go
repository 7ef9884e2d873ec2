package worker

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/ledger/localledger"
)

const mib = 1 << 20

func withBudget(t *testing.T, budget int) context.Context {
	return capacity.WithPool(t.Context(), capacity.NewPool(capacity.Size{Budget: budget}))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// closedCatalog ends a job as soon as it has been let in.
type closedCatalog struct{}

var errEntered = errors.New("entered")

func (closedCatalog) Await(context.Context, uint64) error { return errEntered }

// The bubble fails this test if the two wait for each other.
func TestASuspectKeepsNoRoomFromTheNeighboursThatItAwaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, w := withBudget(t, 10*mib), New(Config{Catalog: closedCatalog{}})
		suspect, account := capacity.Open(pool, "large")
		defer account.Close()
		check(t, capacity.Reserve(suspect, 12*mib))

		w.isolation.enter(false)
		go func() {
			defer w.isolation.leave(false)
			neighbour, account := capacity.Open(pool, "large")
			defer account.Close()
			if err := capacity.Reserve(neighbour, 8*mib); err != nil {
				t.Error(err)
			}
		}()
		synctest.Wait()
		if err := (&job{Worker: w, task: &pb.Task{}, alone: true}).enterAndRun(suspect); !errors.Is(err, errEntered) {
			t.Errorf("the suspect got %v", err)
		}
	})
}

func TestALeaseLastsWhileItsJournalWaitsForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, store := withBudget(t, mib), localledger.InMemory()
		defer store.Close()
		const id = 1
		claim := func(token uint64) ledger.Claim {
			return ledger.Claim{ID: id, Token: token, Lease: leaseTime, Create: true}
		}
		written := bytes.Repeat([]byte("x"), mib)
		_, err := store.Acquire(pool, claim(2))
		check(t, err)
		_, err = store.Commit(pool, ledger.Write{ID: id, Token: 2, Part: written})
		check(t, err)

		ctx, greedy := capacity.Open(pool, "large")
		check(t, capacity.Reserve(ctx, 100*mib))
		go func() {
			defer greedy.Close()
			time.Sleep(10 * leaseTime)
			if _, err := store.Acquire(pool, claim(4)); !errors.Is(err, ledger.ErrHeld) {
				t.Errorf("meanwhile, another worker got %v", err)
			}
		}()
		began, j := time.Now(), &job{Worker: New(Config{Ledger: store})}
		ctx, _ = capacity.Open(pool, "large")
		l := j.newLease(ctx, id)
		entry, err := j.acquireInPages(ctx, l, claim(l.token))
		if check(t, err); !bytes.Equal(entry.Journal, written) || time.Since(began) < 10*leaseTime {
			t.Errorf("%d bytes came after %s", len(entry.Journal), time.Since(began))
		}

		l.parts = entry.Parts
		check(t, l.release())
		time.Sleep(2 * renewAfter)
		if entry, err = store.Acquire(pool, claim(4)); err != nil || entry.Takeovers != 0 {
			t.Errorf("after the release, another worker got %v, with %d takeovers", err, entry.Takeovers)
		}
	})
}
