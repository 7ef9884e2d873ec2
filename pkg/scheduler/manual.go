package scheduler

import (
	"context"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// StartManual starts a run by hand, with the items as its trigger's output. It
// uses pinned data, leaves no dead letter, and starts the error workflow only with alert.
func (s *Scheduler) StartManual(ctx context.Context, plan *engine.Plan, trigger *engine.Node, items []item.Item, alert bool) (uint64, error) {
	id, err := s.nextID(ctx)
	if err != nil {
		return 0, err
	}
	draft := s.Environment.Draft(plan, &pb.Start{Id: id, Mode: journal.ModeManual, Manual: true, Alert: alert}, time.Now().UnixNano())
	draft.Trigger(ctx, trigger, items, 0)
	return id, s.Enqueue(ctx, draft.Task(nil))
}
