// Package deadletter keeps dead letters: one for each replay chain that leaves an operator something to do.
package deadletter

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// ErrNoLetter means that a replay chain has no open dead letter.
var ErrNoLetter = errors.New("there is no such dead letter")

// LetterStore holds one dead letter for each replay chain. *streams.Streams implements it.
type LetterStore interface {
	DeadLetter(ctx context.Context, origin uint64, withJournal bool) (streams.Stored, error)
	PutDeadLetter(ctx context.Context, before streams.Stored, record *pb.Record, closed bool) error
}

// Letters keeps dead letters. A letter's id is that of the first execution of
// its replay chain, and it holds the whole journal of the latest.
type Letters struct {
	Store LetterStore
	// Keyring opens the journals of failed sub-workflows. Without it, a letter counts each one's doubts as one.
	Keyring *credential.Keyring
}

// Apply takes in an event from FAILURES. Events may repeat and come in any
// order: only one from later in the chain changes a letter.
func (l Letters) Apply(ctx context.Context, event []byte) error {
	record := &pb.Record{}
	if err := proto.Unmarshal(event, record); err != nil {
		return err
	}
	return l.Record(ctx, record)
}

// Record is Apply for an ended execution with its journal.
func (l Letters) Record(ctx context.Context, record *pb.Record) error {
	ended := record.Summary
	if ended.Mode == journal.ModeManual {
		return nil
	}
	record = &pb.Record{Summary: proto.CloneOf(ended), Journal: record.Journal}
	if ended.InDoubt > 0 && l.Keyring != nil {
		if doubts, err := JournalDoubts(record.Journal, l.Keyring); err == nil { // a letter with rough counts is better than none
			countDoubts(record, doubts)
		}
	}
	if ended.Replay == 0 {
		if err := l.Store.PutDeadLetter(ctx, streams.Stored{}, record, false); !streams.IsConflict(err) {
			return err
		}
		return nil
	}
	for {
		before, err := l.Store.DeadLetter(ctx, ended.Origin, false)
		if err != nil && !errors.Is(err, streams.ErrNotFound) {
			return err
		}
		if err == nil && before.Summary.Replay >= ended.Replay {
			return nil
		}
		// A replay that was merely stopped leaves the letter open, with the progress that it made.
		stillOpen := ended.Status == pb.Status_STATUS_CANCELED && err == nil && !before.Closed
		if err := l.Store.PutDeadLetter(ctx, before, record, !engine.NeedsDeadLetter(ended) && !stillOpen); !streams.IsConflict(err) {
			return err
		}
	}
}

// Get returns an open dead letter, or fails with ErrNoLetter.
func (l Letters) Get(ctx context.Context, id uint64, withJournal bool) (streams.Stored, error) {
	letter, err := l.Store.DeadLetter(ctx, id, withJournal)
	if errors.Is(err, streams.ErrNotFound) || err == nil && letter.Closed {
		err = fmt.Errorf("%w: %d", ErrNoLetter, id)
	}
	return letter, err
}

// Discard closes a dead letter without replaying it.
func (l Letters) Discard(ctx context.Context, id uint64) error {
	for {
		letter, err := l.Get(ctx, id, false)
		if err != nil {
			return err
		}
		if err := l.Store.PutDeadLetter(ctx, letter, letter.Record, true); !streams.IsConflict(err) {
			return err
		}
	}
}
