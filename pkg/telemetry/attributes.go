package telemetry

import (
	"context"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"
)

// The attributes that no convention covers. docs/observability.md describes them.
const (
	Mode            = attribute.Key("belay.execution.mode")
	Status          = attribute.Key("belay.execution.status")
	Undone          = attribute.Key("belay.execution.undone")
	NotUndone       = attribute.Key("belay.execution.not_undone")
	InDoubt         = attribute.Key("belay.execution.writes_in_doubt")
	WorkflowID      = attribute.Key("belay.workflow.id")
	WorkflowName    = attribute.Key("belay.workflow.name")
	WorkflowVersion = attribute.Key("belay.workflow.version")
	Queue           = attribute.Key("belay.queue")
	Deliveries      = attribute.Key("belay.task.deliveries")
	LinkReason      = attribute.Key("belay.link")
	NodeName        = attribute.Key("belay.node.name")
	NodeType        = attribute.Key("belay.node.type")
	NodeRun         = attribute.Key("belay.node.run")
	ItemsIn         = attribute.Key("belay.node.items_in")
	ItemsOut        = attribute.Key("belay.node.items_out")
	Handled         = attribute.Key("belay.handled_failures")
	Item            = attribute.Key("belay.item")
	Try             = attribute.Key("belay.attempt.number")
	Rule            = attribute.Key("belay.policy.rule")
	PolicyWait      = attribute.Key("belay.policy.wait_ms")
	Approval        = attribute.Key("belay.approval")
	Pause           = attribute.Key("belay.pause")
	RetryDelay      = attribute.Key("belay.attempt.retry_delay_ms")
)

// labelPrefix is followed by the name of one of the execution's labels.
const labelPrefix = "belay.label."

// ExecutionID is text, because ids use all 64 bits.
func ExecutionID(id uint64) attribute.KeyValue {
	return attribute.String("belay.execution.id", strconv.FormatUint(id, 10))
}

// longestText bounds what a user or a third party can put into one attribute.
const longestText = 500

// Text makes outside text fit for a span. It is cut short and repaired: one byte of invalid UTF-8 would make a whole batch unsendable.
func Text(text string) string {
	if len(text) > longestText {
		text = text[:longestText] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

// Fail marks a span as failed. The message must already be masked.
func Fail(span trace.Span, code, message string) {
	span.SetAttributes(semconv.ErrorTypeKey.String(Text(code)))
	span.SetStatus(codes.Error, Text(message))
}

// NoteHandled adds a failure that the workflow went on from, and leaves the span's status alone. The message must already be masked.
func NoteHandled(span trace.Span, item int, code, message string) {
	span.AddEvent("handled failure", trace.WithAttributes(Item.Int(item), semconv.ErrorTypeKey.String(Text(code)), semconv.ExceptionMessage(Text(message))))
}

// Event notes something on the span that ctx is in, if that is recorded: an
// operation's try, a task on a worker, or a request on a scheduler.
func Event(ctx context.Context, name string, attributes ...attribute.KeyValue) {
	if span := trace.SpanFromContext(ctx); span.IsRecording() {
		span.AddEvent(name, trace.WithAttributes(attributes...))
	}
}
