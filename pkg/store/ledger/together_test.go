package ledger_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/ledger/redisledger"
)

// writesAtOnce has writes of every kind and size share their flushes. Each must get its own answer.
func writesAtOnce(s subject) {
	var executions sync.WaitGroup
	for n := range uint64(200) {
		executions.Go(func() {
			if err := liveThrough(s, n+1); err != nil {
				s.Errorf("execution %d: %v", n+1, err)
			}
		})
	}
	executions.Wait()
}

// A worker repeats a failed write for as long as it takes, so a damaged entry is in one flush after another.
func TestADamagedEntryInRedisFailsOnlyItsOwnWrites(t *testing.T) {
	t.Parallel()
	address := startRedis(t).Address
	l, err := redisledger.Open("redis://"+address, "test", nil)
	s := use(t, l, err)
	client := redis.NewClient(&redis.Options{Addr: address})
	defer client.Close()
	const damaged = 1600
	s.want(client.Set(t.Context(), fmt.Sprint("test:{0}:", damaged), "no hash", 0).Err(), nil)

	var repeats sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	for _, write := range []ledger.Write{{ID: damaged, Token: owner, Lease: long}, {ID: damaged, Token: owner, Forget: long}} {
		repeats.Go(func() {
			for ctx.Err() == nil {
				if _, err := s.Commit(t.Context(), write); !redis.HasErrorPrefix(err, "WRONGTYPE") {
					t.Errorf("a write to the damaged entry gave %v", err)
					return
				}
			}
		})
	}
	writesAtOnce(s)
	stop()
	repeats.Wait()
}

func liveThrough(s subject, id uint64) error {
	ctx, reason := s.Context(), fmt.Sprint("stop ", id)
	part := bytes.Repeat([]byte{byte(id)}, 1<<(id%20))
	proof := s.proof()
	proof.Epoch = s.Epoch(id)
	if stop, err := s.Commit(ctx, ledger.Write{ID: id, Token: id, Lease: long, Part: part, Creation: proof}); stop != "" || err != nil {
		return fmt.Errorf("its creation gave %q, %w", stop, err)
	}
	if err := s.RequestStop(ctx, id, reason); err != nil {
		return err
	}
	for _, rivals := range []ledger.Write{{Known: 1, Part: part}, {Forget: long}} {
		rivals.ID, rivals.Token = id, rival
		if _, err := s.Commit(ctx, rivals); !errors.Is(err, ledger.ErrFenced) {
			return fmt.Errorf("a rival's write gave %w", err)
		}
	}
	if stop, err := s.Commit(ctx, ledger.Write{ID: id, Token: id, Lease: long, Known: 1, Part: []byte(reason)}); stop != reason || err != nil {
		return fmt.Errorf("its second write gave %q, %w", stop, err)
	}
	if entry, err := s.Peek(ctx, id, true); string(entry.Journal) != string(part)+reason || err != nil {
		return fmt.Errorf("its journal is %.40q, %w", entry.Journal, err)
	}
	if _, err := s.Commit(ctx, ledger.Write{ID: id, Token: id, Forget: long, Head: []byte(reason)}); err != nil {
		return err
	}
	if entry, err := s.Peek(ctx, id, false); !entry.Forgotten || string(entry.Head) != reason || err != nil {
		return fmt.Errorf("its tombstone holds %q, %w", entry.Head, err)
	}
	return nil
}
