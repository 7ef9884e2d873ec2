package recovery

import (
	"bytes"
	"context"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
)

// ShredReceipts overwrites the receipts, kept from a time on, that hold erased data. They share their messages
// with others, so each key in such a message first gets a new receipt, of what Redis now has under it.
func (l *Ledger) ShredReceipts(ctx context.Context, from time.Time, isErased func(*pb.Receipt) bool) error {
	return l.streams.ShredReceipts(ctx, from.Add(-clockSkew), isErased, func(receipt *pb.Receipt) error { return l.renew(ctx, receipt) })
}

// renew reads the key again after its receipt, which must not be the last one if another write has come in between.
func (l *Ledger) renew(ctx context.Context, old *pb.Receipt) error {
	if old.Kind == pb.Receipt_KIND_STOP {
		return l.streams.KeepReceipt(ctx, old)
	}
	for kept := (*pb.Receipt)(nil); ; {
		stands, err := l.Rewrite(ctx, old, old.Value)
		if err != nil || kept != nil && bytes.Equal(kept.Value, stands.Value) {
			return err
		}
		if len(stands.Value) == 0 {
			if old.Kind != pb.Receipt_KIND_SWAP { // only a swap's removal has a receipt
				return nil
			}
			stands.Expires = max(old.Expires, time.Now().Add(parkReceiptLasts).UnixNano())
		}
		if err := l.streams.KeepReceipt(ctx, stands); err != nil {
			return err
		}
		kept = stands
	}
}
