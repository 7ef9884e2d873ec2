// Package telemetry is what a process tells about itself: OpenTelemetry traces,
// Prometheus metrics and structured logs. A nil *Tracer or *Metrics does nothing.
//
// An execution outlives any one process, so its span and those of its nodes are
// not held open. Their ids are derived, children name them as parents, and the
// worker that sees one finish exports it with the time at which it began.
package telemetry

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"time"

	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"
)

const (
	scopeName = "github.com/belay-engine/belay"
	// flushWithin keeps a collector that is down from holding up a process's exit.
	flushWithin = 2 * time.Second
)

// Tracer records spans and exports them.
type Tracer struct {
	// sampling asks the configured sampler, once for each execution. All spans
	// within go through recording, so workers cannot disagree and leave holes.
	sampling, recording trace.Tracer
	propagator          propagation.TextMapPropagator
	processor           sdktrace.SpanProcessor
}

// NewTracer returns the tracer that the OTEL_* variables describe, or nil if
// they name no endpoint. As OpenTelemetry asks, a value that it does not know is
// logged and passed over. Getenv must show the real environment, which the SDK reads too.
func NewTracer(ctx context.Context, service string, getenv func(string) string, metrics *Metrics) (*Tracer, error) {
	if !exports(getenv) {
		return nil, nil
	}
	exporter, err := newExporter(ctx, getenv)
	if err != nil {
		return nil, err
	}
	described, err := resource.New(ctx, resource.WithTelemetrySDK(), resource.WithHost(),
		resource.WithAttributes(semconv.ServiceName(service), semconv.ServiceInstanceID(rand.Text())), resource.WithFromEnv())
	if err != nil {
		slog.Warn("part of the traces' resource is left out", "error", err)
	}
	t := &Tracer{propagator: newPropagator(getenv), processor: newProcessor(exporter, getenv, metrics)}
	tracer := func(options ...sdktrace.TracerProviderOption) trace.Tracer {
		options = append(options, sdktrace.WithResource(described), sdktrace.WithSpanProcessor(t.processor), sdktrace.WithIDGenerator(chosenIDs{}))
		return sdktrace.NewTracerProvider(options...).Tracer(scopeName, trace.WithSchemaURL(semconv.SchemaURL))
	}
	t.sampling, t.recording = tracer(), tracer(sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.AlwaysSample())))
	return t, nil
}

func newPropagator(getenv func(string) string) propagation.TextMapPropagator {
	const standard = "tracecontext,baggage"
	propagator, err := autoprop.TextMapPropagator(names(cmp.Or(getenv("OTEL_PROPAGATORS"), standard))...)
	if err != nil {
		slog.Warn("OTEL_PROPAGATORS is not fully understood", "error", err)
	}
	if propagator == nil {
		propagator, _ = autoprop.TextMapPropagator(names(standard)...)
	}
	return propagator
}

// names reads a variable that holds a list.
func names(list string) []string {
	return strings.Fields(strings.ToLower(strings.ReplaceAll(list, ",", " ")))
}

// Close exports the spans that are still queued.
func (t *Tracer) Close() {
	if t == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushWithin)
	defer cancel()
	if errors.Is(t.processor.Shutdown(ctx), context.DeadlineExceeded) {
		slog.Warn("the last spans were not exported in time", "waited", flushWithin)
	}
}

// Begin starts a span in a sampled trace. Its id is random unless one is given.
func (t *Tracer) Begin(parent trace.SpanContext, id trace.SpanID, name string, options ...trace.SpanStartOption) trace.Span {
	ctx := trace.ContextWithSpanContext(context.Background(), parent)
	if id.IsValid() {
		ctx = withIDs(ctx, parent.TraceID(), id)
	}
	_, span := t.recording.Start(ctx, Text(name), options...)
	return span
}
