package engine

import (
	"maps"
	"slices"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// Write is a write as an operator sees it.
type Write struct {
	// Key is its idempotency key, which the other side may be able to look up.
	Key     string
	Slot    *pb.Slot
	Summary string
	// Repeatable is true if a replay may send it again without an operator's word.
	Repeatable bool
	// Final is true if no replay sends it again, because a later write went ahead on its failure.
	Final bool
	// Within holds the keys of the sub-workflows that it lies in.
	Within []string
}

// WriteOf describes an operation of the replay chain with that root.
func WriteOf(root string, op *pb.Operation) Write {
	return Write{Key: journal.KeyOf(root, op), Slot: op.Slot, Summary: op.Summary, Repeatable: op.Repeatable, Final: op.Final}
}

// Doubts returns an execution's writes in doubt, with those of the sub-workflows that failed under it.
func Doubts(state *journal.State, keyring *credential.Keyring) (doubts []Write, err error) {
	for _, op := range state.Operations() {
		if !op.InDoubt {
			continue
		}
		under, err := doubtsOf(op, state.Start.Root, keyring)
		if err != nil {
			return nil, err
		}
		doubts = append(doubts, under...)
	}
	return doubts, nil
}

// JournalDoubts is Doubts for a journal.
func JournalDoubts(encoded []byte, keyring *credential.Keyring) ([]Write, error) {
	state, err := journal.Load(encoded, nil)
	if err != nil {
		return nil, err
	}
	return Doubts(state, keyring)
}

// StandingWords returns those of an operator's words that outlast the replay which was given them. A write that was
// settled as done is never sent again, so if it is still in doubt, the word has yet to reach its sub-workflow.
// Any other may have been sent again since, and needs a new word.
func StandingWords(replay *pb.Replay) map[string]bool {
	words := maps.Clone(replay.GetSettled())
	maps.DeleteFunc(words, func(_ string, done bool) bool { return !done })
	return words
}

func doubtsOf(op *pb.Operation, root string, keyring *credential.Keyring) ([]Write, error) {
	if op.Child == 0 || op.SealedResult == nil {
		return []Write{WriteOf(root, op)}, nil
	}
	var child pb.ChildResult
	if err := keyring.OpenMessage(op.SealedResult, &child); err != nil {
		return nil, err
	}
	doubts, err := JournalDoubts(child.Journal, keyring)
	for i := range doubts {
		doubt := &doubts[i]
		doubt.Within = append(doubt.Within, journal.KeyOf(root, op))
		if op.Final {
			doubt.Final, doubt.Repeatable = true, false
		}
	}
	return doubts, err
}

// Unsettled returns those of the doubts that still need an operator's word.
func Unsettled(doubts []Write, settled map[string]bool) []Write {
	return slices.DeleteFunc(slices.Clone(doubts), func(doubt Write) bool {
		_, hasWord := settled[doubt.Key]
		return hasWord || doubt.Repeatable
	})
}
