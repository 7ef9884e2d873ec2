package tracing

import (
	"net"
	"net/http"
	"strings"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"

	"github.com/belay-engine/belay/internal/otlpsink"
	"github.com/belay-engine/belay/internal/sketch"
)

// callOnce runs a workflow that makes one call, and returns that call's headers and the execution's trace id.
func callOnce(t *testing.T, parameters string, env []string, headers ...string) (r rig, sent http.Header, traceID string) {
	r, served := serve(t, env)
	heard := r.heard()
	id := r.Deploy(sketch.Series(sketch.Webhook("in", "lastNode"), sketch.New("Send", "httpRequest", 4.2, `{`+parameters+`"url":"`+r.api.URL+`"}`)).JSON())
	if reply := r.Send(http.MethodPost, "/webhook/in", "{}", headers...); reply.Status != http.StatusOK {
		t.Fatalf("the webhook answered %d %s", reply.Status, reply.Text)
	}
	traceID = traceOf(r.Ended(id, 1)[0])
	served.Server.Close()
	return r, heard()[0], traceID
}

func TestVariablesDecideWhatIsTraced(t *testing.T) {
	unsampled := strings.TrimSuffix(traceparent, "1") + "0"
	for _, test := range []struct {
		name, variable, incoming string
		// flags ends the outgoing traceparent, or is empty if there is none.
		flags string
	}{
		{"no endpoint", "OTEL_EXPORTER_OTLP_ENDPOINT=", traceparent, ""},
		{"disabled", "OTEL_SDK_DISABLED=TRUE", traceparent, ""},
		{"no exporter", "OTEL_TRACES_EXPORTER=none", traceparent, ""},
		{"sampler off", "OTEL_TRACES_SAMPLER=always_off", traceparent, "-00"},
		{"caller not sampled", "OTEL_TRACES_SAMPLER=parentbased_always_on", unsampled, "-00"},
		{"caller overruled", "OTEL_TRACES_SAMPLER=always_on", unsampled, "-01"},
		{"unreadable traceparent", "OTEL_PROPAGATORS=tracecontext,unheard-of", "00-nonsense", "-01"},
	} {
		t.Run(test.name, func(t *testing.T) {
			r, sent, traceID := callOnce(t, "", []string{test.variable}, "traceparent", test.incoming)
			if got := sent.Get("traceparent"); got[max(len(got)-3, 0):] != test.flags {
				t.Errorf("the call has the traceparent %q", got)
			}
			want := 0
			if test.flags == "-01" {
				want = 8
			}
			if len(r.sink.Spans()) != want || len(r.spansOf(traceID)) != want || (traceID == "") != (want == 0) {
				t.Errorf("there are %d spans, and the execution's trace is %q", len(r.sink.Spans()), traceID)
			}
		})
	}
}

func TestPropagatorsCanBeChosen(t *testing.T) {
	_, sent, traceID := callOnce(t, "", []string{"OTEL_PROPAGATORS=b3"}, "b3", callerTrace+"-"+callerSpan+"-1")
	if traceID != callerTrace || !strings.HasPrefix(sent.Get("b3"), callerTrace) || sent.Get("traceparent") != "" {
		t.Errorf("the trace is %q, and the call has %v", traceID, sent)
	}
}

func TestAWorkflowsOwnTraceparentStands(t *testing.T) {
	own := `"sendHeaders":true,"headerParameters":{"parameters":[{"name":"traceparent","value":"mine"}]},`
	_, sent, _ := callOnce(t, own, nil, "traceparent", traceparent, "tracestate", "shop=7")
	if got := sent.Values("traceparent"); len(got) != 1 || got[0] != "mine" || sent.Get("tracestate") != "" {
		t.Errorf("the call has %v", sent)
	}
}

func TestExportOverGRPC(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	sink, service := &otlpsink.Sink{}, grpc.NewServer()
	collector.RegisterTraceServiceServer(service, sink)
	go func() { _ = service.Serve(listener) }()
	defer service.Stop()

	callOnce(t, "", []string{
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://" + listener.Addr().String(), "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_SERVICE_NAME=shop",
	})
	if spans := sink.Spans(); len(spans) != 8 || spans[0].Attribute("service.name") != "shop" {
		t.Errorf("the collector got %v", spans)
	}
}
