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
	// spareSpans is shared by attempts, calls, sub-workflows, and the later runs that handle a failure.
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

// childTrace places a sub-workflow under the node that calls it. Past the bounds it is not sampled.
func (t *try) childTrace(start *pb.Start) *pb.Trace {
	r := t.runner
	if !r.tracing.execution.IsValid() {
		return nil
	}
	parent := telemetry.RunSpan(r.tracing.execution, t.step.seq)
	if !r.tracesRun(t.step) || t.unit >= tracedEach || !t.takeSpan() {
		parent = parent.WithTraceFlags(parent.TraceFlags().WithSampled(false))
	}
	return telemetry.Under(parent, start, r.State.Start.Trace.Baggage)
}

func (r *Runner) tracesRun(s *step) bool {
	return r.tracing.execution.IsSampled() && (s.run == 0 || s.run < tracedRuns && s.seq < tracedSeqs)
}

// observeRun measures a finished run, and exports its span.
func (r *Runner) observeRun(s *step, run *journal.Run) {
	r.env.Metrics.Ran(s.Node.Type, run.Took, s.succeeded)
	traced := r.tracesRun(s) || r.tracing.execution.IsSampled() && (run.Error != nil || run.Handled > 0 && r.tracing.takeSpare())
	if !traced {
		return
	}
	span, itemsIn := r.beginRun(run, s.Node.Type), 0
	for _, items := range s.inputs {
		itemsIn += len(items)
	}
	span.SetAttributes(telemetry.ItemsIn.Int(itemsIn))
	if run.Handled > 0 {
		span.SetAttributes(telemetry.Handled.Int(run.Handled))
		for unit, noted := 0, 0; unit < len(s.results) && noted < tracedEach; unit++ {
			if failure := s.results[unit].Err; failure != nil {
				telemetry.NoteHandled(span, int(s.units[unit]), r.hide(string(failure.Code)), r.hide(failure.Message))
				noted++
			}
		}
	}
	r.endRun(span, run)
}

// traceTrigger exports the run that came with the execution's first task.
func (r *Runner) traceTrigger(run *journal.Run) {
	if trigger := r.Plan.Compiled(run.Node); trigger != nil {
		r.endRun(r.beginRun(run, trigger.Type), run)
	}
}

// beginRun puts a run under the task that it ran in, or under the execution if it began before that task.
func (r *Runner) beginRun(run *journal.Run, nodeType string) trace.Span {
	t := &r.tracing
	parent := t.task
	if !parent.IsValid() || run.Started.Before(t.taskBegan) {
		parent = t.execution
	}
	itemsOut := 0
	for _, items := range run.Outputs {
		itemsOut += len(items)
	}
	return r.env.Tracer.Begin(parent, telemetry.RunSpan(t.execution, run.Seq).SpanID(), "node "+run.Node, trace.WithTimestamp(run.Started),
		trace.WithAttributes(telemetry.NodeName.String(telemetry.Text(run.Node)), telemetry.NodeType.String(nodeType),
			telemetry.NodeRun.Int(run.Index), telemetry.ItemsOut.Int(itemsOut)))
}

func (r *Runner) endRun(span trace.Span, run *journal.Run) {
	if run.Error != nil {
		telemetry.Fail(span, r.hide(string(run.Error.Code)), r.hide(run.Error.Message))
	}
	span.End(trace.WithTimestamp(run.Started.Add(run.Took)))
}

func (r *Runner) hide(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.State.Mask.Hide(text)
}
