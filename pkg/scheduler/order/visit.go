package order

import (
	"context"
	"errors"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// standing is how an entry stands at one moment.
type standing struct {
	id, origin, heldUntil uint64
	replay                uint32
	inLine, hasTurn       bool
	lent, awaited, sent   bool
	bound                 *policy.Executions
	dismissal             *pb.Error
}

func (u *Usher) standingOf(all *lines, e *entry, w *watch) (s standing) {
	u.read(func(present *lines) {
		s = standing{
			id: e.id, origin: e.origin, heldUntil: e.heldUntil, replay: e.replay, inLine: e.seats != nil,
			hasTurn: present == all && e.hasTurn(), lent: all.isLent(e), sent: w.sent, dismissal: w.dismissal,
		}
		if _, s.awaited = all.awaited[e]; s.inLine {
			s.bound = all.rules.Executions(e.seats[0].line.workflowID, e.seats[0].line.workflowName).Executions
		}
	})
	return s
}

// visit takes an entry one step further. Each step is safe to do twice, and in two schedulers.
func (u *Usher) visit(ctx context.Context, all *lines, e *entry, w *watch) error {
	s := u.standingOf(all, e, w)
	if s.replay > 0 && s.heldUntil == 0 && !s.sent {
		// The hold that seems to lend it a place may have been lifted and dropped before this copy saw either.
		if err := u.CatchUp(ctx); err != nil {
			return err
		}
		s = u.standingOf(all, e, w)
	}
	switch {
	case s.heldUntil != 0 && !s.inLine:
		return u.Store.DropHold(ctx, s.id)
	case s.heldUntil == stillHeld:
		return u.liftIfClosed(ctx, s)
	case s.heldUntil != 0 && !s.lent:
		return u.Store.Leave(ctx, s.id)
	case s.heldUntil != 0, !s.hasTurn && s.dismissal == nil:
		return nil
	}
	if ended, err := u.seeOutIfEnded(ctx, s); ended || s.sent || err != nil {
		return err
	}
	err := u.letIn(ctx, s)
	u.change(func() { w.sent = err == nil })
	return err
}

func (u *Usher) liftIfClosed(ctx context.Context, s standing) error {
	if s.bound != nil && s.bound.Hold {
		letter, err := u.Store.DeadLetter(ctx, s.origin, false)
		if errors.Is(err, streams.ErrNotFound) { // it is still to be written
			return nil
		}
		if err != nil || !letter.Closed || letter.Summary.Replay < s.replay {
			return err
		}
	}
	return u.Store.LiftHold(ctx, s.id)
}

// seeOutIfEnded does what a worker does at an end. It is for an execution that joined again after
// its end, that ran by a copy of its task which had no ticket, or that ended while a backup was taken.
func (u *Usher) seeOutIfEnded(ctx context.Context, s standing) (ended bool, err error) {
	stored, err := u.Store.Archived(ctx, s.id, false)
	switch {
	case errors.Is(err, streams.ErrNotFound):
		return false, nil
	case err != nil:
		return false, err
	case engine.LetterHolds(s.bound, s.awaited, stored.Summary):
		return true, u.Store.PutHold(ctx, s.id)
	}
	return true, u.Store.Leave(ctx, s.id)
}

// letIn enqueues the execution's first task, unless an earlier usher's copy has begun.
func (u *Usher) letIn(ctx context.Context, s standing) error {
	begun, err := u.Ledger.Peek(ctx, s.id, false)
	if err != nil && !errors.Is(err, ledger.ErrNotFound) || begun.Parts > 0 {
		return err
	}
	ctx, account := capacity.Open(ctx, streams.LinesStream)
	defer account.Close()
	first, err := u.Store.InLine(ctx, s.id)
	if errors.Is(err, streams.ErrNotFound) { // it has been stopped meanwhile
		return nil
	}
	if err != nil {
		return err
	}
	first.Ticket, first.Dismissal = nil, s.dismissal
	return u.Enqueue(ctx, first)
}
