package tracing

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/belay-engine/belay/internal/otlpsink"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/server"
)

func items(count int) sketch.Node {
	return sketch.Code("Items", fmt.Sprintf("return Array.from({length: %d}, (_, n) => ({json: {n}}))", count))
}

// traced runs a workflow once in the caller's trace, and checks that every span of it has its parent.
func traced(t *testing.T, build func(rig) *sketch.Workflow) rig {
	r, served := serve(t, nil, func(o *server.Options) { o.Limits.FailuresInARow = 10_000 })
	id := r.Deploy(build(r).JSON())
	r.Send(http.MethodPost, "/webhook/in", "{}", "traceparent", traceparent)
	r.Ended(id, 1)
	served.Server.Close()
	known := map[string]bool{callerSpan: true}
	for _, span := range r.sink.Spans() {
		if known[span.ID()] || span.Trace() != callerTrace {
			t.Errorf("%q came twice, or in another trace", span.Name)
		}
		known[span.ID()] = true
	}
	for _, span := range r.sink.Spans() {
		if !known[span.Parent()] {
			t.Errorf("%q has no parent", span.Name)
		}
	}
	return r
}

func (r rig) wantCounts(want map[string]int) {
	r.T.Helper()
	for name, count := range want {
		if got := len(r.named(callerTrace, name)); got != count {
			r.T.Errorf("%d spans are named %q, not %d", got, name, count)
		}
	}
}

func TestManyItemsMakeFewSpans(t *testing.T) {
	var heard func() []http.Header
	r := traced(t, func(r rig) *sketch.Workflow {
		heard = r.heard()
		// The items from 200 on fail.
		send := sketch.Request("Send", "GET", r.api.URL+"/status/{{ $json.n < 200 ? 200 : 503 }}").ErrorOutput()
		return sketch.Series(sketch.Webhook("in", "lastNode"), items(300), send)
	})
	r.wantCounts(map[string]int{"attempt": 40, "GET": 20, "node Send": 1})
	if node := r.named(callerTrace, "node Send")[0]; node.Attribute("belay.handled_failures") != "100" || len(node.Events) != 20 {
		t.Errorf("the node's span is %v", node)
	}
	known := map[string]bool{}
	for _, span := range r.sink.Spans() {
		known["00-"+callerTrace+"-"+span.ID()+"-01"] = true
	}
	for _, header := range heard() {
		if !known[header.Get("traceparent")] {
			t.Fatalf("a call has the traceparent %q, which names no span", header.Get("traceparent"))
		}
	}
}

func TestALongLoopMakesFewSpans(t *testing.T) {
	r := traced(t, func(r rig) *sketch.Workflow {
		return sketch.Series(sketch.Webhook("in", "lastNode"), items(1100), sketch.New("Loop", "splitInBatches", 3, `{}`),
			sketch.Request("After", "GET", r.api.URL+"/echo").With(`{"executeOnce":true}`)).
			Branch("Loop", 1, sketch.NoOp("Fine"), sketch.Fail("Handled", "no").With(`{"onError":"continueRegularOutput"}`)).Wire("Handled", 0, "Loop", 0)
	})
	// The first item of a node's first run is free, and 49 attempts and 951 later runs use up the spare spans.
	r.wantCounts(map[string]int{"node Loop": 50, "node Fine": 50, "node Handled": 50 + 951, "node After": 1, "GET": 1})
}

func TestManySubWorkflowsMakeFewSpans(t *testing.T) {
	r := traced(t, func(r rig) *sketch.Workflow {
		child := r.Deploy(sketch.Series(sketch.Called(), sketch.NoOp("Inner")).JSON())
		return sketch.Series(sketch.Webhook("in", "lastNode"), items(110), sketch.Call("Call", child, "each"))
	})
	r.wantCounts(map[string]int{"node Call": 1, "node Inner": 20, "process TASKS": 100 + 20})
}

func TestAnExecutionsSpanHasItsLabels(t *testing.T) {
	r := traced(t, func(rig) *sketch.Workflow {
		return sketch.Series(sketch.Webhook("in", "lastNode"), sketch.Code("Label", "$execution.customData.set('order', 1234); return [{}]"))
	})
	if !slices.ContainsFunc(r.sink.Spans(), func(span otlpsink.Span) bool { return span.Attribute("belay.label.order") == "1234" }) {
		t.Error("no span has the label")
	}
}
