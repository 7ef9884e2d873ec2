package runner

import (
	"context"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/telemetry"
)

// The bounds on an execution's spans. Most depend only on a span's place in the
// journal, so they hold across parks and workers.
const (
	tracedTasks = 100
	// A node's first run always has a span. Later ones do up to tracedRuns, while the execution has made fewer than tracedSeqs.
	tracedRuns, tracedSeqs = 50, 1000
	// tracedEach bounds a run's items, the further failed tries of its other items, an item's tries, and a try's calls.
	tracedEach = 20
	// spareSpans is shared by tries, calls, sub-workflows, and the later runs that handle a failure.
	spareSpans = 1000
)

// tracing is a runner's place in its trace.
type tracing struct {
	// execution is not valid while tracing is off.
	execution trace.SpanContext
	// task is the span of this worker's turn, if it has one, and taskBegan when that turn began.
	task      trace.SpanContext
	taskBegan time.Time
	spent     atomic.Uint32
}

func (t *tracing) takeSpare() bool {
	return t.spent.Load() < spareSpans && t.spent.Add(1) <= spareSpans
}

// TraceTask begins a worker's turn at the execution, before Deliver and Run. Without it the turn is not traced.
func (r *Runner) TraceTask(ctx context.Context, task *pb.Task, deliveries int) (context.Context, telemetry.Message) {
	state, t := r.State, &r.tracing
	if r.env.Tracer == nil || state.Start.Trace == nil {
		return ctx, telemetry.Message{}
	}
	t.execution, t.task, t.taskBegan = telemetry.Decode(state.Start.Trace.Span), trace.SpanContext{}, time.Now()
	t.spent.Store(state.Park.GetSpans())
	if r.Sender() == nil {
		return ctx, telemetry.Message{}
	}
	if runs := state.Runs.All(); len(runs) == 1 && state.Parks == 0 && state.Start.Replay == nil {
		r.traceTrigger(runs[0])
	}
	process := r.env.Tracer.Process(state.Start, task, deliveries)
	t.task = process.Span.SpanContext()
	return trace.ContextWithSpan(ctx, process.Span), process
}

// Sender returns the Sender of a task that this execution sends, or nil if that is not traced.
func (r *Runner) Sender() *pb.SpanContext {
	if span := r.State.Start.Trace.GetSpan(); span.Sampled() && r.State.Parks < tracedTasks {
		return span
	}
	return nil
}

// openTrace puts the draft in the trace of ctx, unless it has its place.
func (d Draft) openTrace(ctx context.Context) {
	if start := d.Start(); start.Trace == nil && start.Parent == nil {
		start.Trace = d.runner.env.Tracer.Open(ctx, start)
	}
}

// stepSpans counts a step's units that succeeded, and its spans against their bounds.
type stepSpans struct {
	succeeded             int
	furtherFailures, free atomic.Int32
}

func (s *step) isTraced() bool {
	return s.tracing.execution.IsSampled() && (s.Run == 0 || s.Run < tracedRuns && s.Seq < tracedSeqs)
}

// observe measures a finished run, and exports its span.
func (s *step) observe(run *journal.Run) {
	s.env.Metrics.Ran(s.Node.Type, run.Took, s.spans.succeeded)
	s.traceAgents(run)
	traced := s.isTraced() || s.tracing.execution.IsSampled() && (run.Error != nil || run.Handled > 0 && s.tracing.takeSpare())
	if !traced {
		return
	}
	span, itemsIn := s.beginRun(run, s.Node.Type), 0
	for _, items := range s.Inputs {
		itemsIn += len(items)
	}
	span.SetAttributes(telemetry.ItemsIn.Int(itemsIn))
	if run.Handled > 0 {
		span.SetAttributes(telemetry.Handled.Int(run.Handled))
		for unit, noted := 0, 0; unit < len(s.Results) && noted < tracedEach; unit++ {
			if failure := s.Results[unit].Err; failure != nil {
				telemetry.NoteHandled(span, int(s.Units[unit]), s.recorder.hide(string(failure.Code)), s.recorder.hide(failure.Message))
				noted++
			}
		}
	}
	s.endRun(span, run)
}

// traceTrigger exports the run that came with the execution's first task.
func (r *Runner) traceTrigger(run *journal.Run) {
	if trigger := r.Plan.Compiled(run.Node); trigger != nil {
		r.endRun(r.beginRun(run, trigger.Type), run)
	}
}

// beginRun puts a run under the task that it ran in, or under the execution if it began before that task.
func (x *execution) beginRun(run *journal.Run, nodeType string) trace.Span {
	t := &x.tracing
	parent := t.task
	if !parent.IsValid() || run.Started.Before(t.taskBegan) {
		parent = t.execution
	}
	itemsOut := 0
	for _, items := range run.Outputs {
		itemsOut += len(items)
	}
	return x.env.Tracer.Begin(parent, telemetry.RunSpan(t.execution, run.Seq).SpanID(), "node "+run.Node, trace.WithTimestamp(run.Started),
		trace.WithAttributes(telemetry.NodeName.String(telemetry.Text(run.Node)), telemetry.NodeType.String(nodeType),
			telemetry.NodeRun.Int(run.Index), telemetry.ItemsOut.Int(itemsOut)))
}

func (x *execution) endRun(span trace.Span, run *journal.Run) {
	if run.Error != nil {
		telemetry.Fail(span, x.recorder.hide(string(run.Error.Code)), x.recorder.hide(run.Error.Message))
	}
	span.End(trace.WithTimestamp(run.Started.Add(run.Took)))
}
