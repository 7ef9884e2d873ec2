package runner

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/telemetry"
)

// trySpan is a try's span. It begins only once the try does something worth
// showing: it sends an operation, fails, or succeeds after a failure.
type trySpan struct {
	ops   *operations
	began time.Time
	span  trace.Span
	calls int
	// within is the span of the turn or the tool's call that the try serves, if that has one.
	within trace.SpanContext
}

// parent is the span that the try, and a sub-workflow that it starts, lie under.
func (t *trySpan) parent() trace.SpanContext {
	if t.within.IsValid() {
		return t.within
	}
	return telemetry.RunSpan(t.ops.tracing.execution, t.ops.step.Seq)
}

// take gives a few spans free to the first item of a node's first run, until
// that parks, so that a long loop does not hide what comes after it.
func (t *trySpan) take() bool {
	s := t.ops.step
	free := s.Run == 0 && t.ops.unit == 0 && !s.started.Before(s.tracing.taskBegan) && s.spans.free.Add(1) <= tracedEach
	return free || s.tracing.takeSpare()
}

// begin reports whether the try has a span.
func (t *trySpan) begin(failed bool) bool {
	o, s := t.ops, t.ops.step
	if t.span != nil {
		return true
	}
	if !s.isTraced() || o.try > tracedEach {
		return false
	}
	shown := o.unit < tracedEach || failed && s.spans.furtherFailures.Add(1) <= tracedEach
	if !shown || !t.take() {
		return false
	}
	t.span = o.env.Tracer.Begin(t.parent(), trace.SpanID{}, "attempt",
		trace.WithTimestamp(t.began), trace.WithAttributes(telemetry.Item.Int(int(s.Units[o.unit])), telemetry.Try.Int(int(o.try))))
	return true
}

func (t *trySpan) end() {
	if t.span != nil {
		t.span.End()
	}
}

// observe takes a try as it is journaled, with its secrets masked.
func (t *trySpan) observe(ended *pb.Attempt) {
	failure := ended.Error
	if failure != nil {
		t.ops.env.Metrics.TryFailed(t.ops.node.Type, ended.Retried)
	}
	if !t.begin(failure != nil) || failure == nil {
		return
	}
	telemetry.Fail(t.span, t.Hide(failure.Code), failure.Message)
	if ended.Retried {
		t.span.SetAttributes(telemetry.RetryDelay.Int64(time.Duration(ended.Delay).Milliseconds()))
	}
}

// event notes something that befell this try on its span.
func (t *trySpan) event(name string, attributes ...attribute.KeyValue) {
	if t.begin(false) {
		t.span.AddEvent(name, trace.WithAttributes(attributes...))
	}
}

// notify counts what a rule or a pause did to a call, and notes it on the span.
func (t *trySpan) notify(event, rule string, wait time.Duration) {
	t.ops.env.Metrics.Governed(rule, event)
	if t.ops.tracing.execution.IsSampled() {
		t.event("policy "+event, telemetry.Rule.String(rule), telemetry.PolicyWait.Int64(wait.Milliseconds()))
	}
}

// sendContext is the context of an operation's send. Its calls carry the trace
// even where they have no span, and then name the nearest ancestor that has.
func (t *trySpan) sendContext() context.Context {
	o := t.ops
	parent := o.tracing.execution
	if !parent.IsValid() {
		return o.at.Ctx
	}
	if o.step.isTraced() {
		parent = t.parent()
	}
	ctx := o.env.Tracer.Operation(o.at.Ctx, t, o.state.Start.Trace.Baggage)
	if t.begin(false) {
		return trace.ContextWithSpan(ctx, t.span)
	}
	return trace.ContextWithSpanContext(ctx, parent)
}

// childTrace places a sub-workflow under the node that calls it. Past the bounds it is not sampled.
func (t *trySpan) childTrace(start *pb.Start) *pb.Trace {
	o := t.ops
	if !o.tracing.execution.IsValid() {
		return nil
	}
	parent := t.parent()
	if !o.step.isTraced() || o.unit >= tracedEach || !t.take() {
		parent = parent.WithTraceFlags(parent.TraceFlags().WithSampled(false))
	}
	return telemetry.Under(parent, start, o.state.Start.Trace.Baggage)
}

// TakeCallSpan implements telemetry.Caller.
func (t *trySpan) TakeCallSpan() bool {
	t.calls++
	return t.span != nil && t.calls <= tracedEach && t.take()
}

// Hide implements telemetry.Caller.
func (t *trySpan) Hide(text string) string { return t.ops.recorder.hide(text) }
