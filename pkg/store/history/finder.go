package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// Finder reads an execution wherever it is. One moves from its queue to the ledger and
// on to HISTORY, and reaches each before it leaves the last, so they are read in that order.
type Finder struct {
	Ledger  Ledger
	Archive Archive
	Queue   Queue
	NameOf  func(workflowID string) string
}

// Ledger is the part of ledger.Ledger that finds open executions.
type Ledger interface {
	Peek(ctx context.Context, id uint64, withJournal bool) (ledger.Entry, error)
	Listings(context.Context) (map[uint64]string, error)
}

// Archive holds ended executions. *streams.Streams implements it.
type Archive interface {
	Archived(ctx context.Context, id uint64, withJournal bool) (streams.Stored, error)
}

// Queue knows the executions whose first tasks are on their way, and some that have since begun. *streams.Queued implements it.
type Queue interface {
	// Listings is as the ledger's. Find and FirstTask give nil for an execution that is not queued.
	Listings(context.Context) (map[uint64]string, error)
	Find(ctx context.Context, id uint64) (*pb.Summary, error)
	FirstTask(ctx context.Context, id uint64) (*pb.Task, error)
}

// Get returns an execution, from the moment that it was accepted, or fails with ErrNotFound.
func (f Finder) Get(ctx context.Context, id uint64, withJournal bool) (*pb.Record, error) {
	record, err := f.Begun(ctx, id, withJournal)
	if !isMissing(err) {
		return record, err
	}
	queued, err := f.queued(ctx, id, withJournal)
	if err != nil {
		return nil, err
	}
	if record, err = f.Begun(ctx, id, withJournal); queued != nil && isMissing(err) {
		return queued, nil
	}
	return record, err
}

func isMissing(err error) bool { return errors.Is(err, ErrNotFound) && !errors.Is(err, ErrDeleted) }

// Begun is Get for an execution that a worker has written something of. It costs less.
func (f Finder) Begun(ctx context.Context, id uint64, withJournal bool) (*pb.Record, error) {
	if record, err := f.fromLedger(ctx, id, withJournal); record != nil || err != nil {
		return record, err
	}
	stored, err := f.Archive.Archived(ctx, id, withJournal)
	if err == nil && stored.Closed {
		return nil, fmt.Errorf("%w: %d", ErrDeleted, id)
	}
	if errors.Is(err, streams.ErrNotFound) || errors.Is(err, streams.ErrGone) {
		return nil, fmt.Errorf("%w: %d", ErrNotFound, id)
	}
	return stored.Record, err
}

func (f Finder) fromLedger(ctx context.Context, id uint64, withJournal bool) (*pb.Record, error) {
	entry, err := f.Ledger.Peek(ctx, id, withJournal)
	if errors.Is(err, ledger.ErrNotFound) || err == nil && (entry.Forgotten || entry.Parts == 0) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	head, err := pb.DecodeHead(entry.Head)
	return &pb.Record{Summary: head.GetSummary(), Journal: entry.Journal}, err
}

func (f Finder) queued(ctx context.Context, id uint64, withJournal bool) (*pb.Record, error) {
	summary, err := f.Queue.Find(ctx, id)
	if summary == nil || err != nil {
		return nil, err
	}
	summary.WorkflowName = f.NameOf(summary.WorkflowId)
	var first *pb.Task
	if withJournal {
		first, err = f.Queue.FirstTask(ctx, id)
	}
	return &pb.Record{Summary: summary, Journal: first.GetJournal()}, err
}

// Open returns at most limit of the executions that have yet to reach HISTORY, newest first.
func (f Finder) Open(ctx context.Context, filter Filter, limit int) (open []*pb.Summary, err error) {
	positions, queued, err := f.positions(ctx, filter)
	if err != nil {
		return nil, err
	}
	for chunk := range slices.Chunk(positions, 256) {
		records := make([]*pb.Record, len(chunk))
		var reads errgroup.Group
		for i, position := range chunk {
			reads.Go(func() (err error) {
				records[i], err = f.listed(ctx, position.ID, queued[position.ID] != "")
				return err
			})
		}
		if err := reads.Wait(); err != nil {
			return nil, err
		}
		for _, record := range records {
			if record != nil && filter.matches(record.Summary) {
				open = append(open, record.Summary)
			}
			if len(open) == limit {
				return open, nil
			}
		}
	}
	return open, nil
}

// positions also returns the listings of the executions that the queue knows and the ledger does not.
func (f Finder) positions(ctx context.Context, filter Filter) (positions []Position, queued map[uint64]string, err error) {
	if filter.takesQueued() {
		if queued, err = f.Queue.Listings(ctx); err != nil {
			return nil, nil, err
		}
	}
	begun, err := f.Ledger.Listings(ctx)
	if err != nil {
		return nil, nil, err
	}
	maps.DeleteFunc(queued, func(id uint64, _ string) bool { return begun[id] != "" })
	digest := filter.digest()
	for _, listings := range []map[uint64]string{queued, begun} {
		for id, listing := range listings {
			if !strings.Contains(listing, digest) {
				continue
			}
			if position, fits := filter.place(id, listing); fits {
				positions = append(positions, position)
			}
		}
	}
	slices.SortFunc(positions, func(a, b Position) int { return b.compare(a) })
	return positions, queued, nil
}

// listed returns nil for an execution that has reached HISTORY since it was listed.
func (f Finder) listed(ctx context.Context, id uint64, queued bool) (*pb.Record, error) {
	if !queued {
		return f.fromLedger(ctx, id, false)
	}
	switch record, err := f.Begun(ctx, id, false); {
	case isMissing(err):
		return f.queued(ctx, id, false)
	case errors.Is(err, ErrDeleted), err == nil && record.Summary.Status.Ended():
		return nil, nil
	default:
		return record, err
	}
}
