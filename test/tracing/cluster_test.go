package tracing

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/belay-engine/belay/internal/otlpsink"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestCluster(t *testing.T) {
	c := startCluster(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, cluster)
	}{
		{"a retry, a fallback, a failure, its error workflow and its replay", testFailure},
		{"a wait and a sub-workflow, across a worker's restart", testWait},
		{"secrets", testSecrets},
		{"the dashboard and the alerts name real metrics", testQueries}, // last, as it needs all the above to have happened
	} {
		t.Run(test.name, func(t *testing.T) {
			c.Client = c.With(t)
			test.run(t, c)
		})
	}
}

func traceOf(execution *item.Object) string {
	return item.Text(item.At(execution, "tracingContext", "traceId"))
}

// heard notes the traceparent of each call that the API gets.
func (r rig) heard() func() []http.Header {
	var mu sync.Mutex
	var headers []http.Header
	r.api.Intercept = func(_ http.ResponseWriter, request *http.Request, _ standin.Call) bool {
		mu.Lock()
		defer mu.Unlock()
		headers = append(headers, request.Header)
		return false
	}
	return func() []http.Header {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(headers)
	}
}

func testFailure(t *testing.T, c cluster) {
	heard := c.heard()
	handler := c.Deploy(sketch.Series(sketch.ErrorTrigger(), sketch.Request("Alert", "POST", c.api.URL+"/echo")).JSON())
	id := c.Deploy(sketch.Series(
		sketch.Webhook("order", "lastNode"),
		sketch.Request("Flaky", "POST", c.api.URL+"/flaky/1").Retrying(3, 10),
		sketch.Request("Primary", "POST", c.api.URL+"/status/503").ErrorOutput(),
	).Branch("Primary", 1,
		sketch.Request("Backup", "POST", c.api.URL+"/echo"),
		sketch.Request("Last", "POST", c.api.URL+"/flaky/1?status=500"),
	).HandledBy(handler).JSON())

	c.Send(http.MethodPost, "/webhook/order", "{}", "traceparent", traceparent, "tracestate", "shop=7", "baggage", "tenant=acme")
	c.wantTree(callerTrace, callerSpan, `
POST /webhook/order @scheduler !500
  workflow Sketch @tasks !http_500
    node In
    send TASKS @scheduler
      process TASKS @tasks
        node Flaky
          attempt !http_503
            POST !503
          attempt
            POST
        node Primary (handled failure http_503)
          attempt !http_503
            POST !503
        node Backup
          attempt
            POST
        node Last !http_500
          attempt !http_500
            POST !500
`)
	for i, call := range c.named(callerTrace, "POST") {
		header := heard()[i]
		if header.Get("traceparent") != "00-"+callerTrace+"-"+call.ID()+"-01" || header.Get("tracestate") != "shop=7" || header.Get("baggage") != "tenant=acme" {
			t.Errorf("call %d has the span %s, and the headers %v", i, call.ID(), header)
		}
	}
	failed, failedSpan := c.Ended(id, 1)[0], c.named(callerTrace, "workflow Sketch")[0]
	if got := item.Text(item.At(failed, "tracingContext", "traceparent")); got != "00-"+callerTrace+"-"+failedSpan.ID()+"-01" {
		t.Errorf("the API gives the traceparent %q", got)
	}
	c.wantAttributes(failed.Text("id"))
	c.wantLogLine(failed.Text("id"), failedSpan)

	handlerTrace := traceOf(c.Ended(handler, 1)[0])
	c.wantTree(handlerTrace, "", `
workflow Sketch @errors
  node Error Trigger
  process FAILURES
    node Alert
      attempt
        POST
`)
	c.wantLink(c.named(handlerTrace, "workflow Sketch")[0], failedSpan, "handles")

	// The replay needs no confirmation, so another traceparent has not made another request.
	replayTrace := traceOf(c.API(http.MethodPost, "executions/"+failed.Text("id")+"/retry", "{}"))
	c.wantTree(replayTrace, "", `
workflow Sketch @tasks
  send TASKS @scheduler
    process TASKS @tasks
      node Last
        attempt
          POST
`)
	c.wantLink(c.named(replayTrace, "workflow Sketch")[0], failedSpan, "replays")
	calls := c.api.Calls()
	if first, again := calls[4], calls[len(calls)-1]; first.IdempotencyKey != again.IdempotencyKey {
		t.Errorf("the replay changed the key from %s to %s", first.IdempotencyKey, again.IdempotencyKey)
	}
}

