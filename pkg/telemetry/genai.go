package telemetry

import (
	"cmp"
	"context"
	"encoding/binary"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/belay-engine/belay/pkg/pb"
)

// The names of OpenTelemetry's conventions for generative AI, as of their version 1.41.
const (
	genAIOperation    = attribute.Key("gen_ai.operation.name")
	genAIProvider     = attribute.Key("gen_ai.provider.name")
	genAIModel        = attribute.Key("gen_ai.request.model")
	genAIInputTokens  = attribute.Key("gen_ai.usage.input_tokens")
	genAIOutputTokens = attribute.Key("gen_ai.usage.output_tokens")
	genAIAgent        = attribute.Key("gen_ai.agent.name")
	genAITool         = attribute.Key("gen_ai.tool.name")
	genAIToolType     = attribute.Key("gen_ai.tool.type")

	chat, executeTool, invokeAgent = "chat", "execute_tool", "invoke_agent"
)

// NewSpanID returns a random id for a span that is exported later.
func NewSpanID() []byte {
	id := chosenIDs{}.NewSpanID(context.Background(), trace.TraceID{})
	return id[:]
}

// AgentSpan names the span of an agent's work on an item, under a node's run or a tool's call, the same on every worker.
func AgentSpan(parent trace.SpanContext, item uint32) trace.SpanContext {
	const oddStride = 0xc2b2ae3d27d4eb4f
	id := parent.SpanID()
	binary.BigEndian.PutUint64(id[:], binary.BigEndian.Uint64(id[:])+(uint64(item)+1)*oddStride)
	return parent.WithSpanID(id)
}

// Called exports the span of a model's turn or a tool's call. It holds nothing of what was said. Hide masks secrets.
func (t *Tracer) Called(parent trace.SpanContext, id trace.SpanID, call *pb.SubCall, isTurn bool, hide func(string) string) {
	tool := cmp.Or(call.Tool, call.Node)
	operation, subject, kind := executeTool, tool, trace.SpanKindInternal
	attributes := []attribute.KeyValue{genAITool.String(Text(tool)), genAIToolType.String("function")}
	if isTurn {
		operation, subject, kind, attributes = chat, call.Model, trace.SpanKindClient, usage(call)
	}
	span := t.Begin(parent, id, strings.TrimSpace(operation+" "+subject), trace.WithSpanKind(kind), trace.WithTimestamp(time.Unix(0, call.Started)),
		trace.WithAttributes(genAIOperation.String(operation), NodeName.String(Text(call.Node))), trace.WithAttributes(attributes...))
	if approval := call.Approval; approval != nil {
		span.SetAttributes(Rule.String(approval.Rule), Approval.String(approval.State.Name()))
	}
	endAt(span, time.Unix(0, call.Started+call.Took), call.Error, hide)
}

// Agent is an agent's work on one item.
type Agent struct {
	Name string
	Item uint32
	// Calls are its own turns and tools' calls, of which there is at least one.
	Calls []*pb.SubCall
	Ended time.Time
	Error *pb.Error
}

// Invoked exports an agent's span.
func (t *Tracer) Invoked(parent trace.SpanContext, id trace.SpanID, agent Agent, hide func(string) string) {
	var all pb.SubCall
	for _, call := range agent.Calls {
		all.Provider, all.Model = cmp.Or(all.Provider, call.Provider), cmp.Or(all.Model, call.Model)
		all.InputTokens += call.InputTokens
		all.OutputTokens += call.OutputTokens
	}
	span := t.Begin(parent, id, invokeAgent+" "+agent.Name, trace.WithTimestamp(time.Unix(0, agent.Calls[0].Started)), trace.WithAttributes(usage(&all)...),
		trace.WithAttributes(genAIOperation.String(invokeAgent), genAIAgent.String(Text(agent.Name)), Item.Int(int(agent.Item))))
	endAt(span, agent.Ended, agent.Error, hide)
}

// usage leaves out what is not known, as after a turn that failed.
func usage(call *pb.SubCall) (attributes []attribute.KeyValue) {
	if call.Provider != "" {
		attributes = append(attributes, genAIProvider.String(call.Provider), genAIModel.String(Text(call.Model)))
	}
	if call.InputTokens+call.OutputTokens > 0 {
		attributes = append(attributes, genAIInputTokens.Int64(int64(call.InputTokens)), genAIOutputTokens.Int64(int64(call.OutputTokens)))
	}
	return attributes
}

func endAt(span trace.Span, at time.Time, failure *pb.Error, hide func(string) string) {
	if failure != nil {
		Fail(span, hide(failure.Code), failure.Message)
	}
	span.End(trace.WithTimestamp(at))
}
