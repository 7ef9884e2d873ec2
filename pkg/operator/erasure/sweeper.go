package erasure

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/belay-engine/belay/pkg/operator"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/scheduler"
	"github.com/belay-engine/belay/pkg/store/conversation"
	"github.com/belay-engine/belay/pkg/store/streams"
)

const (
	// roster names the scheduler that sweeps. Two at once would only do the same work.
	roster, placeLasts = "erasing", 10 * time.Second
	// restFactor keeps a series of deletions from having the stores rewritten more than a tenth of the time.
	restFactor = 9
)

// sweeper carries out the erasures that have been noted. Those that are noted together share one cleaning of the files.
type sweeper struct {
	Stores
	name string

	mu    sync.Mutex
	sweep *streams.Sweep
	// through is the last erasure that the sweep covers, and remains what the ledger could not reach then.
	through uint64
	remains []string
}

type progress struct{ pending, remains []string }

func (s *sweeper) run(ctx context.Context) {
	scheduler.Repeat(ctx, time.Second, "finishing an erasure", func(ctx context.Context) error {
		if unfinished, err := s.Streams.HasErasures(ctx); !unfinished || err != nil {
			return err
		}
		if taken, err := s.Ledger.Hold(ctx, roster, s.name, 1, placeLasts); taken > 0 || err != nil {
			return err
		}
		began := time.Now()
		_, err := s.advance(ctx)
		streams.Pause(ctx, restFactor*time.Since(began))
		return err
	})
}

// advance takes up the erasures that are new, and finishes them all once no stream is pending.
func (s *sweeper) advance(ctx context.Context) (progress, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	erasure, last, err := s.Streams.ErasuresAfter(ctx, s.through)
	if err != nil {
		return progress{}, err
	}
	if last > s.through {
		if err := s.carryOut(ctx, erasure); err != nil {
			return progress{}, err
		}
		s.through = last
	}
	pending, err := s.sweep.Pending(ctx)
	if err == nil && len(pending) == 0 && s.through > 0 {
		err = s.Streams.FinishErasures(ctx, s.through)
	}
	return progress{pending, s.remains}, err
}

// carryOut closes the letters first, since a replay could start from one.
func (s *sweeper) carryOut(ctx context.Context, erasure *pb.Erasure) error {
	if err := operator.ForAll(ctx, erasure.Letters, s.Letters.Erase); err != nil {
		return err
	}
	if err := operator.ForAll(ctx, erasure.Executions, s.remove); err != nil {
		return err
	}
	if err := s.forgetAnswers(ctx, erasure.Executions); err != nil {
		return err
	}
	if err := conversation.Erase(ctx, s.Streams, s.Keyring, erasure.Executions, s.sweep); err != nil {
		return err
	}
	if err := s.sweep.Begin(ctx, erasure); err != nil {
		return err
	}
	remains, err := s.Files.Scrub(ctx)
	if s.Streams.IsReplicated() {
		remains = append(remains, "Each server of the NATS cluster keeps recent messages in its Raft log, until it compacts that by itself, which takes some minutes.")
	}
	slices.Sort(remains)
	s.remains = slices.Compact(remains)
	return err
}
