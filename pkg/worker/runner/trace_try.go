package runner

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/telemetry"
)

// attemptSpan is a try's span. It begins only once the try does something worth
// showing: it sends an operation, fails, or succeeds after a failure.
type attemptSpan struct {
	ops   *operations
	began time.Time
	span  trace.Span
	calls int
	// within is the span of the turn or the tool's call that the try serves, if that has one.
	within trace.SpanContext
}

// parent is the span that the try, and a sub-workflow that it starts, lie under.
func (a *attemptSpan) parent() trace.SpanContext {
	if a.within.IsValid() {
		return a.within
	}
	return telemetry.RunSpan(a.ops.tracing.execution, a.ops.step.Seq)
}

// take gives a few spans free to the first item of a node's first run, until
// that parks, so that a long loop does not hide what comes after it.
func (a *attemptSpan) take() bool {
	s := a.ops.step
	free := s.Run == 0 && a.ops.unit == 0 && !s.started.Before(s.tracing.taskBegan) && s.spans.free.Add(1) <= tracedEach
	return free || s.tracing.takeSpare()
}

// begin reports whether the try has a span.
func (a *attemptSpan) begin(failed bool) bool {
	o, s := a.ops, a.ops.step
	if a.span != nil {
		return true
	}
	if !s.isTraced() || o.try > tracedEach {
		return false
	}
	shown := o.unit < tracedEach || failed && s.spans.furtherFailures.Add(1) <= tracedEach
	if !shown || !a.take() {
		return false
	}
	a.span = o.env.Tracer.Begin(a.parent(), trace.SpanID{}, "attempt",
		trace.WithTimestamp(a.began), trace.WithAttributes(telemetry.Item.Int(int(s.Units[o.unit])), telemetry.Try.Int(int(o.try))))
	return true
}

func (a *attemptSpan) end() {
	if a.span != nil {
		a.span.End()
	}
}

// observe takes an attempt as it is journaled, with its secrets masked.
func (a *attemptSpan) observe(attempt *pb.Attempt) {
	failure := attempt.Error
	if failure != nil {
		a.ops.env.Metrics.TryFailed(a.ops.node.Type, attempt.Retried)
	}
	if !a.begin(failure != nil) || failure == nil {
		return
	}
	telemetry.Fail(a.span, a.Hide(failure.Code), failure.Message)
	if attempt.Retried {
		a.span.SetAttributes(telemetry.RetryDelay.Int64(time.Duration(attempt.Delay).Milliseconds()))
	}
}

// event notes something that befell this try on its span.
func (a *attemptSpan) event(name string, attributes ...attribute.KeyValue) {
	if a.begin(false) {
		a.span.AddEvent(name, trace.WithAttributes(attributes...))
	}
}

// notify counts what a rule or a pause did to a call, and notes it on the span.
func (a *attemptSpan) notify(event, rule string, wait time.Duration) {
	a.ops.env.Metrics.Governed(rule, event)
	if a.ops.tracing.execution.IsSampled() {
		a.event("policy "+event, telemetry.Rule.String(rule), telemetry.PolicyWait.Int64(wait.Milliseconds()))
	}
}

// sendContext is the context of an operation's send. Its calls carry the trace
// even where they have no span, and then name the nearest ancestor that has.
func (a *attemptSpan) sendContext() context.Context {
	o := a.ops
	parent := o.tracing.execution
	if !parent.IsValid() {
		return o.at.Ctx
	}
	if o.step.isTraced() {
		parent = a.parent()
	}
	ctx := o.env.Tracer.Operation(o.at.Ctx, a, o.state.Start.Trace.Baggage)
	if a.begin(false) {
		return trace.ContextWithSpan(ctx, a.span)
	}
	return trace.ContextWithSpanContext(ctx, parent)
}

// childTrace places a sub-workflow under the node that calls it. Past the bounds it is not sampled.
func (a *attemptSpan) childTrace(start *pb.Start) *pb.Trace {
	o := a.ops
	if !o.tracing.execution.IsValid() {
		return nil
	}
	parent := a.parent()
	if !o.step.isTraced() || o.unit >= tracedEach || !a.take() {
		parent = parent.WithTraceFlags(parent.TraceFlags().WithSampled(false))
	}
	return telemetry.Under(parent, start, o.state.Start.Trace.Baggage)
}

// TakeCallSpan implements telemetry.Caller.
func (a *attemptSpan) TakeCallSpan() bool {
	a.calls++
	return a.span != nil && a.calls <= tracedEach && a.take()
}

// Hide implements telemetry.Caller.
func (a *attemptSpan) Hide(text string) string { return a.ops.recorder.hide(text) }
