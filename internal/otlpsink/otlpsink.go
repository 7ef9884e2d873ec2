// Package otlpsink receives spans as an OpenTelemetry collector would, for tests.
package otlpsink

import (
	"context"
	"encoding/hex"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// Span is a received span, with the attributes of its process.
type Span struct {
	*otlp.Span
	Resource []*common.KeyValue
}

// Trace returns the trace's id in hex.
func (s Span) Trace() string { return hex.EncodeToString(s.TraceId) }

// ID returns the span's id in hex.
func (s Span) ID() string { return hex.EncodeToString(s.SpanId) }

// Parent returns the parent's id in hex, or "".
func (s Span) Parent() string { return hex.EncodeToString(s.ParentSpanId) }

// Failed reports whether the status is an error.
func (s Span) Failed() bool { return s.Status.GetCode() == otlp.Status_STATUS_CODE_ERROR }

// Attribute returns an attribute of the span or its process as text, or "".
func (s Span) Attribute(key string) string {
	return Value(slices.Concat(s.Attributes, s.Resource), key)
}

// Value returns an attribute that is a text or a whole number, or "".
func Value(attributes []*common.KeyValue, key string) string {
	for _, attribute := range attributes {
		if attribute.Key != key {
			continue
		}
		if number, ok := attribute.Value.Value.(*common.AnyValue_IntValue); ok {
			return strconv.FormatInt(number.IntValue, 10)
		}
		return attribute.Value.GetStringValue()
	}
	return ""
}

// Sink is an OTLP/HTTP handler and an OTLP/gRPC service. The zero value is ready.
type Sink struct {
	collector.UnimplementedTraceServiceServer

	mu    sync.Mutex
	spans []Span
}

// Spans returns all that has come so far.
func (s *Sink) Spans() []Span {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.spans)
}

// Export keeps a batch.
func (s *Sink) Export(_ context.Context, batch *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, process := range batch.ResourceSpans {
		for _, scope := range process.ScopeSpans {
			for _, span := range scope.Spans {
				s.spans = append(s.spans, Span{span, process.Resource.GetAttributes()})
			}
		}
	}
	return &collector.ExportTraceServiceResponse{}, nil
}

func (s *Sink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var batch collector.ExportTraceServiceRequest
	body, err := io.ReadAll(r.Body)
	if err != nil || r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &batch) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	_, _ = s.Export(r.Context(), &batch)
}
