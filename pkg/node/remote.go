package node

import (
	"context"
	"errors"
	"time"
)

// Remote is an operation's part in a call to a side that keeps a record of each call. The
// outcome can then be collected later, so the call outlives its connection and its worker.
//
// The worker calls these methods on the first of a call's parts. They give an outcome for each
// part, or else an error for them all, which means what it does from an Operation's Send.
type Remote interface {
	// Reserve comes before the intent is journaled, so a call that waits here leaves no doubt. It may fail with a *Postponed.
	Reserve(ctx context.Context) (giveBack func(), err error)
	// Send makes the call. It may also fail with a *Pending, or with ErrTooMany.
	Send(ctx context.Context, waybill *Waybill, parts []Remote) ([]Outcome, error)
	// Collect looks for the outcomes of a call that may have been made. It may also fail with a *Pending, or with ErrNoRecord.
	// A part is nil if its item no longer asks for it.
	Collect(ctx context.Context, waybill *Waybill, parts []Remote) ([]Outcome, error)
	// Forget says that the outcomes are in the journal, so the other side need not keep its record. It must not block.
	Forget(waybill *Waybill)
}

// Waybill leads to the other side's record of a call. It is journaled before the call leaves, and again when it has changed.
type Waybill struct {
	// Call is unique to the call.
	Call string
	Sent time.Time
	// Record is the other side's own name for the call, once a Remote has learnt it.
	Record string
}

// Outcome is how one part of a call ended.
type Outcome struct {
	Result []byte
	Err    error
}

// Pending says that a call is still under way, and when to look again.
type Pending struct{ Until time.Time }

func (*Pending) Error() string { return "the call is still under way" }

var (
	// ErrNoRecord says that the other side knows nothing of a call. That is no proof that it never arrived.
	ErrNoRecord = errors.New("there is no record of the call")
	// ErrTooMany says that a call of several parts was too large, or has a part that must go alone. Nothing has run, and smaller ones may get through.
	ErrTooMany = errors.New("the call is too large")
)
