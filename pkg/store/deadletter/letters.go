// Package deadletter keeps dead letters: one for each replay chain that leaves an operator something to do.
package deadletter

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// Why a dead letter cannot be read or changed.
var (
	ErrNoLetter  = errors.New("there is no such dead letter")
	ErrReplaying = errors.New("the dead letter is being replayed")
)

// LetterStore holds one dead letter for each replay chain. *streams.Streams implements it.
type LetterStore interface {
	DeadLetter(ctx context.Context, origin uint64, withJournal bool) (streams.Stored, error)
	PutDeadLetter(ctx context.Context, before streams.Stored, record *pb.Record, closed bool) error
}

// Letters keeps dead letters. A letter's id is that of the first execution of
// its replay chain, and it holds the whole journal of the latest. Every change
// is conditional on the letter that was read, so operators' actions cannot cross.
type Letters struct {
	Store LetterStore
	// Keyring opens the journals of failed sub-workflows. Without it, a letter counts each one's doubts as one.
	Keyring *credential.Keyring
}

// Apply takes in a report from FAILURES. Reports may repeat and come in any
// order: only one from later in the chain changes a letter.
func (l Letters) Apply(ctx context.Context, report []byte) error {
	record := &pb.Record{}
	if err := pb.DecodeSharing(report, record); err != nil {
		return err
	}
	return l.Record(ctx, record)
}

// Record is Apply for an ended execution with its journal.
func (l Letters) Record(ctx context.Context, ended *pb.Record) (err error) {
	record := &pb.Record{Summary: proto.CloneOf(ended.Summary), Journal: ended.Journal}
	if record.Summary.InDoubt > 0 {
		if err := capacity.Reserve(ctx, journal.LoadedSize(record.Journal)); err != nil {
			return err
		}
		l.noteDoubts(record)
	}
	isFirst := record.Summary.Replay == 0 // it needs no read, as any letter that is there stays
	for {
		var before streams.Stored
		if !isFirst {
			if before, err = l.Read(ctx, record.Summary.Origin, false); err != nil {
				return err
			}
		}
		var changes bool
		if record.Summary.LetterState, changes = engine.LetterAfter(before.GetSummary(), record.Summary); !changes {
			return nil
		}
		if err := l.put(ctx, before, record); !streams.IsConflict(err) {
			return err
		}
		if isFirst {
			return nil
		}
	}
}

func (l Letters) put(ctx context.Context, before streams.Stored, record *pb.Record) error {
	return l.Store.PutDeadLetter(ctx, before, record, engine.IsClosed(record.Summary.LetterState))
}

// Read returns a chain's letter in whatever state it is. Its Record is nil if there is none.
func (l Letters) Read(ctx context.Context, id uint64, withJournal bool) (streams.Stored, error) {
	letter, err := l.Store.DeadLetter(ctx, id, withJournal)
	if errors.Is(err, streams.ErrNotFound) {
		return streams.Stored{}, nil
	}
	if err == nil && letter.Closed && !engine.IsClosed(letter.Summary.LetterState) { // format 1 did not say how
		letter.Summary.LetterState = pb.LetterState_LETTER_STATE_RESOLVED
		if engine.NeedsDeadLetter(letter.Summary) {
			letter.Summary.LetterState = pb.LetterState_LETTER_STATE_DISCARDED
		}
	}
	return letter, err
}

// Get returns a dead letter that is not closed, or fails with ErrNoLetter.
func (l Letters) Get(ctx context.Context, id uint64, withJournal bool) (streams.Stored, error) {
	letter, err := l.Read(ctx, id, withJournal)
	return letter, cmp.Or(err, CheckOpen(id, letter))
}

// CheckOpen fails with ErrNoLetter unless a letter that Read gave is there and not closed.
func CheckOpen(id uint64, letter streams.Stored) error {
	switch {
	case letter.Record == nil:
		return fmt.Errorf("%w: %d", ErrNoLetter, id)
	case letter.Closed:
		return fmt.Errorf("%w: %d has been %s", ErrNoLetter, id, letter.Summary.LetterState.Name())
	}
	return nil
}

// Idle is Get for an action that could not take effect beside a replay.
func (l Letters) Idle(ctx context.Context, id uint64, withJournal bool) (streams.Stored, error) {
	letter, err := l.Get(ctx, id, withJournal)
	if err == nil && letter.Summary.LetterState == pb.LetterState_LETTER_STATE_REPLAYING {
		err = fmt.Errorf("%w by execution %d; wait for its end, or stop it", ErrReplaying, journal.ReplayID(id, letter.Summary.Replay+1))
	}
	return letter, err
}

// BeginReplay notes a replay in the letter that it was made from, which holds its journal.
// It fails with a conflict if the letter has changed since it was read.
func (l Letters) BeginReplay(ctx context.Context, letter streams.Stored, replay *pb.OpenReplay) error {
	summary := proto.CloneOf(letter.Summary)
	summary.LetterState = pb.LetterState_LETTER_STATE_REPLAYING
	return l.put(ctx, letter, &pb.Record{Summary: summary, Journal: letter.Journal, Settled: letter.Settled, SealedEvent: letter.SealedEvent, OpenReplay: replay})
}

// Discard closes a dead letter without replaying it, and returns it as it then is.
func (l Letters) Discard(ctx context.Context, id uint64) (*pb.Summary, error) {
	for {
		letter, err := l.Idle(ctx, id, false)
		if err != nil {
			return nil, err
		}
		letter.Summary.LetterState = pb.LetterState_LETTER_STATE_DISCARDED
		if err := l.put(ctx, letter, letter.Record); !streams.IsConflict(err) {
			return letter.Summary, err
		}
	}
}
