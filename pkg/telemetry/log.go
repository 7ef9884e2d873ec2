package telemetry

import (
	"context"
	"encoding/hex"
	"io"
	"log/slog"
	"strconv"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
)

// NewLogger returns a logger that writes a line for each record, as key=value pairs or as JSON.
func NewLogger(w io.Writer, level slog.Level, json bool) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if json {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

// Log returns a logger whose lines name an execution and, if it is sampled, its span.
func Log(id uint64, span *pb.SpanContext) *slog.Logger {
	if !span.Sampled() {
		return logger(id, "", "")
	}
	return logger(id, hex.EncodeToString(span.TraceId), hex.EncodeToString(span.SpanId))
}

func logger(id uint64, traceID, spanID string) *slog.Logger {
	// The id is text, because a JSON reader would round it.
	log := slog.With("execution", strconv.FormatUint(id, 10))
	if traceID == "" {
		return log
	}
	return log.With("trace_id", traceID, "span_id", spanID)
}

// LogEnded writes the line of an ended execution: a warning if it leaves an
// operator something to do. It has no error message, which may quote a customer's data.
func LogEnded(s *pb.Summary, needsOperator bool) {
	ctx, level := context.Background(), slog.LevelDebug
	if needsOperator {
		level = slog.LevelWarn
	}
	if !slog.Default().Enabled(ctx, level) {
		return
	}
	fields := []slog.Attr{
		slog.String("status", s.Status.Name()), slog.String("workflow", s.WorkflowId), slog.String("mode", s.Mode),
		slog.Int64("took_ms", time.Duration(s.Stopped-s.Started).Milliseconds()), slog.Int("handled", int(s.Handled)),
	}
	if s.ErrorCode != "" {
		fields = append(fields, slog.String("node", s.Node), slog.String("code", s.ErrorCode))
	}
	if s.HandlerProblem != "" {
		fields = append(fields, slog.String("handler_problem", s.HandlerProblem))
	}
	logger(s.Id, s.TraceId, s.SpanId).LogAttrs(ctx, level, "an execution ended", fields...)
}
