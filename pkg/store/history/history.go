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
	if filter.takesQueued() || filter.takes(pb.Status_STATUS_WAITING) {
		var err error
		if open, err = h.Open(ctx, filter, limit+1); err != nil {
			return Page{}, err
		}
	}
	return h.executions.page(ctx, filter, limit, open)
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

// Delete removes an ended execution's data, and returns what it was. Its dead letter stays.
func (h *History) Delete(ctx context.Context, id uint64) (*pb.Summary, error) {
	for {
		open, err := h.fromLedger(ctx, id, false)
		if err != nil {
			return nil, err
		}
		if open == nil {
			break
		}
		// One that has just ended may yet be written to HISTORY.
		if !open.Summary.Status.Ended() || !streams.Pause(ctx, 20*time.Millisecond) {
			return nil, ErrOpen
		}
	}
	stored, err := h.streams.Archived(ctx, id, false)
	if errors.Is(err, streams.ErrNotFound) || err == nil && stored.Closed {
		return nil, fmt.Errorf("%w: %d", ErrNotFound, id)
	}
	if err != nil {
		return nil, err
	}
	return stored.Summary, h.streams.DeleteArchived(ctx, stored)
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
			if _, err := h.Delete(ctx, summary.Id); !errors.Is(err, ErrNotFound) {
				return err
			}
			return nil
		})
	}
	return deletes.Wait()
}
