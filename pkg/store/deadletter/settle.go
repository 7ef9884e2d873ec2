package deadletter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// ErrNoDoubt means that a dead letter has no write in doubt under a key.
var ErrNoDoubt = errors.New("no such write is in doubt")

// Settle records an operator's word on writes in doubt: whether they took
// effect. With no keys it covers all that the letter has. The next replay acts on it.
func (l Letters) Settle(ctx context.Context, id uint64, keys []string, done bool) (*pb.Summary, error) {
	for {
		letter, err := l.Idle(ctx, id, true)
		if err != nil {
			return nil, err
		}
		doubts, err := engine.JournalDoubts(letter.Journal, l.Keyring)
		if err != nil {
			return nil, err
		}
		if err := settle(letter.Record, doubts, keys, done); err != nil {
			return nil, err
		}
		if err := l.put(ctx, letter, letter.Record); !streams.IsConflict(err) {
			return letter.Summary, err
		}
	}
}

func settle(letter *pb.Record, doubts []engine.Write, keys []string, done bool) error {
	if len(doubts) == 0 {
		return fmt.Errorf("%w: the dead letter has none", ErrNoDoubt)
	}
	inDoubt := make(map[string]bool, len(doubts))
	for _, doubt := range doubts {
		inDoubt[doubt.Key] = true
	}
	if len(keys) == 0 {
		keys = slices.Collect(maps.Keys(inDoubt))
	}
	if letter.Settled == nil {
		letter.Settled = map[string]bool{}
	}
	for _, key := range keys {
		if !inDoubt[key] {
			return fmt.Errorf("%w: %s", ErrNoDoubt, key)
		}
		letter.Settled[key] = done
	}
	countDoubts(letter, doubts)
	return nil
}

// noteDoubts gives a new letter the words that still stand, and its counts. A letter with rough counts is better than none.
func (l Letters) noteDoubts(letter *pb.Record) {
	state, err := journal.Load(letter.Journal, nil)
	if err != nil {
		return
	}
	if letter.Settled = engine.StandingWords(state.Start.Replay); l.Keyring == nil {
		return
	}
	if doubts, err := engine.Doubts(state, l.Keyring); err == nil {
		countDoubts(letter, doubts)
	}
}

func countDoubts(letter *pb.Record, doubts []engine.Write) {
	letter.Summary.InDoubt = uint32(len(doubts))
	letter.Summary.Unsettled = uint32(len(engine.Unsettled(doubts, letter.Settled)))
}
