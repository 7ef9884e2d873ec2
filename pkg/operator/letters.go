package operator

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/deadletter"
)

// Settle records an operator's word on a letter's writes in doubt. It is refused while a replay is open, which would not heed it.
func (o *Operator) Settle(ctx context.Context, id uint64, keys []string, done bool) (*pb.Summary, error) {
	return o.change(ctx, id, func() (*pb.Summary, error) { return o.Letters.Settle(ctx, id, keys, done) })
}

// Discard closes a dead letter. It is refused while a replay is open, which would still send its writes.
func (o *Operator) Discard(ctx context.Context, id uint64) (*pb.Summary, error) {
	return o.change(ctx, id, func() (*pb.Summary, error) { return o.Letters.Discard(ctx, id) })
}

// change tries once more after a refusal, since the replay may have ended before its letter has heard.
func (o *Operator) change(ctx context.Context, id uint64, do func() (*pb.Summary, error)) (*pb.Summary, error) {
	letter, err := do()
	if !errors.Is(err, deadletter.ErrReplaying) {
		return letter, err
	}
	if _, err := o.mendedChain(ctx, id); err != nil {
		return nil, err
	}
	return do()
}

// Discarded counts the dead letters that were closed, and those left alone because they are being replayed.
type Discarded struct{ Closed, Replaying int }

// DiscardAll closes dead letters. A dry run only counts them.
func (o *Operator) DiscardAll(ctx context.Context, ids []uint64, dryRun bool) (Discarded, error) {
	var closed, replaying atomic.Int64
	err := ForAll(ctx, ids, func(ctx context.Context, id uint64) (err error) {
		if dryRun {
			_, err = o.Letters.Idle(ctx, id, false)
		} else {
			_, err = o.Discard(ctx, id)
		}
		switch {
		case err == nil:
			closed.Add(1)
		case errors.Is(err, deadletter.ErrReplaying):
			replaying.Add(1)
		case !errors.Is(err, deadletter.ErrNoLetter):
			return err
		}
		return nil
	})
	return Discarded{int(closed.Load()), int(replaying.Load())}, err
}

// Settled returns an operator's first word on each write that an ended execution left in doubt.
// The word is in the letter until a replay takes it into its journal.
func (o *Operator) Settled(ctx context.Context, ended *pb.Summary) (map[string]bool, error) {
	c, err := o.chainOf(ctx, ended.Id)
	if errors.Is(err, ErrCannotReplay) { // a later replay has been deleted
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var whole pb.Journal
	if err := pb.DecodeSharing(c.latest.Journal, &whole); err != nil {
		return nil, err
	}
	settled := map[string]bool{}
	maps.Copy(settled, c.letter.GetSettled())
	for _, entry := range slices.Backward(whole.Entries) {
		if replay := entry.GetStart().GetReplay(); replay.GetNumber() > ended.Replay {
			maps.Copy(settled, replay.Settled)
		}
	}
	return settled, nil
}
