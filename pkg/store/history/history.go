// Package history finds executions, open or ended, and lists dead letters.
package history

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// Why an execution cannot be read or deleted.
var (
	ErrNotFound = errors.New("there is no such execution")
	ErrOpen     = errors.New("the execution has not ended")
	// ErrDeleted is also an ErrNotFound.
	ErrDeleted = fmt.Errorf("%w any more", ErrNotFound)
)

// History lists executions and dead letters from indexes of its own.
type History struct {
	Finder
	streams             *streams.Streams
	executions, letters *index
	stop                func()
}

// Open starts to build the indexes, in dir or else the system's folder for temporary files.
// NameOf gives a workflow's name, which a queued execution does not carry.
func Open(s *streams.Streams, l ledger.Ledger, dir string, nameOf func(workflowID string) string) (*History, error) {
	executions, err := openIndex(dir, s.FollowHistory(), false)
	if err != nil {
		return nil, err
	}
	letters, err := openIndex(dir, s.FollowDeadLetters(), true)
	if err != nil {
		executions.close()
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { executions.run(ctx) })
	running.Go(func() { letters.run(ctx) })
	queued := s.Queued()
	running.Go(func() { queued.Run(ctx) })
	return &History{Finder{Ledger: l, Archive: s, Queue: queued, NameOf: nameOf}, s, executions, letters, func() { cancel(); running.Wait() }}, nil
}

// Close removes the indexes.
func (h *History) Close() {
	h.stop()
	h.executions.close()
	h.letters.close()
}

// List returns a page of executions, by their start.
func (h *History) List(ctx context.Context, filter Filter, limit int) (Page, error) {
	var open []*pb.Summary
	if filter.takesOpen() {
		var err error
		if open, err = h.Open(ctx, filter, limit+1); err != nil {
			return Page{}, err
		}
	}
	return h.executions.page(ctx, filter, limit, open)
}

// All returns every execution that a filter selects, and the latest execution of every dead letter that it does. One may come twice.
func (h *History) All(ctx context.Context, filter Filter) ([]*pb.Summary, error) {
	all, err := h.Open(ctx, filter, math.MaxInt)
	add := func(summary *pb.Summary) bool {
		all = append(all, summary)
		return true
	}
	err = cmp.Or(err, h.executions.scan(ctx, filter, add), h.letters.scan(ctx, filter, add))
	return all, err
}

// SuccessfulReplay returns the id of the replay that succeeded an execution, or 0, as far as the index knows.
func (h *History) SuccessfulReplay(id uint64) (replay uint64) {
	_ = h.executions.flush()
	_ = h.executions.db.View(func(tx *bbolt.Tx) error {
		if link := bucketsOf(tx).links.Get(idKey(id)); link != nil {
			replay = binary.BigEndian.Uint64(link)
		}
		return nil
	})
	return replay
}

// AwaitArchived returns an ended execution once HISTORY alone has it, or fails with ErrOpen or ErrNotFound.
func (h *History) AwaitArchived(ctx context.Context, id uint64) (stored streams.Stored, err error) {
	for {
		open, err := h.fromLedger(ctx, id, false)
		if err != nil {
			return stored, err
		}
		if open == nil {
			break
		}
		// One that has just ended may yet be written to HISTORY.
		if !open.Summary.Status.Ended() || !streams.Pause(ctx, 20*time.Millisecond) {
			return stored, ErrOpen
		}
	}
	stored, err = h.streams.Archived(ctx, id, false)
	if errors.Is(err, streams.ErrNotFound) || err == nil && stored.Closed {
		return stored, fmt.Errorf("%w: %d", ErrNotFound, id)
	}
	return stored, err
}

// DeleteAll removes a workflow's ended executions.
func (h *History) DeleteAll(ctx context.Context, workflowID string) error {
	filter := Filter{WorkflowID: workflowID, Statuses: endedStatuses()}
	// Those that have just ended are not in the index yet.
	leaving, err := h.Open(ctx, filter, math.MaxInt)
	if err = cmp.Or(err, h.deleteEach(ctx, leaving)); err != nil {
		return err
	}
	for {
		page, err := h.executions.page(ctx, filter, 1000, nil)
		if err = cmp.Or(err, h.deleteEach(ctx, page.Summaries)); err != nil || page.Next == (Position{}) {
			return err
		}
		filter.After = page.Next
	}
}

func (h *History) deleteEach(ctx context.Context, ended []*pb.Summary) error {
	var deletes errgroup.Group
	for _, summary := range ended {
		deletes.Go(func() error {
			switch stored, err := h.AwaitArchived(ctx, summary.Id); {
			case errors.Is(err, ErrNotFound):
				return nil
			case err != nil:
				return err
			default:
				return h.streams.DeleteArchived(ctx, stored)
			}
		})
	}
	return deletes.Wait()
}
