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
	began time.Time
	span  trace.Span
	calls int
}

// takeSpan gives a few spans free to the first item of a node's first run, until
// that parks, so that a long loop does not hide what comes after it.
func (t *try) takeSpan() bool {
	s, tracing := t.step, &t.runner.tracing
	free := s.run == 0 && t.unit == 0 && !s.started.Before(tracing.taskBegan) && s.freeSpans.Add(1) <= tracedEach
	return free || tracing.takeSpare()
}

// beginAttempt reports whether the try has a span.
func (t *try) beginAttempt(failed bool) bool {
	r, s := t.runner, t.step
	if t.attempt.span != nil {
		return true
	}
	if s == nil || !r.tracesRun(s) || t.number > tracedEach {
		return false
	}
	shown := t.unit < tracedEach || failed && s.furtherFailures.Add(1) <= tracedEach
	if !shown || !t.takeSpan() {
		return false
	}
	t.attempt.span = r.env.Tracer.Begin(telemetry.RunSpan(r.tracing.execution, s.seq), trace.SpanID{}, "attempt",
		trace.WithTimestamp(t.attempt.began), trace.WithAttributes(telemetry.Item.Int(int(s.units[t.unit])), telemetry.Try.Int(int(t.number))))
	return true
}

func (t *try) endAttempt() {
	if t.attempt.span != nil {
		t.attempt.span.End()
	}
}

// observeAttempt takes an attempt as it is journaled, with its secrets masked.
func (t *try) observeAttempt(attempt *pb.Attempt) {
	failure := attempt.Error
	if failure != nil && t.runner.commits.writing != nil { // a rehearsal is no attempt
		t.runner.env.Metrics.TryFailed(t.node.Type, attempt.Retried)
	}
	if !t.beginAttempt(failure != nil) || failure == nil {
		return
	}
	telemetry.Fail(t.attempt.span, t.Hide(failure.Code), failure.Message)
	if attempt.Retried {
		t.attempt.span.SetAttributes(telemetry.RetryDelay.Int64(time.Duration(attempt.Delay).Milliseconds()))
	}
}

// event notes something that befell this try on its span.
func (t *try) event(name string, attributes ...attribute.KeyValue) {
	if t.beginAttempt(false) {
		t.attempt.span.AddEvent(name, trace.WithAttributes(attributes...))
	}
}

// sendContext is the context of an operation's send. Its calls carry the trace
// even where they have no span, and then name the nearest ancestor that has.
func (t *try) sendContext() context.Context {
	r := t.runner
	parent := r.tracing.execution
	if !parent.IsValid() {
		return t.Ctx
	}
	if r.tracesRun(t.step) {
		parent = telemetry.RunSpan(parent, t.step.seq)
	}
	ctx := r.env.Tracer.Operation(t.Ctx, t, r.State.Start.Trace.Baggage)
	if t.beginAttempt(false) {
		return trace.ContextWithSpan(ctx, t.attempt.span)
	}
	return trace.ContextWithSpanContext(ctx, parent)
}

// TakeCallSpan implements telemetry.Caller.
func (t *try) TakeCallSpan() bool {
	t.attempt.calls++
	return t.attempt.span != nil && t.attempt.calls <= tracedEach && t.takeSpan()
}

// Hide implements telemetry.Caller.
func (t *try) Hide(text string) string { return t.runner.hide(text) }
