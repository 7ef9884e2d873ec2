// Package recovery finds out what Redis has lost, with the help of JetStream.
//
// Redis loses acknowledged writes only when another process takes its place: it restarts with
// older or no files, or a replica is promoted. The ledger then stays closed until it has been
// reconciled. Keys are put back, and each execution that may have lost a write is marked, so
// that it ends as state_lost and does not go on from an older state. All others go on.
//
// An execution that runs to its end without a key costs nothing here: while it runs, its
// unacknowledged task speaks for it, and afterwards HISTORY does. What outlasts a task leaves a receipt.
package recovery

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/ledger/redisledger"
	"github.com/belay-engine/belay/pkg/store/streams"
)

const (
	// parkReceiptLasts is how much older Redis may come back and have its waiting executions judged one by one.
	parkReceiptLasts = time.Hour
	stopReceiptLasts = 24 * time.Hour
	// briefTombstone is the longest that is not worth a receipt, as HISTORY says the same.
	briefTombstone = 10 * time.Minute
)

// Ledger is a ledger in Redis that keeps receipts, and recovers when it is checked.
// A write that has a receipt returns once both are durable.
type Ledger struct {
	*redisledger.Ledger
	streams *streams.Streams
	// life bounds a recovery, which may outlast the Check that began it.
	life       context.Context
	recovering singleflight.Group
}

// Supervise must come before the ledger's first Check.
func Supervise(life context.Context, l *redisledger.Ledger, s *streams.Streams) *Ledger {
	l.Supervised = true
	return &Ledger{Ledger: l, streams: s, life: life}
}

// Check implements ledger.Ledger.
func (l *Ledger) Check(ctx context.Context) error {
	closed := l.Ledger.Check(ctx)
	if !errors.Is(closed, redisledger.ErrRecovering) {
		return closed
	}
	select {
	case result := <-l.recovering.DoChan("", func() (any, error) { return nil, l.Recover(l.life, l.reconcile) }):
		if result.Err != nil {
			return fmt.Errorf("recovering the ledger: %w", result.Err)
		}
		return l.Ledger.Check(ctx)
	case <-ctx.Done():
		return closed
	}
}

func (l *Ledger) keep(ctx context.Context, receipt *pb.Receipt, lasts time.Duration) error {
	receipt.Expires = time.Now().Add(lasts).UnixNano()
	if err := l.streams.KeepReceipt(ctx, receipt); err != nil {
		return fmt.Errorf("nats: %w", err)
	}
	return nil
}

// Commit implements ledger.Ledger.
func (l *Ledger) Commit(ctx context.Context, w ledger.Write) (string, error) {
	stop, err := l.Ledger.Commit(ctx, w)
	parks := w.Forget == 0 && w.Lease == 0 && len(w.Part) > 0
	if err != nil || !parks && w.Forget <= briefTombstone {
		return stop, err
	}
	receipt, lasts := &pb.Receipt{Kind: pb.Receipt_KIND_TOMBSTONE, Id: w.ID, Value: w.Head}, w.Forget
	if parks {
		receipt, lasts = &pb.Receipt{Kind: pb.Receipt_KIND_PARK, Id: w.ID, Parts: uint32(w.Known + 1)}, parkReceiptLasts
	}
	// The lease is over, so the write cannot be left to be repeated: another worker may have gone on from it.
	return stop, streams.Persist(ctx, "keeping a receipt", func() error { return l.keep(ctx, receipt, lasts) })
}

// RequestStop implements ledger.Ledger.
func (l *Ledger) RequestStop(ctx context.Context, id uint64, reason string) error {
	if err := l.Ledger.RequestStop(ctx, id, reason); err != nil {
		return err
	}
	return l.keep(ctx, &pb.Receipt{Kind: pb.Receipt_KIND_STOP, Id: id, Value: []byte(reason)}, stopReceiptLasts)
}

// Reserve implements ledger.Ledger. A repeat keeps a receipt too, as the first call may have failed to.
// Release needs none: the Reserve that follows it replaces the value, and a value that came back would be released again.
func (l *Ledger) Reserve(ctx context.Context, key string, value []byte, keep time.Duration) ([]byte, error) {
	stands, err := l.Ledger.Reserve(ctx, key, value, keep)
	if err != nil {
		return nil, err
	}
	return stands, l.keep(ctx, &pb.Receipt{Kind: pb.Receipt_KIND_RESERVATION, Key: key, Value: stands}, keep)
}

// Swap implements ledger.Shared.
func (l *Ledger) Swap(ctx context.Context, key string, old, value []byte, keep time.Duration) ([]byte, error) {
	stands, err := l.Ledger.Swap(ctx, key, old, value, keep)
	if err != nil || bytes.Equal(old, value) || !bytes.Equal(stands, value) {
		return stands, err
	}
	if len(value) == 0 {
		keep = max(keep, parkReceiptLasts) // or an older Redis would bring the value back
	}
	return stands, l.keep(ctx, &pb.Receipt{Kind: pb.Receipt_KIND_SWAP, Key: key, Value: value}, keep)
}
