package order

import (
	"context"
	"errors"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/history"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// Before returns a queue that also knows the executions in lines.
func (u *Usher) Before(tasks history.Queue) history.Queue { return queue{u, tasks} }

type queue struct {
	usher *Usher
	tasks history.Queue
}

func (q queue) Listings(ctx context.Context) (map[uint64]string, error) {
	listings, err := q.tasks.Listings(ctx)
	if err == nil {
		err = q.usher.CatchUp(ctx)
	}
	if err != nil {
		return nil, err
	}
	q.usher.read(func(all *lines) {
		for id, e := range all.entries {
			if e.heldUntil == 0 {
				listings[id] = e.listing
			}
		}
	})
	return listings, nil
}

// Find spares an execution that is known to wait a search of the queues.
func (q queue) Find(ctx context.Context, id uint64) (*pb.Summary, error) {
	if q.usher.WaitsFor(id) == nil {
		if summary, err := q.tasks.Find(ctx, id); summary != nil || err != nil {
			return summary, err
		}
		if found, err := q.isUnfinished(ctx, id); !found {
			return nil, err
		}
	}
	ticket, err := q.usher.Store.TicketOf(ctx, id)
	if err != nil {
		return nil, unlessMissing(err)
	}
	ticket.Summary.WaitsFor = q.usher.WaitsFor(id)
	return ticket.Summary, nil
}

func (q queue) FirstTask(ctx context.Context, id uint64) (*pb.Task, error) {
	if first, err := q.tasks.FirstTask(ctx, id); first != nil || err != nil {
		return first, err
	}
	first, err := q.usher.Store.InLine(ctx, id)
	if err != nil {
		return nil, unlessMissing(err)
	}
	return first, nil
}

// isUnfinished is false for an execution whose dead letter holds its place, which may outlast its history.
func (q queue) isUnfinished(ctx context.Context, id uint64) (found bool, err error) {
	if err := q.usher.CatchUp(ctx); err != nil {
		return false, err
	}
	q.usher.read(func(all *lines) { found = all.entries[id] != nil && all.entries[id].heldUntil == 0 })
	return found, nil
}

func unlessMissing(err error) error {
	if errors.Is(err, streams.ErrNotFound) {
		return nil
	}
	return err
}
