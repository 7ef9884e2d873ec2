package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/belay-engine/belay/pkg/pb"
)

// Continue returns ctx in the trace that a request's or a message's headers name, if any.
func (t *Tracer) Continue(ctx context.Context, headers propagation.TextMapCarrier) context.Context {
	if t == nil {
		return ctx
	}
	return t.propagator.Extract(ctx, headers)
}

// Open places a new execution under the span in ctx, or at the root of a trace, and decides whether it is sampled.
func (t *Tracer) Open(ctx context.Context, start *pb.Start) *pb.Trace {
	if t == nil {
		return nil
	}
	parent := trace.SpanContextFromContext(ctx)
	opened := Under(parent, start, baggage.FromContext(ctx).String())
	if !parent.IsValid() || parent.IsRemote() {
		traceID, spanID := executionIDs(start)
		// This span only carries the sampler's word. It is never ended, and so never exported.
		_, asked := t.sampling.Start(withIDs(ctx, traceID, spanID), "execution")
		opened.Span = Encode(asked.SpanContext())
	}
	return opened
}

// Under places a new execution under one of Belay's own spans, and samples it if that is.
func Under(parent trace.SpanContext, start *pb.Start, baggage string) *pb.Trace {
	_, spanID := executionIDs(start)
	placed := &pb.Trace{Span: Encode(parent.WithSpanID(spanID)), Baggage: baggage}
	if parentID := parent.SpanID(); parentID.IsValid() {
		placed.ParentSpanId = parentID[:]
	}
	return placed
}

// Follow begins a trace for an error workflow or a replay, with a link to the
// failed execution. It is always sampled if that was, so that the trace has its end.
func (t *Tracer) Follow(failed, start *pb.Start) *pb.Trace {
	opened := t.Open(context.Background(), start)
	if opened != nil && failed.Trace != nil {
		opened.Link, opened.Baggage = failed.Trace.Span, failed.Trace.Baggage
		opened.Span.Flags |= failed.Trace.Span.GetFlags() & uint32(trace.FlagsSampled)
	}
	return opened
}

// Ended exports the span of an execution, if it is sampled.
func (t *Tracer) Ended(start *pb.Start, summary *pb.Summary) {
	if t == nil || !start.Trace.GetSpan().Sampled() {
		return
	}
	own := Decode(start.Trace.Span)
	var parentID trace.SpanID
	copy(parentID[:], start.Trace.ParentSpanId)
	options := []trace.SpanStartOption{trace.WithTimestamp(time.Unix(0, summary.Started)), trace.WithAttributes(
		ExecutionID(summary.Id), Mode.String(summary.Mode), Status.String(summary.Status.Name()), Handled.Int(int(summary.Handled)),
		WorkflowID.String(summary.WorkflowId), WorkflowName.String(Text(summary.WorkflowName)), WorkflowVersion.String(summary.VersionId),
	)}
	if link := start.Trace.Link; link != nil {
		reason := []attribute.KeyValue{LinkReason.String("handles"), ExecutionID(summary.Handles)}
		if summary.RetryOf != 0 {
			reason = []attribute.KeyValue{LinkReason.String("replays"), ExecutionID(summary.RetryOf)}
		}
		options = append(options, trace.WithLinks(trace.Link{SpanContext: Decode(link), Attributes: reason}))
	}
	span := t.Begin(own.WithSpanID(parentID), own.SpanID(), "workflow "+summary.WorkflowName, options...)
	for name, value := range summary.Labels {
		span.SetAttributes(attribute.String(labelPrefix+name, value))
	}
	if summary.Undone+summary.NotUndone > 0 {
		span.SetAttributes(Undone.Int(int(summary.Undone)), NotUndone.Int(int(summary.NotUndone)))
	}
	if summary.InDoubt > 0 {
		span.SetAttributes(InDoubt.Int(int(summary.InDoubt)))
	}
	if summary.Status == pb.Status_STATUS_ERROR {
		span.SetAttributes(NodeName.String(Text(summary.Node)))
		Fail(span, summary.ErrorCode, summary.ErrorMessage)
	}
	span.End(trace.WithTimestamp(time.Unix(0, summary.Stopped)))
}