func (c cluster) wantAttributes(executionID string) {
	for name, want := range map[string]map[string]string{
		"POST /webhook/order": {"http.route": "/webhook/order", "http.response.status_code": "500", "service.name": "belay-scheduler"},
		"workflow Sketch":     {"belay.execution.id": executionID, "belay.execution.status": "error", "belay.handled_failures": "1", "belay.node.name": "Last"},
		"send TASKS":          {"messaging.system": "nats", "messaging.operation.type": "send", "messaging.destination.name": "TASKS"},
		"process TASKS":       {"messaging.operation.type": "process", "belay.queue": "default", "service.name": "belay-worker"},
		"node Primary":        {"belay.node.type": "n8n-nodes-base.httpRequest", "belay.node.items_in": "1", "belay.handled_failures": "1"},
		"attempt":             {"belay.attempt.number": "1", "belay.attempt.retry_delay_ms": "10"},
		"POST":                {"http.request.method": "POST", "url.full": c.api.URL + "/flaky/1", "http.response.status_code": "503"},
	} {
		for key, value := range want {
			if got := c.named(callerTrace, name)[0].Attribute(key); got != value {
				c.T.Errorf("%s of %q is %q, not %q", key, name, got, value)
			}
		}
	}
}

func (c cluster) wantLogLine(executionID string, span otlpsink.Span) {
	type fields struct {
		Level, Execution, Code string
		Trace                  string `json:"trace_id"`
		Span                   string `json:"span_id"`
	}
	want := fields{"WARN", executionID, "http_500", span.Trace(), span.ID()}
	testbed.Eventually(c.T, "the failure's log line", func() bool {
		log, _ := os.ReadFile(c.tasks.LogFile())
		for line := range bytes.Lines(log) {
			var got fields
			if json.Unmarshal(line, &got) == nil && got == want {
				return true
			}
		}
		return false
	})
}

func (r rig) wantLink(from, to otlpsink.Span, reason string) {
	r.T.Helper()
	if len(from.Links) != 1 || !bytes.Equal(from.Links[0].TraceId, to.TraceId) || !bytes.Equal(from.Links[0].SpanId, to.SpanId) ||
		otlpsink.Value(from.Links[0].Attributes, "belay.link") != reason {
		r.T.Errorf("%q should link to %q as %q, and has %v", from.Name, to.Name, reason, from.Links)
	}
}

