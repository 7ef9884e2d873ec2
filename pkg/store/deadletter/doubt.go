package deadletter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// ErrNoDoubt means that a dead letter has no write in doubt under a key.
var ErrNoDoubt = errors.New("no such write is in doubt")

// Effect is an operation as an operator sees it.
type Effect struct {
	// Key is its idempotency key, which the other side may be able to look up.
	Key     string
	Slot    *pb.Slot
	Summary string
	// Repeatable is true if a replay may send it again without an operator's word.
	Repeatable bool
}

// EffectOf describes an operation of the replay chain with that root.
func EffectOf(root string, op *pb.Operation) Effect {
	return Effect{journal.KeyOf(root, op), op.Slot, op.Summary, op.Repeatable}
}

// Doubts returns an execution's writes in doubt, with those of the sub-workflows that failed under it.
func Doubts(state *journal.State, keyring *credential.Keyring) ([]Effect, error) {
	var doubts []Effect
	for _, op := range state.Operations() {
		if !op.InDoubt {
			continue
		}
		if op.Child == 0 || op.SealedResult == nil {
			doubts = append(doubts, EffectOf(state.Start.Root, op))
			continue
		}
		var child pb.ChildResult
		if err := keyring.OpenMessage(op.SealedResult, &child); err != nil {
			return nil, err
		}
		inner, err := JournalDoubts(child.Journal, keyring)
		if err != nil {
			return nil, err
		}
		doubts = append(doubts, inner...)
	}
	return doubts, nil
}

// JournalDoubts is Doubts for a journal.
func JournalDoubts(written []byte, keyring *credential.Keyring) ([]Effect, error) {
	state, err := journal.Load(written, nil)
	if err != nil {
		return nil, err
	}
	return Doubts(state, keyring)
}

// Settle records an operator's word on writes in doubt: whether they took
// effect. With no keys it covers all that the letter has. The next replay acts on it.
func (l Letters) Settle(ctx context.Context, id uint64, keys []string, done bool) (*pb.Summary, error) {
	for {
		letter, err := l.Get(ctx, id, true)
		if err != nil {
			return nil, err
		}
		doubts, err := JournalDoubts(letter.Journal, l.Keyring)
		if err != nil {
			return nil, err
		}
		if err := settle(letter.Record, doubts, keys, done); err != nil {
			return nil, err
		}
		if err := l.Store.PutDeadLetter(ctx, letter, letter.Record, false); !streams.IsConflict(err) {
			return letter.Summary, err
		}
	}
}

func settle(letter *pb.Record, doubts []Effect, keys []string, done bool) error {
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

func countDoubts(letter *pb.Record, doubts []Effect) {
	letter.Summary.InDoubt, letter.Summary.Unsettled = uint32(len(doubts)), 0
	for _, doubt := range doubts {
		if _, settled := letter.Settled[doubt.Key]; !settled && !doubt.Repeatable {
			letter.Summary.Unsettled++
		}
	}
}
