package localledger

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/belay-engine/belay/pkg/pb"
)

// copiedAtOnce keeps a transaction short, since the file cannot grow while one is open.
const copiedAtOnce = 256

// EachRemembered implements ledger.Copier.
func (l *Ledger) EachRemembered(ctx context.Context, visit func(*pb.Receipt) error) error {
	for _, kind := range []byte{reservedKind, swappedKind, entryKind} {
		for from := key(kind); from != nil && ctx.Err() == nil; {
			var receipts []*pb.Receipt
			err := l.store.view(func(t table) { receipts, from = remembered(t, from) })
			for _, receipt := range receipts {
				if err == nil {
					err = visit(receipt)
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}

// remembered reads some keys of one kind, and returns the next one, or nil.
func remembered(t table, from []byte) (receipts []*pb.Receipt, next []byte) {
	count := 0
	t.scan(from, func(k, _ []byte) bool {
		if count++; count > copiedAtOnce {
			next = slices.Clone(k)
			return false
		}
		if e := load(t, k); e.Expires != 0 {
			receipts = append(receipts, receiptOf(k, e))
		}
		return true
	})
	return receipts, next
}

func receiptOf(k []byte, e *pb.LedgerEntry) *pb.Receipt {
	receipt := &pb.Receipt{Value: e.Head, Expires: e.Expires}
	switch {
	case k[0] == reservedKind:
		receipt.Kind, receipt.Key = pb.Receipt_KIND_RESERVATION, string(k[1:])
	case k[0] == swappedKind:
		receipt.Kind, receipt.Key = pb.Receipt_KIND_SWAP, string(k[1:])
	case e.Forgotten:
		receipt.Kind, receipt.Id = pb.Receipt_KIND_TOMBSTONE, binary.BigEndian.Uint64(k[1:])
	default:
		receipt.Kind, receipt.Id, receipt.Value = pb.Receipt_KIND_STOP, binary.BigEndian.Uint64(k[1:]), []byte(e.Stop)
	}
	return receipt
}

// CheckEpochs fails for the epochs of a ledger with shards, since this one has a single epoch.
func CheckEpochs(epochs []string) error {
	if len(slices.Compact(slices.Clone(epochs))) != 1 {
		return errors.New("the backup is of a fleet, and restores only into a fleet")
	}
	return nil
}

// Seed implements ledger.Copier.
func (l *Ledger) Seed(_ context.Context, epochs []string) error {
	if err := CheckEpochs(epochs); err != nil {
		return err
	}
	l.epoch = epochs[0]
	return l.store.update(func(t table) { t.put([]byte(epochKey), []byte(l.epoch)) })
}
