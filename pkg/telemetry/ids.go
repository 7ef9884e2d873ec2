package telemetry

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"

	"go.opentelemetry.io/otel/trace"

	"github.com/belay-engine/belay/pkg/pb"
)

// Encode returns a span's context as journals and tasks hold it, or nil if it is not valid.
func Encode(span trace.SpanContext) *pb.SpanContext {
	if !span.IsValid() {
		return nil
	}
	traceID, spanID := span.TraceID(), span.SpanID()
	return &pb.SpanContext{TraceId: traceID[:], SpanId: spanID[:], Flags: uint32(span.TraceFlags()), State: span.TraceState().String()}
}

// Decode reverses Encode.
func Decode(stored *pb.SpanContext) trace.SpanContext {
	config := trace.SpanContextConfig{TraceFlags: trace.TraceFlags(stored.GetFlags())}
	copy(config.TraceID[:], stored.GetTraceId())
	copy(config.SpanID[:], stored.GetSpanId())
	config.TraceState, _ = trace.ParseTraceState(stored.GetState()) // it was valid when it was stored
	return trace.NewSpanContext(config)
}

// executionIDs derives an execution's ids from its root, which nobody can guess.
// Schedulers that admit the same tick thus begin the same trace.
func executionIDs(start *pb.Start) (trace.TraceID, trace.SpanID) {
	sum := sha256.Sum256(binary.BigEndian.AppendUint64([]byte(start.Root), start.Id))
	return trace.TraceID(sum[:16]), trace.SpanID(sum[16:24])
}

// RunSpan names the span of an execution's node run, the same on every worker.
func RunSpan(execution trace.SpanContext, seq int) trace.SpanContext {
	const oddStride = 0x9e3779b97f4a7c15
	id := execution.SpanID()
	binary.BigEndian.PutUint64(id[:], binary.BigEndian.Uint64(id[:])+uint64(seq+1)*oddStride)
	return execution.WithSpanID(id)
}

// chosenIDs gives a span the ids in its context, or else random ones.
type chosenIDs struct {
	trace trace.TraceID
	span  trace.SpanID
}

type idsKey struct{}

func withIDs(ctx context.Context, traceID trace.TraceID, spanID trace.SpanID) context.Context {
	return context.WithValue(ctx, idsKey{}, chosenIDs{traceID, spanID})
}

func (g chosenIDs) NewIDs(ctx context.Context) (id trace.TraceID, _ trace.SpanID) {
	if chosen, ok := ctx.Value(idsKey{}).(chosenIDs); ok {
		return chosen.trace, chosen.span
	}
	binary.BigEndian.PutUint64(id[:8], rand.Uint64()|1)
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	return id, g.NewSpanID(ctx, id)
}

func (chosenIDs) NewSpanID(ctx context.Context, _ trace.TraceID) (id trace.SpanID) {
	if chosen, ok := ctx.Value(idsKey{}).(chosenIDs); ok {
		return chosen.span
	}
	binary.BigEndian.PutUint64(id[:], rand.Uint64()|1)
	return id
}
