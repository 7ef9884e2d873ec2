package telemetry

import (
	"context"
	"net/http"
	"strconv"

	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"
)

// knownMethod keeps a caller from choosing a span's name.
func knownMethod(method string) (name, attribute string) {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
		http.MethodOptions, http.MethodConnect, http.MethodTrace:
		return method, method
	}
	return "HTTP", "_OTHER"
}

// Serve starts the span of a request, in its caller's trace. Answered ends it.
func (t *Tracer) Serve(r *http.Request) *http.Request {
	if t == nil {
		return r
	}
	name, method := knownMethod(r.Method)
	scheme := "http"
	if r.TLS != nil {
		scheme = "https"
	}
	ctx, _ := t.sampling.Start(t.Continue(r.Context(), propagation.HeaderCarrier(r.Header)), name,
		trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(semconv.HTTPRequestMethodKey.String(method), semconv.URLScheme(scheme)))
	return r.WithContext(ctx)
}

// Routed names a request's span. The route stands for the path as well, whose parameters may be tokens.
func Routed(r *http.Request, prefix, route string) {
	if span := trace.SpanFromContext(r.Context()); span.IsRecording() {
		name, _ := knownMethod(r.Method)
		route = Text(prefix + route)
		span.SetName(name + " " + route)
		span.SetAttributes(semconv.HTTPRoute(route), semconv.URLPath(route))
	}
}

// Answered ends the span that Serve started.
func Answered(ctx context.Context, status int) {
	span := trace.SpanFromContext(ctx)
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(semconv.HTTPResponseStatusCode(status))
	if status >= http.StatusInternalServerError {
		Fail(span, strconv.Itoa(status), "")
	}
	span.End()
}
