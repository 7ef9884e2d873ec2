package recovery

import (
	"context"
	"iter"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/pkg/pb"
)

// clockSkew is how far the clock behind a mark may be ahead of JetStream's.
const clockSkew = time.Minute

// A batch of receipts is restored side by side once it is this large.
const (
	batchReceipts = 1000
	batchBytes    = 8 << 20
)

// replayReceipts puts keys, stops and tombstones back. It returns the most parts that each execution has parked with.
func (r *reconciliation) replayReceipts(ctx context.Context) (parts map[uint64]int, err error) {
	type target struct {
		kind pb.Receipt_Kind
		id   uint64
		key  string
	}
	parts = map[uint64]int{}
	batch, bytes := map[target]*pb.Receipt{}, 0
	restore := func() error {
		defer clear(batch)
		bytes = 0
		return forEach(ctx, batchReceipts, maps.Values(batch), r.Restore)
	}
	err = r.streams.EachReceipt(ctx, r.Mark.Add(-clockSkew), func(receipt *pb.Receipt) error {
		if receipt.Kind == pb.Receipt_KIND_PARK {
			if r.Holds(receipt.Id) {
				parts[receipt.Id] = max(parts[receipt.Id], int(receipt.Parts))
			}
			return nil
		}
		// The first reason to stop stands, and a key's last value.
		if at := (target{receipt.Kind, receipt.Id, receipt.Key}); batch[at] == nil || receipt.Kind != pb.Receipt_KIND_STOP {
			batch[at], bytes = receipt, bytes+len(receipt.Value)
		}
		if len(batch) < batchReceipts && bytes < batchBytes {
			return nil
		}
		return restore()
	})
	if err != nil {
		return nil, err
	}
	return parts, restore()
}

// forEach runs do on at most width values at once, which lets the stores' calls share their round trips.
func forEach[T any](ctx context.Context, width int, values iter.Seq[T], do func(context.Context, T) error) error {
	all, running := errgroup.WithContext(ctx)
	all.SetLimit(width)
	for value := range values {
		if running.Err() != nil {
			break
		}
		all.Go(func() error { return do(running, value) })
	}
	if err := all.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}
