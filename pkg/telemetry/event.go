package telemetry

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// Receive starts the span of a publisher's event, in its trace. It leaves out the subject, whose parameters may be tokens.
func (t *Tracer) Receive(ctx context.Context, header http.Header, deliveries int) (context.Context, Message) {
	if t == nil {
		return ctx, Message{}
	}
	ctx, span := t.sampling.Start(t.Continue(ctx, propagation.HeaderCarrier(header)), "process EVENTS",
		trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(
			attribute.String("messaging.system", "nats"), attribute.String("messaging.destination.name", "EVENTS"),
			attribute.String("messaging.operation.name", "process"), attribute.String("messaging.operation.type", "process"),
			Deliveries.Int(deliveries)))
	return ctx, Message{span}
}
