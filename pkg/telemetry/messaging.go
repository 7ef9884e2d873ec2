package telemetry

import (
	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/belay-engine/belay/pkg/pb"
)

// Message is the sending or the processing of a task. The zero value records nothing.
type Message struct{ Span trace.Span }

func messageAttributes(operation, stream string, task *pb.Task) []attribute.KeyValue {
	return append(make([]attribute.KeyValue, 0, 7),
		attribute.String("messaging.system", "nats"), attribute.String("messaging.destination.name", stream),
		attribute.String("messaging.operation.name", operation), attribute.String("messaging.operation.type", operation),
		Queue.String(task.Queue), ExecutionID(task.Id))
}

// Send starts the span of a task's way to TASKS, under the task's sender, and takes that place.
func (t *Tracer) Send(task *pb.Task) Message {
	if t == nil || !task.Sender.Sampled() {
		return Message{}
	}
	span := t.Begin(Decode(task.Sender), trace.SpanID{}, "send TASKS",
		trace.WithSpanKind(trace.SpanKindProducer), trace.WithAttributes(messageAttributes("send", "TASKS", task)...))
	task.Sender = Encode(span.SpanContext())
	return Message{span}
}

// Process starts the span of a worker's turn at a sampled execution. A signal
// comes from another execution or another trace, so its sender is only linked.
func (t *Tracer) Process(start *pb.Start, task *pb.Task, deliveries int) Message {
	stream := "TASKS"
	if task.Journal != nil && start.Handles != 0 && start.Replay == nil {
		stream = "FAILURES"
	}
	options := []trace.SpanStartOption{
		trace.WithSpanKind(trace.SpanKindConsumer),
		trace.WithAttributes(append(messageAttributes("process", stream, task), Deliveries.Int(deliveries))...),
	}
	parent, sender := Decode(start.Trace.Span), Decode(task.Sender)
	switch {
	case !sender.IsSampled():
	case task.Signal == nil && sender.TraceID() == parent.TraceID():
		parent = sender.WithRemote(true)
	default:
		options = append(options, trace.WithLinks(trace.Link{SpanContext: sender}))
	}
	return Message{t.Begin(parent, trace.SpanID{}, "process "+stream, options...)}
}

// End takes an error of Belay's own, such as a store's. A workflow's failure is not one.
func (m Message) End(err error) {
	if m.Span == nil {
		return
	}
	if err != nil {
		Fail(m.Span, semconv.ErrorTypeOther.Value.AsString(), err.Error())
	}
	m.Span.End()
}
