package worker

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

const (
	// leaseTime is a little under AckWait, so that a dead worker's lease has run out when its task comes again.
	leaseTime = streams.AckWait - time.Second
	// freshFor is how long after a write began an operation may still start.
	freshFor = leaseTime - 2*time.Second
)

// lease is one worker's hold on one execution. It implements runner.Lease.
type lease struct {
	worker    *Worker
	id, token uint64
	runner    *runner.Runner
	// ctx lasts as long as the worker; interrupt ends the execution's own context.
	ctx       context.Context
	interrupt context.CancelCauseFunc

	// The runner makes one write at a time, which guards these.
	//
	// journal is the whole journal. The ledger has all but its last unsaved bytes, in parts.
	journal        pb.Pieces
	unsaved, parts int
	// lastPart is the latest part that this lease wrote.
	lastPart []byte
	// creation is set until the first write, for a task that ran without asking the ledger.
	creation *ledger.Creation
	listed   bool
	sent     *pb.Answer
	head     *pb.Head

	taken time.Time
	// renewed is when the latest successful write began, as time since taken, or negative before any.
	renewed  atomic.Int64
	renewing atomic.Bool
	stop     atomic.Pointer[string]
	// undoing is true if the execution already does what a stop with undo asks for.
	undoing atomic.Bool
	renewer renewer
	// journalBytes is the length of journal.
	journalBytes atomic.Int64
}

func (w *Worker) newLease(ctx context.Context, id uint64) *lease {
	return &lease{worker: w, ctx: ctx, id: id, token: rand.Uint64() | 1, taken: time.Now()}
}

// unrenewed is how long ago the lease was last known to hold. It goes by the
// monotonic clock, which runs on while a process is frozen.
func (l *lease) unrenewed(now time.Time) time.Duration {
	return now.Sub(l.taken) - time.Duration(l.renewed.Load())
}

func (l *lease) needsRenewal(now time.Time) bool {
	if l.renewed.Load() < 0 {
		return now.Sub(l.taken) >= visibleAfter
	}
	return l.unrenewed(now) >= renewAfter
}

func (l *lease) Fresh() bool { return l.renewed.Load() >= 0 && l.unrenewed(time.Now()) < freshFor }

// Hold takes an estimate of which half stands for the journal. That is longer if it keeps results which the execution has dropped.
func (l *lease) Hold(ctx context.Context, bytes int) {
	capacity.AccountOf(ctx).Hold(ctx, max(bytes, bytes/2+int(l.journalBytes.Load())))
}

// begin takes the journal of a first task, which the ledger lacks.
func (l *lease) begin(first []byte) {
	l.extend(first)
	l.unsaved = len(first)
}

func (l *lease) extend(part ...[]byte) {
	l.journal = l.journal.Append(part...)
	l.journalBytes.Add(int64(pb.Pieces(part).Len()))
}

func (l *lease) Write(part pb.Pieces, head *pb.Head, release bool) error {
	l.extend(part...)
	l.unsaved += part.Len()
	write := ledger.Write{Known: l.parts, Lease: leaseTime, Creation: l.creation}
	if release {
		write.Lease = 0
	}
	if head != nil {
		l.listed = l.listed && maps.Equal(l.head.GetSummary().GetLabels(), head.Summary.Labels)
		l.head, write.Head = head, pb.Encode(head)
		if !l.listed && !head.Summary.Status.Ended() {
			write.Listing, l.listed = pb.Listing(head.Summary), true
		}
	}
	ends := l.head.GetSummary().GetStatus().Ended()
	write.CanWait = !ends && l.startCanWait()
	l.worker.committing.Add(1)
	err := l.commitInPieces(write, l.journal.Last(l.unsaved))
	l.worker.committing.Add(-1)
	if err != nil {
		l.interrupt(err)
		return err
	}
	l.unsaved, l.creation = 0, nil
	if !ends {
		l.sendAnswer()
		l.endIfJammed()
	}
	return nil
}

func (l *lease) sendAnswer() {
	if answer := l.head.GetAnswer(); answer != l.sent {
		l.sent = answer
		l.worker.Outlet.SendAnswer(l.head.Inbox, answer)
	}
}

// commit waits out a ledger that is down: the result of an operation is worth keeping for as long as it takes.
func (l *lease) commit(write ledger.Write) error {
	write.ID, write.Token = l.id, l.token
	l.renewer.stop()
	return streams.Persist(l.ctx, "writing to the ledger", func() error {
		done, err := l.worker.inTransit(l.ctx, len(write.Part))
		if err != nil {
			return err
		}
		defer done()
		began := time.Since(l.taken)
		stop, err := l.worker.Ledger.Commit(l.ctx, write)
		if errors.Is(err, ledger.ErrFenced) {
			return backoff.Permanent(runner.ErrLeaseLost)
		}
		if ledger.IsRefusal(err) {
			return backoff.Permanent(err)
		}
		if err == nil {
			l.renewed.Store(int64(began))
			l.stopFor(stop)
		}
		return err
	})
}

// release gives the lease back with nothing written.
func (l *lease) release() error { return l.commit(ledger.Write{Known: l.parts}) }

// reviewStop takes the request to stop again, now that the journal has been read and there may be something to interrupt.
func (l *lease) reviewStop() {
	l.undoing.Store(engine.IsUndoing(l.runner.State))
	if reason := l.stop.Swap(nil); reason != nil {
		l.stopFor(*reason)
	}
}

func (l *lease) stopFor(reason string) {
	if reason == "" || l.undoing.Load() && strings.HasPrefix(reason, journal.UndoFirst) || !l.stop.CompareAndSwap(nil, new(reason)) {
		return
	}
	if l.interrupt != nil {
		l.interrupt(engine.Stopped(reason))
	}
}
