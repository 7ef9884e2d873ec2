package runner

import (
	"context"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/telemetry"
)

// The two ways in which a runner lets go of its execution: a park, and the end.

func (r *Runner) park(ctx context.Context, park *pb.Park) error {
	now := time.Now()
	var waitEnds time.Time
	park.NodeStarted = r.State.NodeStarted
	if s := r.step; s != nil {
		s.recordOutcomes()
		park.NodeStarted, waitEnds = s.started.UnixNano(), s.WaitEnds
	}
	switch park.Kind {
	case pb.Park_KIND_CHILD:
		park.ChildPausedBy = r.childPausedBy
	case pb.Park_KIND_PAUSED:
		telemetry.Event(ctx, "paused", telemetry.Pause.String(telemetry.Text(park.PausedBy)))
	}
	switch release := engine.ReleaseOf(park, waitEnds, now); {
	case release == engine.AnswerPaused && r.State.Unwind == nil:
		r.caller.answerPaused()
	case release != engine.KeepCaller:
		r.caller.answerFinally(ctx, r.cause())
	}
	engine.BoundPark(park, r.State.Deadline, now)
	park.Spans = r.tracing.spent.Load()
	return r.release(func() { r.State.RecordPark(park) })
}

// Abort ends the execution with a failure, and runs nothing.
func (r *Runner) Abort(ctx context.Context, failure *fault.Error) error {
	defer r.recorder.stop()
	if err := r.turns.saveStaticData(); err != nil {
		return err
	}
	if r.State.Unwind != nil {
		return r.abortUnwinding(ctx, failure)
	}
	var unfinished *engine.Step
	if agenda, err := engine.NewAgenda(r.Plan, r.State); err == nil && agenda.Next() != nil {
		failure.Node = agenda.Next().Node.Name
		if r.State.Runs.Last().Error == nil {
			unfinished = agenda.Next()
		}
	}
	return r.fail(ctx, failure, failure.Node, unfinished)
}

func (r *Runner) end(ctx context.Context, failure *fault.Error, at string) error {
	return r.endWith(ctx, failure, at, nil)
}

// endWith also takes the interruption, if any, that has kept undos from running.
func (r *Runner) endWith(ctx context.Context, failure *fault.Error, at string, interruption *fault.Error) error {
	ctx = context.WithoutCancel(ctx)
	if _, err := r.turns.shareFormat1Data(); err != nil {
		return err
	}
	if err := r.turns.giveBackAll(); err != nil {
		return err
	}
	end := &pb.End{Status: engine.StatusOf(failure), At: time.Now().UnixNano(), Node: at}
	if end.Status == pb.Status_STATUS_ERROR && engine.AlertsAfterUndo(r.State) {
		r.nameErrorWorkflow(ctx, end)
	}
	r.caller.answerFinally(ctx, failure)
	firstAnswer := r.caller.firstAnswer()
	return r.release(func() {
		end.Error = r.State.Mask.EncodeError(failure)
		engine.RecordEnd(r.Plan, r.State, end, interruption)
		r.recorder.head.FreesKey = engine.FreesKey(r.State, firstAnswer)
	})
}

// nameErrorWorkflow fixes the version of the error workflow in the end, so that every copy of the failure report starts the same one.
func (r *Runner) nameErrorWorkflow(ctx context.Context, end *pb.End) {
	chosen := engine.ErrorWorkflowOf(r.Plan, r.State.Start, r.env.ErrorWorkflow)
	if chosen.WorkflowID == "" {
		return
	}
	chosenPlan, err := r.Plan, r.Problem
	if !chosen.Own {
		chosenPlan, err = r.env.ErrorWorkflowPlan(ctx, chosen.WorkflowID)
	}
	if err != nil {
		end.HandlerProblem = "the error workflow could not run: " + err.Error()
		return
	}
	end.HandlerWorkflowId, end.HandlerVersionId = chosen.WorkflowID, chosenPlan.VersionID
	end.HandlerEpoch = r.env.Epoch(journal.ErrorWorkflowID(r.State.Start.Id, end.At))
}

func (r *Runner) release(record func()) error {
	if err := r.recorder.close(record); err != nil {
		return err
	}
	if r.State.End != nil && r.tracing.execution.IsSampled() {
		r.env.Tracer.Ended(r.State.Start, r.State.Summary(r.Plan.Name))
	}
	if r.env.Observer != nil {
		r.env.Observer.Released(r)
	}
	return nil
}
