package worker

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// claim takes the lease first, and acts on what the ledger holds. Any task of
// an execution can carry it on, whichever one the last owner had.
func (j *job) claim(ctx context.Context) error {
	l := j.newLease(ctx, j.task.Id)
	defer l.renewer.stop()
	entry, err := j.acquire(ctx, l)
	if errors.Is(err, ledger.ErrEnded) {
		j.refuseCall(nil)
		return nil
	}
	if err != nil {
		return err
	}
	err = j.resume(ctx, l, entry)
	if err != nil && !errors.Is(err, runner.ErrLeaseLost) && ctx.Err() == nil {
		// The task is left for another worker, with no takeover counted.
		return errors.Join(err, l.release())
	}
	return err
}

// acquire also marks the entry as Lost if the ledger has nothing of an execution that had parked.
func (j *job) acquire(ctx context.Context, l *lease) (entry ledger.Entry, err error) {
	waitsForRoom := j.waitsForRoom()
	claim := ledger.Claim{ID: l.id, Token: l.token, Lease: leaseTime, Create: j.task.Journal != nil && !waitsForRoom}
	// A suspect gets its lease only once it is alone, so no neighbour's crash is counted against it.
	if !j.alone {
		claim.SuspectFrom = aloneFrom
	}
	if j.delivery.Count() == 1 {
		claim.Untouched = j.delivery.Sequence()
	}
	entry, err = j.acquireCached(ctx, l, claim)
	if waitsForRoom && errors.Is(err, ledger.ErrNotFound) {
		return entry, ledger.ErrFull
	}
	if j.task.Journal == nil && (errors.Is(err, ledger.ErrNotFound) || err == nil && entry.Parts == 0) {
		first, parkedErr := j.Outlet.Parked(ctx, l.id)
		switch {
		case parkedErr == nil:
			j.task.Journal, claim.Create = first.Journal, true
			entry, err = j.acquireInPages(ctx, l, claim)
			entry.Lost = entry.Lost || entry.Parts == 0
		case !errors.Is(parkedErr, streams.ErrNotFound):
			err = parkedErr
		default:
			entry, err = j.acquireWaiting(ctx, l, claim, entry, err)
		}
	}
	if err != nil {
		return entry, err
	}
	l.extend(entry.Journal)
	l.parts = entry.Parts
	l.stopFor(entry.Stop)
	return entry, nil
}

// request waits out a ledger that is down. A task that was given back instead
// would no longer be Untouched, and be lost with whatever the ledger has lost.
func (j *job) request(ctx context.Context, claim ledger.Claim) (entry ledger.Entry, err error) {
	err = streams.Persist(ctx, "claiming an execution", func() error {
		entry, err = j.Ledger.Acquire(ctx, claim)
		if ledger.IsRefusal(err) {
			return backoff.Permanent(err)
		}
		return err
	})
	return entry, err
}

// acquireCached reads only what this worker lacks of the journal, if it has kept the runner.
// The last part that it has is read again, to prove that the ledger holds the same journal.
func (j *job) acquireCached(ctx context.Context, l *lease, claim ledger.Claim) (ledger.Entry, error) {
	if cached := j.parked.take(l.id); cached != nil {
		resumed := claim
		resumed.Known = cached.parts - 1
		entry, err := j.acquireInPages(ctx, l, resumed)
		if err != nil {
			return entry, err
		}
		if added, same := bytes.CutPrefix(entry.Journal, cached.lastPart); same {
			l.runner, l.journal, entry.Journal = cached.runner, cached.journal, added
			l.journalBytes.Store(cached.journalBytes)
			return entry, nil
		}
	}
	return j.acquireInPages(ctx, l, claim)
}

func (j *job) resume(ctx context.Context, l *lease, entry ledger.Entry) error {
	if entry.Parts == 0 || entry.Lost {
		if ended, err := j.isArchived(ctx); err != nil {
			return err
		} else if ended {
			l.runner = nil
			j.refuseCall(nil)
			return j.forget(ctx, l, entry.Lost)
		}
	}
	if entry.Parts == 0 {
		if j.task.Journal == nil || j.task.Ticket != nil && entry.Stop == "" {
			return l.release() // its first task is still to come, and will find any request to stop
		}
		l.begin(j.task.Journal)
		entry.Lost = entry.Lost || j.task.Epoch != j.Ledger.Epoch(l.id)
	}

	var err error
	if l.runner == nil {
		l.runner, err = j.load(ctx, l.journal.Join())
	} else {
		err = l.runner.State.Load(entry.Journal)
	}
	if err != nil {
		return err
	}
	if l.head, err = pb.DecodeHead(entry.Head); err != nil {
		return err
	}
	l.listed = l.head != nil

	state := l.runner.State
	if entry.Parts == 0 && j.task.Ticket != nil && !engine.EndsOutOfTurn(state.Start, entry.Stop) {
		return l.release()
	}
	if state.End != nil {
		j.refuseCall(state.Caller)
		return j.followUp(ctx, l)
	}
	l.reviewStop()
	visit := engine.Visit{
		Task: j.task, Park: state.Park, Stopped: l.stop.Load() != nil, Unrunnable: l.runner.Problem != nil, Redelivered: j.delivery.Count() > 1,
	}
	if state.Park != nil && !entry.Lost && !visit.Wakes() {
		if err := l.release(); err != nil || !visit.Republishes() {
			return err
		}
		return j.followUp(ctx, l)
	}
	return j.run(ctx, l, j.obstacle(l, entry))
}

// obstacle returns why an execution must end instead of going on, or nil.
func (j *job) obstacle(l *lease, entry ledger.Entry) *fault.Error {
	switch limit := j.Environment.Limits.Takeovers; {
	case entry.Lost:
		return fault.Fatal(fault.StateLost, "the ledger lost this execution's progress, so any of its operations may or may not have run")
	case entry.Takeovers >= limit:
		return fault.Fatal(fault.WorkerLost, "the execution lost its worker %d times without making progress (BELAY_MAX_TAKEOVERS)", limit)
	case entry.Parts == 0 && j.task.Dismissal != nil:
		return fault.Fatal(fault.Code(j.task.Dismissal.Code), "%s", j.task.Dismissal.Message)
	case entry.Parts == 0 && isAwaited(l.runner.State) && j.room() == ledger.Jammed:
		return jamFailure()
	}
	return nil
}

// forget leaves a tombstone.
func (j *job) forget(ctx context.Context, l *lease, parked bool) error {
	if parked {
		if err := streams.Persist(ctx, "dropping a parked task", func() error { return j.Outlet.DropParked(ctx, l.id) }); err != nil {
			return err
		}
	}
	write := ledger.Write{Forget: tombstoneLasts}
	if l.runner != nil {
		start := l.runner.State.Start
		write.Forget = max(tombstoneLasts, time.Duration(start.Remember))
		// A caller that has waited long, or whose answer is large, reads it from here.
		if answer := l.head.Answer; start.Remember > 0 || answer != nil && (len(answer.SealedResponse) > smallAnswer || isSlow(l.head.Summary)) {
			l.head.Summary = l.head.Summary.Blank() // only its answers are read
			write.Head = pb.Encode(l.head)
		}
	}
	return l.commit(write)
}

const smallAnswer = 64 << 10

func isSlow(summary *pb.Summary) bool { return time.Since(time.Unix(0, summary.Started)) > time.Second }