func testWait(t *testing.T, c cluster) {
	child := c.Deploy(sketch.Series(sketch.Called(), sketch.Request("Inner", "GET", c.api.URL+"/redirect/302")).JSON())
	id := c.Deploy(sketch.Series(
		sketch.Webhook("approval", "onReceived"),
		sketch.Request("Ask", "GET", c.api.URL+"/echo?resume={{ encodeURIComponent($execution.resumeUrl) }}"),
		sketch.New("Approval", "wait", 1.1, `{"resume":"webhook"}`),
		sketch.Wait("Pause", 1.5),
		sketch.Call("Call", child, "once"),
	).JSON())
	c.Send(http.MethodPost, "/webhook/approval", "{}")
	testbed.Eventually(t, "the wait", func() bool { return len(c.List("executions?status=waiting&workflowId="+id)) == 1 })
	calls := c.api.Calls()
	resumeURL := calls[len(calls)-1].Query("resume")
	if err := c.tasks.Stop(); err != nil {
		t.Fatal(err)
	}

	// With no worker, the call's task stays queued.
	const approverTrace = "11111111111111111111111111111111"
	var resuming sync.WaitGroup
	defer resuming.Wait()
	resuming.Go(func() {
		_, _ = c.Try(http.MethodGet, resumeURL, "", "traceparent", "00-"+approverTrace+"-"+callerSpan+"-01")
	})
	c.wantAtLeast(c.scheduler.Address, `belay_queue_depth{queue="default"}`, 1)
	c.wantAtLeast(c.scheduler.Address, `belay_queue_oldest_task_age_seconds{queue="default"}`, 0.1)
	c.wantAtLeast(c.scheduler.Address, `belay_waiting_executions`, 1)
	c.tasks.Env = append(c.tasks.Env, "OTEL_RESOURCE_ATTRIBUTES=process.name=successor")
	if err := c.tasks.Start(); err != nil {
		t.Fatal(err)
	}

	traceID := traceOf(c.Ended(id, 1)[0])
	c.wantTree(traceID, "", `
POST /webhook/approval @scheduler
  workflow Sketch @successor
    node In @tasks
    send TASKS @scheduler
      process TASKS @tasks
        node Ask
          attempt
            GET
    node Approval
    process TASKS
    node Pause
    send TASKS @scheduler
      process TASKS @successor
    node Call
      workflow Sketch
        node Called
        send TASKS @scheduler
          process TASKS @successor
            node Inner
              attempt
                GET
                GET
        send TASKS @scheduler
    process TASKS
`)
	c.wantTree(approverTrace, callerSpan, `
GET /webhook-waiting/:id/:token @scheduler
  send TASKS
`)
	c.wantLink(c.named(traceID, "process TASKS")[1], c.named(approverTrace, "send TASKS")[0], "")
	c.wantNowhere(resumeURL[strings.LastIndexByte(resumeURL, '.')+1:])
}

func testSecrets(t *testing.T, c cluster) {
	const stored, presented, inQuery = "stored-s3cret", "presented-s3cret", "query-s3cret"
	credential := c.API(http.MethodPost, "credentials", `{"name":"Key","type":"httpQueryAuth","data":{"name":"body","value":"`+stored+`"}}`).Text("id")
	id := c.Deploy(sketch.Series(
		sketch.Webhook("secret", "lastNode"),
		// The API answers with the credential, and so puts it in the error's message.
		sketch.New("Echoed", "httpRequest", 4.2, `{"url":"`+c.api.URL+`/reply?status=401&token=`+inQuery+`",
			"authentication":"genericCredentialType","genericAuthType":"httpQueryAuth"}`).
			With(`{"credentials":{"httpQueryAuth":{"id":"`+credential+`","name":"Key"}},"onError":"continueRegularOutput"}`),
		sketch.Request("In path", "GET", c.api.URL+"/echo/{{ $('In').item.json.headers.authorization }}"),
		sketch.Fail("Stop", "={{ $('In').item.json.headers.authorization }} was refused"),
	).JSON())
	c.Send(http.MethodPost, "/webhook/secret", "{}", "Authorization", "Bearer "+presented)
	traceID := traceOf(c.Ended(id, 1)[0])
	testbed.Eventually(t, "the spans", func() bool { return len(c.named(traceID, "workflow Sketch")) == 1 })
	for what, text := range map[string]string{
		"the handled failure": otlpsink.Value(c.named(traceID, "node Echoed")[0].Events[0].Attributes, "exception.message"),
		"the URL":             c.named(traceID, "GET")[1].Attribute("url.full"),
		"the failure":         c.named(traceID, "node Stop")[0].Status.Message,
	} {
		if !strings.Contains(text, "[redacted ") {
			t.Errorf("%s is %q, with nothing masked", what, text)
		}
	}
	c.wantNowhere(stored, presented, inQuery, testbed.Key)
	c.wantAtLeast(c.scheduler.Address, `belay_dead_letters{workflow="`+id+`"}`, 1)
}

func (c cluster) wantNowhere(secrets ...string) {
	c.T.Helper()
	var told []string
	for _, span := range c.sink.Spans() {
		told = append(told, span.String())
	}
	for _, file := range []string{c.scheduler.LogFile(), c.tasks.LogFile(), c.errors.LogFile()} {
		log, err := os.ReadFile(file)
		if err != nil {
			c.T.Fatal(err)
		}
		told = append(told, strings.Split(string(log), "\n")...)
	}
	for _, text := range told {
		if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(text, secret) }) {
			c.T.Errorf("a secret is in %s", text)
		}
	}
}
