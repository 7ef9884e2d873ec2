package worker

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/pb"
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
	state := l.runner.State
	park := state.Park
	var steps []func() error
	if j.task.Journal != nil {
		steps = append(steps, func() error { return j.Outlet.KeepParked(ctx, j.task) })
	}
	if l.stop.Load() != nil {
		steps = append(steps, j.stopChildren(ctx, l)...)
	}
	for _, encoded := range park.Children {
		child := &pb.Task{}
		if err := proto.Unmarshal(encoded, child); err != nil {
			return err
		}
		if child.Id != 0 {
			steps = append(steps, func() error { return j.Outlet.Wake(ctx, child) })
		}
	}
	if park.Until != 0 {
		wake := &pb.Task{
			Id: l.id, Queue: cmp.Or(park.Queue, state.Start.Queue), WorkflowId: state.Start.WorkflowId, Park: park.Number,
			CatalogRevision: j.Environment.Catalog.Revision(),
		}
		wake.Sender = l.runner.Sender()
		steps = append(steps, func() error { return j.Outlet.WakeAt(ctx, wake, time.Unix(0, park.Until)) })
	}
	if park.PausedBy != "" {
		steps = append(steps, j.wakeIfResumed(ctx, l))
	}
	// From here on, the next task of this execution may use the runner.
	if park.Children != nil || park.Until != 0 && time.Until(time.Unix(0, park.Until)) < cachedFor {
		j.parked.put(l)
	}
	return inOrder(ctx, steps)
}

// wakeIfResumed covers a pause that was lifted before this park could be seen.
// Either whoever lifts it finds the park, or this finds it lifted.
func (j *job) wakeIfResumed(ctx context.Context, l *lease) func() error {
	start, park := l.runner.State.Start, l.runner.State.Park
	return func() error {
		if holds, err := j.Environment.Policies.Holds(ctx, park.PausedBy); holds || err != nil {
			return err
		}
		return j.Outlet.Wake(ctx, &pb.Task{
			Id: l.id, Queue: start.Queue, WorkflowId: start.WorkflowId, Park: park.Number, CatalogRevision: j.Environment.Catalog.Revision(),
		})
	}
}

// stopChildren flags each child in the ledger, and then has a worker look at it.
func (j *job) stopChildren(ctx context.Context, l *lease) []func() error {
	var steps []func() error
	queue := l.runner.State.Start.Queue
	for _, id := range l.runner.Children() {
		steps = append(steps, func() error {
			if err := j.Ledger.RequestStop(ctx, id, string(fault.Canceled)); err != nil {
				return err
			}
			j.Outlet.SendStop(id, string(fault.Canceled))
			return j.Outlet.Wake(ctx, &pb.Task{Id: id, Queue: queue})
		})
	}
	return steps
}

func (j *job) afterEnd(ctx context.Context, l *lease) error {
	r, summary := l.runner, l.head.Summary
	state := r.State
	// Static data goes before the answer, so that the caller's next call sees it.
	if state.StaticChanged && !state.Start.Manual {
		err := streams.Persist(ctx, "saving static data", func() error { return j.Catalog.SaveStaticData(ctx, summary.WorkflowId, state.StaticData) })
		if err != nil {
			return err
		}
	}
	l.sendAnswer()
	j.slot.free()

	var steps []func() error
	if report := r.Report(l.journal); report != nil {
		steps = append(steps, func() error { return j.Outlet.Wake(ctx, report) })
	}
	if summary.Status == pb.Status_STATUS_CANCELED {
		steps = append(steps, j.stopChildren(ctx, l)...)
	}
	if event := j.failureEvent(l); event != nil {
		steps = append(steps, func() error { return j.Outlet.Report(ctx, event) })
	}
	// HISTORY comes last: an execution that is there has nothing left to publish.
	record := &pb.Record{Summary: summary}
	if r.Plan.Settings.SavesData(state.Start.Manual, summary.Status == pb.Status_STATUS_SUCCESS) {
		record.Journal = l.journal
	}
	steps = append(steps, func() error { return j.Outlet.Archive(ctx, record) })
	if err := inOrder(ctx, steps); err != nil {
		return err
	}
	return j.forget(ctx, l, state.Parks > 0 || state.End.Error.GetCode() == string(fault.StateLost))
}

// failureEvent returns what the ended execution puts on FAILURES, or nil.
func (j *job) failureEvent(l *lease) *pb.Record {
	summary, start := l.head.Summary, l.runner.State.Start
	// An awaited child's failure is its parent's, but the parent never hears of doubts that the child handled.
	// Nor need it be there to hear that the child's progress was lost.
	reportsToParent := start.Parent.GetSlot() != nil && summary.Status != pb.Status_STATUS_SUCCESS && summary.ErrorCode != string(fault.StateLost)
	if start.Manual && summary.Handler == 0 || reportsToParent || !engine.NeedsDeadLetter(summary) && summary.Replay == 0 {
		return nil
	}
	return &pb.Record{Summary: summary, Journal: l.journal, CatalogRevision: j.Environment.Catalog.Revision()}
}
