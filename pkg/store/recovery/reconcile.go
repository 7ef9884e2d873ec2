package recovery

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/ledger/redisledger"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// How many executions are looked at side by side, without and with their journals.
const (
	lookups      = 256
	journalReads = 8
)

// reconciliation compares a suspect ledger with JetStream. It is safe to repeat after a crash.
type reconciliation struct {
	*redisledger.Suspect
	streams *streams.Streams
	// parked holds the queue of each execution in PARKED, and open the listing of each in the ledger.
	parked, open map[uint64]string

	mu sync.Mutex
	// lost holds the queue of each execution that is known to have lost writes.
	lost map[uint64]string
}

func (l *Ledger) reconcile(ctx context.Context, suspect *redisledger.Suspect) (findings redisledger.Findings, err error) {
	mark, err := l.latestMark(ctx)
	if err != nil {
		return findings, err
	}
	r := &reconciliation{Suspect: suspect, streams: l.streams, parked: map[uint64]string{}, lost: map[uint64]string{}}
	behind := time.Unix(0, mark.At).Sub(suspect.Mark)
	if err := r.findLost(ctx, behind > parkReceiptLasts-clockSkew); err != nil {
		return findings, err
	}
	findings = redisledger.Findings{Epochs: mark.Epochs, LostWrites: suspect.Empty || suspect.Lossy || behind > 0 || len(r.lost) > 0}
	if !findings.LostWrites {
		slog.Info("Redis has restarted, and has lost nothing")
		return findings, nil
	}
	if err := r.doubtRunning(ctx); err != nil {
		return findings, err
	}
	if err := forEach(ctx, lookups, maps.Keys(r.lost), r.giveUp); err != nil {
		return findings, err
	}
	if mark.At != 0 {
		slog.Warn("Redis may have lost writes; the executions that they belonged to become dead letters with the code state_lost",
			"empty", suspect.Empty, "known_to_be_behind", len(r.lost))
	}
	return findings, nil
}

// findLost finds the executions of which JetStream knows more than the ledger does.
// If the ledger is older than the receipts, nothing speaks for any that it holds.
func (r *reconciliation) findLost(ctx context.Context, olderThanReceipts bool) error {
	parts, err := r.replayReceipts(ctx)
	if err != nil {
		return err
	}
	err = r.streams.EachParked(ctx, func(task *pb.Task) {
		if r.Holds(task.Id) {
			r.parked[task.Id] = task.Queue
		}
	})
	if err != nil {
		return err
	}
	if r.open, err = r.Listings(ctx); err != nil {
		return err
	}
	return errors.Join(
		forEach(ctx, lookups, maps.Keys(r.parked), r.checkParked),
		forEach(ctx, lookups, maps.Keys(r.open), func(ctx context.Context, id uint64) error {
			return r.checkOpen(ctx, id, parts[id], olderThanReceipts)
		}))
}

// checkParked notices an execution that has parked, and of which the ledger has nothing.
func (r *reconciliation) checkParked(ctx context.Context, id uint64) error {
	if _, open := r.open[id]; open {
		return nil
	}
	archived, err := r.isArchived(ctx, id)
	if err == nil && !archived {
		r.noteLost(id, r.parked[id])
	}
	return err
}

// checkOpen notices an execution that has parked or ended since the state that the ledger holds.
func (r *reconciliation) checkOpen(ctx context.Context, id uint64, parkedWithParts int, olderThanReceipts bool) (err error) {
	archived := false
	if _, parked := r.parked[id]; !parked {
		if archived, err = r.isArchived(ctx, id); err != nil {
			return err
		}
	}
	if !archived && parkedWithParts == 0 && !olderThanReceipts {
		return nil
	}
	entry, err := r.Peek(ctx, id, false)
	if errors.Is(err, ledger.ErrNotFound) || entry.Forgotten {
		return nil
	}
	if err != nil {
		return err
	}
	head, err := pb.DecodeHead(entry.Head)
	if err == nil && (archived || olderThanReceipts || entry.Parts < parkedWithParts) {
		r.noteLost(id, head.GetSummary().GetQueue())
	}
	return err
}

func (r *reconciliation) isArchived(ctx context.Context, id uint64) (bool, error) {
	_, err := r.streams.Archived(ctx, id, false)
	if errors.Is(err, streams.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (r *reconciliation) noteLost(id uint64, queue string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lost[id] = queue
}

// giveUp marks a lost execution and sends a worker to it, so that its dead letter comes now and not when its wait ends.
func (r *reconciliation) giveUp(ctx context.Context, id uint64) error {
	if err := r.MarkLost(ctx, id); err != nil {
		return err
	}
	return r.streams.Wake(ctx, &pb.Task{Kind: pb.Task_KIND_LOOK, Id: id, Queue: r.lost[id]})
}

// doubtRunning marks the executions that a worker may have been running. Only that worker knows what it wrote.
func (r *reconciliation) doubtRunning(ctx context.Context) error {
	taken, err := r.streams.TakenTasks(ctx)
	if err != nil {
		return err
	}
	return forEach(ctx, journalReads, maps.Keys(taken), func(ctx context.Context, id uint64) error {
		if !r.Holds(id) {
			return nil
		}
		state, err := r.read(ctx, id)
		if err != nil {
			return err
		}
		movers := slices.DeleteFunc(taken[id], func(task streams.Taken) bool { return !canMove(task, state) })
		switch len(movers) {
		case 0:
			return nil
		case 1:
			return r.MarkDoubtful(ctx, id, movers[0].Message)
		}
		return r.MarkDoubtful(ctx, id, 0)
	})
}

// read returns nil for an execution of which the ledger has no journal.
func (r *reconciliation) read(ctx context.Context, id uint64) (*journal.State, error) {
	entry, err := r.Peek(ctx, id, true)
	if errors.Is(err, ledger.ErrNotFound) || err == nil && entry.Parts == 0 {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	state, _ := journal.Load(entry.Journal, nil) // one that cannot be read must not keep the ledger closed
	return state, nil
}

// canMove reports whether a task can have taken an execution past the state that the ledger holds.
func canMove(task streams.Taken, state *journal.State) bool {
	switch {
	case state == nil:
		return task.Starts
	case state.End != nil:
		return false
	case state.Park != nil:
		return task.Signals || task.Park >= state.Park.Number
	}
	return true
}
