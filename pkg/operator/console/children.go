package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/history"
)

const (
	childrenShown = 10
	// mostDetachedFailures is how many failed sub-workflows that nobody awaits are looked for, to be listed first.
	mostDetachedFailures = 1000
)

// childList is a page of the sub-workflows that an execution has started: those that failed, those that it awaits, and then the rest.
type childList struct {
	Rows   []child
	Shown  window
	Failed int
}

type child struct {
	ID     client.ID
	Caller place
	// Execution is nil if history does not have it, or not yet.
	Execution *client.Execution
}

// childrenOf gives nil for none.
func (c *console) childrenOf(r *http.Request, parent *pb.Summary, operations []*pb.Operation) (*childList, error) {
	calls := slices.DeleteFunc(slices.Clone(operations), func(op *pb.Operation) bool { return op.Child == 0 })
	if len(calls) == 0 {
		return nil, nil
	}
	failed, err := c.failedChildren(r.Context(), parent, calls)
	if err != nil {
		return nil, err
	}
	rank := func(op *pb.Operation) int {
		switch {
		case failed[op.Child]:
			return 0
		case op.State != pb.Operation_STATE_SUCCEEDED:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(calls, func(a, b *pb.Operation) int { return cmp.Compare(rank(a), rank(b)) })

	list := &childList{Shown: windowOf(r, "children", childrenShown, len(calls), 0)}
	for list.Failed < len(calls) && failed[calls[list.Failed].Child] {
		list.Failed++
	}
	list.Rows = view.Each(calls[list.Shown.Start:list.Shown.End], func(op *pb.Operation) child {
		return child{ID: client.ID(op.Child), Caller: placeOfSlot(op.Slot)}
	})
	var reads errgroup.Group
	for i := range list.Rows {
		reads.Go(func() error { return c.readChild(r.Context(), &list.Rows[i]) })
	}
	return list, reads.Wait()
}

// failedChildren goes by the journal for those that were awaited. Only history knows how the others ended.
func (c *console) failedChildren(ctx context.Context, parent *pb.Summary, calls []*pb.Operation) (map[uint64]bool, error) {
	failed, hasDetached := map[uint64]bool{}, false
	for _, op := range calls {
		hasDetached = hasDetached || op.Kind == pb.Operation_KIND_DETACHED_CHILD
		failed[op.Child] = op.State == pb.Operation_STATE_FAILED && stateOfOperation(op).Class == "error"
	}
	if !hasDetached {
		return failed, nil
	}
	filter := history.Filter{Trees: map[uint64]bool{parent.Tree(): true}, Statuses: []pb.Status{pb.Status_STATUS_ERROR}}
	found, err := c.History.List(ctx, filter, mostDetachedFailures)
	for _, summary := range found.Summaries {
		failed[summary.Id] = true
	}
	return failed, err
}

func (c *console) readChild(ctx context.Context, row *child) error {
	record, err := c.History.Get(ctx, uint64(row.ID), false)
	if errors.Is(err, history.ErrNotFound) {
		return nil
	}
	if err == nil {
		row.Execution = new(view.Execution(record.Summary))
	}
	return err
}
