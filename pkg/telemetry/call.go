package telemetry

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"
)

// Caller is the try on whose behalf an operation makes HTTP calls.
type Caller interface {
	// TakeCallSpan reports whether one more call may have a span.
	TakeCallSpan() bool
	// Hide masks the execution's secrets.
	Hide(text string) string
}

type operation struct {
	*Tracer
	Caller
}

type operationKey struct{}

// Operation returns the context for an operation's send. Ctx holds its span, which need not be recorded.
func (t *Tracer) Operation(ctx context.Context, caller Caller, encodedBaggage string) context.Context {
	if encodedBaggage != "" {
		carried, _ := baggage.Parse(encodedBaggage) // it was valid when it was stored
		ctx = baggage.ContextWithBaggage(ctx, carried)
	}
	return context.WithValue(ctx, operationKey{}, operation{t, caller})
}

// Call is one outgoing HTTP exchange. The zero value records nothing.
type Call struct{ span trace.Span }

// StartCall begins an exchange within an operation, after so many earlier ones:
// redirects and challenges. The span never holds the URL's user or query, nor a
// path that a response chose, as any of those may be a token that no mask knows.
func StartCall(ctx context.Context, method string, address *url.URL, earlier int) (context.Context, Call) {
	op, traced := ctx.Value(operationKey{}).(operation)
	if !traced || !op.TakeCallSpan() {
		return ctx, Call{}
	}
	shown := address.Scheme + "://" + address.Host
	if earlier == 0 {
		shown += address.Path
	}
	name, known := knownMethod(method)
	ctx, span := op.recording.Start(ctx, name, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		semconv.HTTPRequestMethodKey.String(known), semconv.URLFull(Text(op.Hide(shown))),
		semconv.ServerAddress(Text(op.Hide(address.Hostname()))), semconv.ServerPort(port(address)),
	))
	if earlier > 0 {
		span.SetAttributes(semconv.HTTPRequestResendCount(earlier))
	}
	return ctx, Call{span}
}

func port(address *url.URL) int {
	if given := address.Port(); given != "" {
		number, _ := strconv.Atoi(given) // a URL's port is digits
		return number
	}
	if address.Scheme == "https" {
		return 443
	}
	return 80
}

// Answered ends an exchange that got a response.
func (c Call) Answered(status int) {
	if c.span == nil {
		return
	}
	c.span.SetAttributes(semconv.HTTPResponseStatusCode(status))
	if status >= http.StatusBadRequest {
		Fail(c.span, strconv.Itoa(status), "")
	}
	c.span.End()
}

// Failed ends an exchange that got none.
func (c Call) Failed(code string) {
	if c.span != nil {
		Fail(c.span, code, "")
		c.span.End()
	}
}

// Inject adds the trace's headers to an operation's request, unless the workflow has set its own traceparent.
func Inject(ctx context.Context, header http.Header) {
	op, traced := ctx.Value(operationKey{}).(operation)
	if traced && header["Traceparent"] == nil {
		op.propagator.Inject(ctx, unsetOnly{propagation.HeaderCarrier(header)})
	}
}

// unsetOnly leaves alone the headers that a request already has.
type unsetOnly struct{ propagation.HeaderCarrier }

func (c unsetOnly) Set(name, value string) {
	if c.Get(name) == "" {
		c.HeaderCarrier.Set(name, value)
	}
}
