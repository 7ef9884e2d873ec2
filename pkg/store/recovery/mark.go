package recovery

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// MarkKey is the key in STATE of a pb.LedgerMark.
const MarkKey = "ledger"

const (
	markEvery = time.Second
	trimEvery = 10 * time.Minute
)

// KeepMarking runs in each scheduler until ctx ends. It writes the time to Redis and then
// to JetStream, so a Redis whose mark is behind JetStream's has lost writes.
func (l *Ledger) KeepMarking(ctx context.Context) {
	var trimmed time.Time
	paired := false
	for going := true; going; going = streams.Pause(ctx, markEvery) {
		now := time.Now().Truncate(time.Millisecond)
		err := l.mark(ctx, now, paired)
		paired = err == nil
		// Receipts go only once Redis has been seen not to need them.
		if err == nil && now.Sub(trimmed) >= trimEvery {
			trimmed, err = now, l.streams.TrimReceipts(ctx, now)
		}
		if err != nil && ctx.Err() == nil {
			slog.Debug("a chore failed", "doing", "marking the ledger", "error", err)
		}
	}
}

func (l *Ledger) mark(ctx context.Context, at time.Time, paired bool) error {
	epochs, err := l.Mark(ctx, at, paired)
	if err != nil {
		return err
	}
	_, err = streams.ChangeKey(ctx, l.streams.State, MarkKey, func(old []byte) ([]byte, error) {
		if old == nil && (paired || l.IsPaired()) {
			return nil, ErrOrphaned
		}
		var before pb.LedgerMark
		err := proto.Unmarshal(old, &before)
		return pb.Encode(&pb.LedgerMark{Epochs: epochs, At: max(before.At, at.UnixNano())}), err
	})
	return err
}

// latestMark is empty if no scheduler has yet run on these stores.
func (l *Ledger) latestMark(ctx context.Context) (*pb.LedgerMark, error) {
	mark := &pb.LedgerMark{}
	entry, err := l.streams.State.Get(ctx, MarkKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return mark, nil
	}
	if err != nil {
		return nil, err
	}
	return mark, proto.Unmarshal(entry.Value(), mark)
}

// ErrOrphaned means that NATS has lost its data and Redis has not. Ids would start again, and name executions that Redis still holds.
var ErrOrphaned = errors.New("this Redis belongs with a NATS whose data is not here; check BELAY_NATS_URL, or restore a backup, or empty Redis to start afresh")

// CheckPair fails with ErrOrphaned. It comes after Check.
func (l *Ledger) CheckPair(ctx context.Context) error {
	mark, err := l.latestMark(ctx)
	if err == nil && mark.At == 0 && l.IsPaired() {
		return ErrOrphaned
	}
	return err
}
