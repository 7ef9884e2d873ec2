package telemetry

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// exports reads the switches that the SDK leaves to its user.
func exports(getenv func(string) string) bool {
	if strings.EqualFold(strings.TrimSpace(getenv("OTEL_SDK_DISABLED")), "true") {
		return false
	}
	exporters := names(cmp.Or(getenv("OTEL_TRACES_EXPORTER"), "otlp"))
	for _, name := range exporters {
		if name != "otlp" && name != "none" {
			slog.Warn("OTEL_TRACES_EXPORTER can only be otlp or none", "ignored", name)
		}
	}
	return slices.Contains(exporters, "otlp") && otlpSetting(getenv, "ENDPOINT") != ""
}

func otlpSetting(getenv func(string) string, name string) string {
	return strings.TrimSpace(cmp.Or(getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), getenv("OTEL_EXPORTER_OTLP_"+name)))
}

// newExporter does not connect, so a collector that is down stops nothing.
func newExporter(ctx context.Context, getenv func(string) string) (sdktrace.SpanExporter, error) {
	switch protocol := strings.ToLower(otlpSetting(getenv, "PROTOCOL")); protocol {
	case "grpc":
		return otlptracegrpc.New(ctx)
	case "", "http/protobuf", "http/json":
	default:
		slog.Warn("OTEL_EXPORTER_OTLP_PROTOCOL can only be grpc, http/protobuf or http/json", "ignored", protocol)
	}
	return otlptracehttp.New(ctx)
}

// newProcessor batches spans, and drops them sooner than slow an execution. The
// SDK's own defaults hold what a busy worker records in a twentieth of a second.
func newProcessor(exporter sdktrace.SpanExporter, getenv func(string) string, metrics *Metrics) sdktrace.SpanProcessor {
	var options []sdktrace.BatchSpanProcessorOption
	if getenv("OTEL_BSP_MAX_QUEUE_SIZE") == "" {
		options = append(options, sdktrace.WithMaxQueueSize(32768))
	}
	if getenv("OTEL_BSP_SCHEDULE_DELAY") == "" {
		options = append(options, sdktrace.WithBatchTimeout(time.Second))
	}
	counted := &countedExporter{SpanExporter: exporter, exported: metrics.Counter("spans_exported_total", "Spans that the collector took.").WithLabelValues()}
	return countedProcessor{
		SpanProcessor: sdktrace.NewBatchSpanProcessor(counted, options...),
		recorded:      metrics.Counter("spans_recorded_total", "Spans that ended. Those that are never exported were dropped.").WithLabelValues(),
	}
}

type countedProcessor struct {
	sdktrace.SpanProcessor
	recorded prometheus.Counter
}

func (p countedProcessor) OnEnd(span sdktrace.ReadOnlySpan) {
	p.recorded.Inc()
	p.SpanProcessor.OnEnd(span)
}

// countedExporter logs an outage once. The processor never calls it twice at a time.
type countedExporter struct {
	sdktrace.SpanExporter
	exported prometheus.Counter
	failing  bool
}

func (e *countedExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	err := e.SpanExporter.ExportSpans(ctx, spans)
	switch {
	case err != nil && !e.failing:
		slog.Warn("spans cannot be exported, and are dropped", "error", err)
	case err == nil && e.failing:
		slog.Info("spans are exported again")
	}
	if e.failing = err != nil; !e.failing {
		e.exported.Add(float64(len(spans)))
	}
	return nil
}
