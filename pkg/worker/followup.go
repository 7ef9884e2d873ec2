package worker

import (
	"cmp"
	"context"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/lineage"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// followUp publishes what a committed park or end calls for.
func (j *job) followUp(ctx context.Context, l *lease) error {
	if l.runner.State.End != nil {
		return j.afterEnd(ctx, l)
	}
	j.slot.free()
	l.sendAnswer()
	return j.afterPark(ctx, l)
}

// inOrder does each step until it succeeds.
func inOrder(ctx context.Context, steps []func() error) error {
	for _, step := range steps {
		if err := streams.Persist(ctx, "publishing what follows a commit", step); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) afterPark(ctx context.Context, l *lease) error {
	r := l.runner
	park := r.State.Park
	var steps []func() error
	if j.task.Journal != nil {
		steps = append(steps, func() error { return j.keepParked(ctx) })
	}
	if reason := l.stop.Load(); reason != nil {
		steps = append(steps, j.stopChildren(ctx, r.State, *reason)...)
	}
	for _, encoded := range park.Children {
		child, err := pb.DecodeTask(encoded)
		if err != nil {
			return err
		}
		if child.Id != 0 {
			steps = append(steps, func() error { return j.Outlet.Wake(ctx, child) })
		}
		if child.Ticket != nil && l.stop.Load() != nil { // the look that went with its stop may have come before it stood in line
			steps = append(steps, func() error { return j.Outlet.Wake(ctx, pb.Look(child.Id, child.Queue)) })
		}
	}
	report, err := r.Report(l.journal)
	if err != nil {
		return err
	}
	if report != nil {
		steps = append(steps, func() error { return j.Outlet.Wake(ctx, report) })
	}
	start := r.State.Start
	wake := &pb.Task{
		Kind: pb.Task_KIND_WAKE, Id: l.id, Queue: cmp.Or(park.Queue, start.Queue), WorkflowId: start.WorkflowId, Park: park.Number,
		CatalogRevision: j.Environment.Catalog.Revision(), Sender: r.Sender(),
	}
	if park.Until != 0 {
		steps = append(steps, func() error { return j.Outlet.WakeAt(ctx, wake, time.Unix(0, park.Until)) })
	}
	if park.Kind == pb.Park_KIND_PAUSED {
		steps = append(steps, func() error { return j.wakeIfLifted(ctx, park.PausedBy, wake) })
	}
	// From here on, the next task of this execution may use the runner.
	soonBack := park.Kind == pb.Park_KIND_CHILD || park.Until != 0 && time.Until(time.Unix(0, park.Until)) < cachedFor
	if soonBack && r.Problem == nil {
		j.parked.put(l)
	}
	return inOrder(ctx, steps)
}

// keepParked covers a ledger that was lost before the first task could be found in PARKED.
// Either the search for lost executions finds it there, or this finds the ledger's new epoch.
func (j *job) keepParked(ctx context.Context) error {
	if err := j.Outlet.KeepParked(ctx, j.task); err != nil || j.task.Epoch == j.Ledger.Epoch(j.task.Id) {
		return err
	}
	return j.Outlet.Wake(ctx, pb.Look(j.task.Id, j.task.Queue))
}

// wakeIfLifted covers a pause that was lifted before its park could be seen.
// Either whoever lifts it finds the park, or this finds it lifted.
func (j *job) wakeIfLifted(ctx context.Context, pause string, wake *pb.Task) error {
	if holds, err := j.Environment.Policies.Holds(ctx, pause); holds || err != nil {
		return err
	}
	wake.CatalogRevision = j.Environment.Catalog.Revision()
	return j.Outlet.Wake(ctx, wake)
}

// stopChildren flags each child in the ledger, and then has a worker look at it.
func (j *job) stopChildren(ctx context.Context, state *journal.State, reason string) (steps []func() error) {
	reason, queue := engine.StopBelow(reason), state.Start.Queue
	for _, id := range engine.ChildrenToStop(state) {
		steps = append(steps, func() error {
			if err := j.Ledger.RequestStop(ctx, id, reason); err != nil {
				return err
			}
			j.Outlet.SendStop(id, reason)
			return j.Outlet.Wake(ctx, pb.Look(id, queue))
		})
	}
	return steps
}

func (j *job) afterEnd(ctx context.Context, l *lease) error {
	r, summary := l.runner, l.head.Summary
	state := r.State
	l.sendAnswer()
	j.slot.free()

	var steps, afterHistory []func() error
	leave := func() error { return j.leaveLines(ctx, r, summary) }
	switch {
	case state.Start.Lines == nil:
	case j.onlyLinesKeepFirstTask(state):
		afterHistory = append(afterHistory, leave)
	default:
		steps = append(steps, leave)
	}
	report, err := r.Report(l.journal)
	if err != nil {
		return err
	}
	if report != nil {
		steps = append(steps, func() error { return j.Outlet.Wake(ctx, report) })
	}
	if summary.Status == pb.Status_STATUS_CANCELED {
		steps = append(steps, j.stopChildren(ctx, state, engine.StopAtEnd(state))...)
	}
	if engine.InheritsLink(r.Plan, state) {
		steps = append(steps, func() error { return lineage.Disinherit(ctx, j.Ledger, state.Link, state.Start) })
	}
	if engine.IsReported(state.Start, summary) {
		report := &pb.Record{Summary: summary, CatalogRevision: j.Environment.Catalog.Revision()}
		steps = append(steps, func() error { return j.Outlet.Report(ctx, report, l.journal...) })
	}
	// HISTORY comes last: an execution that is there has nothing left to publish, but for a place that the usher would free.
	var saved pb.Pieces
	if r.Plan.Settings.SavesData(state.Start.Manual, summary.Status == pb.Status_STATUS_SUCCESS) {
		saved = l.journal
	}
	steps = append(steps, func() error { return j.Outlet.Archive(ctx, &pb.Record{Summary: summary}, saved...) })
	if err := inOrder(ctx, append(steps, afterHistory...)); err != nil {
		return err
	}
	return j.forget(ctx, l, state.Parks > 0 || engine.IsLost(state))
}
