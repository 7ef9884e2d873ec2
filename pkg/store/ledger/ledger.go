// Package ledger is the contract of the store that holds open executions: for
// each a lease, an append-only journal and a small head.
//
// A ledger makes no decisions and does not read what it stores. Every method
// gives the same result when it is repeated after a lost reply, and returns
// only once its write is durable.
package ledger

import (
	"context"
	"errors"
	"slices"
	"time"
)

// Why a lease or a write is refused. Any other error is the store's, and the call may be repeated.
var (
	ErrNotFound = errors.New("the ledger has no such execution")
	ErrHeld     = errors.New("another worker holds the lease")
	ErrEnded    = errors.New("the execution has ended")
	ErrSuspect  = errors.New("the execution has lost too many workers for this claim")
	ErrFenced   = errors.New("the lease belongs to another worker")
	ErrFull     = errors.New("the ledger has no room for another execution")
)

// IsRefusal reports whether an error is one of those above.
func IsRefusal(err error) bool {
	return err != nil && slices.ContainsFunc([]error{ErrNotFound, ErrHeld, ErrEnded, ErrSuspect, ErrFenced, ErrFull},
		func(refusal error) bool { return errors.Is(err, refusal) })
}

// Ledger is implemented by Redis and by a local file.
type Ledger interface {
	// Acquire takes the lease, or fails with ErrNotFound, ErrHeld, ErrEnded or ErrSuspect.
	Acquire(context.Context, Claim) (Entry, error)
	// Commit writes under the lease, or fails with ErrFenced or ErrFull. It returns the entry's Stop.
	Commit(context.Context, Write) (stop string, err error)
	// Peek reads an entry without its lease, or fails with ErrNotFound.
	Peek(ctx context.Context, id uint64, withJournal bool) (Entry, error)
	// RequestStop sets an entry's Stop, also ahead of the execution's start. The first reason stands,
	// unless it begins with journal.UndoFirst and a later one does not: an undo can be stopped too.
	RequestStop(ctx context.Context, id uint64, reason string) error
	// Listings returns the listing of each execution that has one and is not forgotten.
	Listings(context.Context) (map[uint64]string, error)

	// Reserve stores a value under a key for a time, unless one is there. It returns the value that stands.
	Reserve(ctx context.Context, key string, value []byte, keep time.Duration) ([]byte, error)
	// Release removes what Reserve stored, if the value is still that one.
	Release(ctx context.Context, key string, value []byte) error
	// Tally adds a member to a key, once, and counts the members added in the window that ends with it.
	Tally(ctx context.Context, key string, member uint64, window time.Duration) (int, error)

	Shared

	// Epoch is a random text that changes when the part of the store that holds
	// this execution is lost, unless each execution that suffered is then marked as Lost.
	Epoch(id uint64) string
	// Check fails unless the store takes writes. It also brings Epoch up to date.
	Check(context.Context) error
	Close() error
}

// Claim asks for a lease.
type Claim struct {
	ID uint64
	// Token is the fencing token: a random number, new for each claim.
	Token uint64
	Lease time.Duration
	// Create makes an empty entry if there is none.
	Create bool
	// Known is how many parts of the journal the caller has, and need not be sent.
	Known int
	// MostBytes, if set, leaves out the parts that would make the journal longer. The claim can be repeated for those.
	MostBytes int
	// SuspectFrom, if set, refuses the claim if it would leave the entry with at least that many takeovers.
	SuspectFrom int
	// Untouched names the message that brought the task, if no worker has acted on it yet. Should the
	// store have lost writes while that was the execution's only task under way, none of them were its own.
	Untouched uint64
}

// Entry is an execution as the ledger holds it.
type Entry struct {
	// Journal is the parts after the known ones, joined. Parts counts all of them.
	Journal []byte
	Parts   int
	// NextBytes is the length of the first part that was left out, if any. PartsRead then counts those before it.
	NextBytes, PartsRead int
	Head                 []byte
	// Takeovers counts the leases that ran out since the journal last grew.
	Takeovers int
	// Stop is why the execution has been asked to stop, if it has.
	Stop string
	// Forgotten marks a tombstone, which has at most a head.
	Forgotten bool
	// Lost is true if the store may have lost writes of this execution, which must not go on from what is left.
	Lost bool
}

// Write is one fenced write.
type Write struct {
	ID, Token uint64
	// Part, unless empty, is appended after the first Known parts.
	Part  []byte
	Known int
	// Unfinished hides the part until one is written without it. If another claim comes first, the part is dropped.
	Unfinished bool
	// Head and Listing replace the stored ones unless they are empty.
	Head    []byte
	Listing string
	// Lease is how long the lease lasts from now; 0 releases it.
	Lease time.Duration
	// Forget, if set, replaces the entry with a tombstone that keeps only Head, for that long.
	Forget time.Duration
	// Creation, if set, lets the write take the lease on an execution that has no entry.
	Creation *Creation
	// CanWait lets a full store refuse the write, with ErrFull. Any other write is taken, as only an end makes room.
	CanWait bool
}

// Creation is the proof that an execution with no entry has not run: the store
// has lost nothing since Epoch, and no tombstone of it can expire before NotAfter.
type Creation struct {
	Epoch    string
	NotAfter time.Time
}

// YoungFor is how long the lack of a tombstone proves that a task has not run: a Creation's NotAfter is
// this long after the last moment at which the execution is known not to have ended.
const YoungFor = time.Minute

// Room is how close a store is to its limit on memory. Each level keeps the restrictions of those before it.
type Room int32

// The levels.
const (
	Ample Room = iota
	// Tight: no more work is admitted.
	Tight
	// Full: queued executions wait, unless another awaits them.
	Full
	// Overflowing: those wait too.
	Overflowing
	// Jammed: waiting has not helped, so those fail, as do large executions that go on.
	Jammed
)

// EarlyStopLasts is how long a request to stop waits for an execution that is still queued.
const EarlyStopLasts = 30 * 24 * time.Hour
