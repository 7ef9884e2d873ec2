package simulation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/ledger/localledger"
)

// stores is the ledger and the streams as one process reaches them. The methods that nothing here calls are left out.
type stores struct {
	ledger.Ledger
	*process
}

func about(what string, id uint64) string { return what + " " + journal.FormatID(id) }

// writing is write for a change that has an answer.
func writing[T any](s stores, what string, change func(*localledger.Ledger) (T, error)) (answer T, err error) {
	err = s.write(what, func() error {
		answer, err = change(s.world.store())
		return err
	})
	return answer, err
}

func reading[T any](s stores, what string, read func(*localledger.Ledger) (T, error)) (answer T, err error) {
	if err := s.pause(what); err != nil {
		return answer, err
	}
	return read(s.world.store())
}

func (s stores) Epoch(id uint64) string { return s.world.store().Epoch(id) }

func (s stores) Acquire(ctx context.Context, claim ledger.Claim) (ledger.Entry, error) {
	w := s.world
	return writing(s, about("acquire", claim.ID), func(l *localledger.Ledger) (ledger.Entry, error) {
		entry, err := l.Acquire(ctx, claim)
		if err == nil {
			w.locked(func() {
				w.log("%s: acquire %d", s.name, claim.ID)
				w.holders[claim.ID] = claim.Token
			})
		}
		return entry, err
	})
}

func (s stores) Commit(ctx context.Context, write ledger.Write) (string, error) {
	w := s.world
	what := fmt.Sprint(about("commit", write.ID), detailMark, write.Known, " ", len(write.Part) > 0)
	return writing(s, what, func(l *localledger.Ledger) (string, error) {
		stop, err := l.Commit(ctx, write)
		if !w.fenced && errors.Is(err, ledger.ErrFenced) && write.Creation == nil {
			w.locked(func() { write.Token = w.holders[write.ID] })
			stop, err = l.Commit(ctx, write)
		}
		w.locked(func() {
			if len(write.Part) > 0 || write.Forget > 0 || err != nil {
				w.log("%s: commit %d part %d, forget %t: %v", s.name, write.ID, write.Known+1, write.Forget > 0, err)
			}
			if err == nil {
				w.holders[write.ID] = write.Token
				w.noteCommitted(write)
			}
		})
		return stop, err
	})
}

func (s stores) Peek(ctx context.Context, id uint64, withJournal bool) (ledger.Entry, error) {
	return reading(s, about("peek", id), func(l *localledger.Ledger) (ledger.Entry, error) { return l.Peek(ctx, id, withJournal) })
}

func (s stores) Listings(ctx context.Context) (map[uint64]string, error) {
	return reading(s, "listings", func(l *localledger.Ledger) (map[uint64]string, error) { return l.Listings(ctx) })
}

func (s stores) RequestStop(ctx context.Context, id uint64, reason string) error {
	return s.write(about("stop", id), func() error { return s.world.store().RequestStop(ctx, id, reason) })
}

func (s stores) Tally(ctx context.Context, key string, member uint64, window time.Duration) (int, error) {
	return reading(s, about("tally", member), func(l *localledger.Ledger) (int, error) { return l.Tally(ctx, key, member, window) })
}

func (s stores) Swap(ctx context.Context, key string, old, value []byte, keep time.Duration) ([]byte, error) {
	swap := func(l *localledger.Ledger) ([]byte, error) { return l.Swap(ctx, key, old, value, keep) }
	if bytes.Equal(old, value) {
		return reading(s, key, swap)
	}
	return writing(s, "swap "+key, swap)
}

func (s stores) Hold(ctx context.Context, roster, member string, capacity int, lasts time.Duration) (time.Duration, error) {
	return writing(s, "hold "+roster+" "+member, func(l *localledger.Ledger) (time.Duration, error) {
		return l.Hold(ctx, roster, member, capacity, lasts)
	})
}

func (s stores) Book(ctx context.Context, roster, member string, spacing time.Duration) (time.Duration, error) {
	return writing(s, "book "+roster+" "+member, func(l *localledger.Ledger) (time.Duration, error) { return l.Book(ctx, roster, member, spacing) })
}

func (s stores) Drop(ctx context.Context, roster string, members ...string) error {
	return s.write(fmt.Sprint("drop ", roster, members), func() error { return s.world.store().Drop(ctx, roster, members...) })
}

func (s stores) Members(ctx context.Context, roster string) (map[string]time.Duration, error) {
	return reading(s, "members "+roster, func(l *localledger.Ledger) (map[string]time.Duration, error) { return l.Members(ctx, roster) })
}
