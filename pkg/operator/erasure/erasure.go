// Package erasure removes executions for good, and takes their bytes out of the stores' files.
//
// An erasure is noted before its first step, and every step is safe to do twice, so any scheduler can finish it.
// What keeps work from being done twice stays: a marker of each execution, and its keys without their answers.
package erasure

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/operator"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/deadletter"
	"github.com/belay-engine/belay/pkg/store/history"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/recovery"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// ErrStillOpen means that nothing was erased, because some executions did not end when they were stopped.
var ErrStillOpen = errors.New("nothing was erased")

// Stores are where executions lie.
type Stores struct {
	*operator.Operator
	History *history.History
	Streams *streams.Streams
	Keyring *credential.Keyring
	Files   ledger.Eraser
	// Redis is nil with embedded stores.
	Redis *recovery.Ledger
}

// Eraser erases executions. Its Run must be called.
type Eraser struct {
	Stores
	sweeper sweeper
}

// New returns an eraser with nothing under way.
func New(stores Stores) *Eraser {
	return &Eraser{stores, sweeper{Stores: stores, name: rand.Text(), sweep: stores.Streams.Sweep()}}
}

// Run finishes the erasures that no request waits for, until ctx ends.
func (e *Eraser) Run(ctx context.Context) { e.sweeper.run(ctx) }

// Report is what an erasure came to, or for a dry run would.
type Report struct {
	Executions, DeadLetters int
	// Stopped counts the executions that were open, and InDoubt the writes in doubt that the letters held.
	Stopped, InDoubt int
	// NotUndone counts the writes whose undos the letters held as failed.
	NotUndone int
	// Pending are the streams whose files may still hold the data, and that the schedulers will clean.
	Pending []string
	// Remains has a sentence for each copy that Belay does not or cannot remove.
	Remains []string
}

// sweepPatience is how long a caller is held for the work in the queues to pass.
const sweepPatience = 5 * time.Second

// Erase removes the executions that have a label, with their replays, sub-workflows, error workflows and dead letters.
// It stops those that are open. If it finds none, it reports on the erasures that are not yet finished.
func (e *Eraser) Erase(ctx context.Context, label journal.Label, dryRun bool) (Report, error) {
	f, err := e.gather(ctx, label, nil)
	if err != nil || dryRun {
		return f.report(), err
	}
	stopped := f.open()
	if f, err = e.end(ctx, label, f); err != nil {
		return Report{}, err
	}
	report := f.report()
	report.Stopped = len(stopped)
	report.InDoubt += f.unreportedDoubts(stopped)
	if erasure := f.erasure(); erasure.Executions != nil {
		if err := e.Streams.NoteErasure(ctx, erasure); err != nil {
			return Report{}, err
		}
	}
	for began := time.Now(); ; {
		progress, err := e.sweeper.advance(ctx)
		if err != nil {
			return Report{}, fmt.Errorf("the erasure is not finished, and the schedulers go on with it: %w", err)
		}
		if len(progress.pending) == 0 || time.Since(began) > sweepPatience || !streams.Pause(ctx, 50*time.Millisecond) {
			report.Pending, report.Remains = progress.pending, append(report.Remains, progress.remains...)
			return report, nil
		}
	}
}

// end stops a family until none of it is open or can start. Each end may have added to it.
func (e *Eraser) end(ctx context.Context, label journal.Label, f *family) (*family, error) {
	for {
		open := f.open()
		var whole bool
		var err error
		if len(open) == 0 {
			whole, err = e.seal(ctx, f)
		} else {
			err = e.stop(ctx, open)
		}
		if whole || err != nil {
			return f, err
		}
		if f, err = e.gather(ctx, label, f); err != nil {
			return nil, err
		}
		if len(open) > 0 && !f.hasEndedAny(open) {
			return nil, fmt.Errorf("%w: the open executions were told to stop, and %s has not ended; try again once a worker has ended them",
				ErrStillOpen, listIDs(open))
		}
	}
}

// stop leaves no dead letters. A queued execution is stopped by itself, which takes it past the backlog.
func (e *Eraser) stop(ctx context.Context, open []*pb.Summary) error {
	if err := e.StopAll(ctx, open, engine.Stop{}); err != nil {
		return err
	}
	err := operator.ForAll(ctx, open, func(ctx context.Context, summary *pb.Summary) error {
		if summary.Status != pb.Status_STATUS_NEW {
			return nil
		}
		return e.Stop(ctx, summary, engine.Stop{})
	})
	if err == nil {
		e.AwaitStopped(ctx, open...)
	}
	return err
}

// seal makes sure that no worker writes anything more of a family, and that its error workflows that have yet to start never do.
// The family is not whole if one of those has run since it was gathered.
func (e *Eraser) seal(ctx context.Context, f *family) (whole bool, err error) {
	var grown atomic.Bool
	err = operator.ForAll(ctx, f.all(), func(ctx context.Context, summary *pb.Summary) error {
		if err := e.entomb(ctx, summary.Id); err != nil || f.has(summary.Id) {
			return err
		}
		_, err := e.History.Begun(ctx, summary.Id, false)
		if errors.Is(err, history.ErrNotFound) {
			return nil
		}
		grown.Store(true)
		return err
	})
	if errors.Is(err, history.ErrOpen) {
		return false, fmt.Errorf("%w: a worker has yet to let go of one of the executions; try again", ErrStillOpen)
	}
	return !grown.Load(), err
}

// Delete removes one ended execution, whose dead letter stays. The stores' other files are cleaned soon after.
func (e *Eraser) Delete(ctx context.Context, id uint64) error {
	stored, err := e.History.AwaitArchived(ctx, id)
	if err != nil {
		return err
	}
	summary := stored.Summary.Blank()
	if err := e.Streams.NoteErasure(ctx, &pb.Erasure{Executions: []*pb.Summary{summary}, SweepsLetters: deadletter.MayHaveOne(summary)}); err != nil {
		return err
	}
	return e.remove(ctx, summary)
}

func listIDs(executions []*pb.Summary) string {
	const most = 10
	var ids []string
	for _, summary := range executions[:min(len(executions), most)] {
		ids = append(ids, journal.FormatID(summary.Id))
	}
	if len(executions) > most {
		ids = append(ids, fmt.Sprint("and ", len(executions)-most, " more"))
	}
	return strings.Join(ids, ", ")
}
