package scheduler

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
)

// lostFinder returns a chore that runs at start and whenever the ledger's epoch
// changes. It sends a worker to each execution that parked under another epoch,
// so that its dead letter comes now and not when its wait would have ended.
func (s *Scheduler) lostFinder() func(context.Context) error {
	var swept [ledger.EpochPeriod]string
	return func(ctx context.Context) error {
		var epochs [ledger.EpochPeriod]string
		for id := range epochs {
			epochs[id] = s.Ledger.Epoch(uint64(id))
		}
		if epochs == swept || s.Health() != nil {
			return nil
		}
		var nudges errgroup.Group
		nudges.SetLimit(256)
		err := s.Streams.EachParked(ctx, func(parked *pb.Task) {
			if parked.Epoch != s.Ledger.Epoch(parked.Id) {
				nudges.Go(func() error { return s.Enqueue(ctx, pb.Look(parked.Id, parked.Queue)) })
			}
		})
		if err = errors.Join(err, nudges.Wait()); err == nil {
			swept = epochs
		}
		return err
	}
}
