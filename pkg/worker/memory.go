package worker

import (
	"context"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/journal"
)

// signalCopies counts a signal's result as it is opened, decoded and journaled.
const signalCopies = 4

// overflow sends the task to the overflow lane if its workflow overloads the worker, so that it
// takes no slot from other workflows. That happens once, and only to a task that no worker has had.
func (j *job) overflow(ctx context.Context) (sent bool, err error) {
	mayOverflow := len(j.slot.Lanes) > overflowLane && !j.task.Overflow && j.delivery.Count() == 1 && j.task.WorkflowId != ""
	if !mayOverflow || !capacity.PoolOf(ctx).IsOverloadedBy(j.task.WorkflowId) {
		return false, nil
	}
	j.task.Overflow = true
	return true, j.Outlet.Wake(ctx, j.task)
}

// awaitRoom waits until there is room for what the task brings.
func (j *job) awaitRoom(ctx context.Context) error {
	return capacity.Reserve(ctx, journal.LoadedSize(j.task.Journal)+signalCopies*len(j.task.Signal.GetSealedResult()))
}

// yieldToNeighbours comes before a suspect waits to be alone. Its neighbours, of its own workflow too, may need room before they can leave.
func yieldToNeighbours(ctx context.Context) {
	account := capacity.AccountOf(ctx)
	account.Assign("suspects")
	account.Yield()
}
