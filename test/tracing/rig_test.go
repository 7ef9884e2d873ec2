// Package tracing tests traces, metrics and logs as a collector and Prometheus see them.
package tracing

import (
	"cmp"
	"fmt"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/otlpsink"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/cli"
	"github.com/belay-engine/belay/pkg/nodes"
	"github.com/belay-engine/belay/pkg/server"
)

// programVariable has the test's own binary be a scheduler or a worker.
const programVariable = "TRACING_PROGRAM"

func TestMain(m *testing.M) {
	switch os.Getenv(programVariable) {
	case "scheduler":
		os.Exit(cli.Main(cli.Scheduler(nodes.All())))
	case "worker":
		os.Exit(cli.Main(cli.Worker(nodes.All())))
	}
	m.Run()
}

const (
	callerTrace = "4bf92f3577b34da6a3ce929d0e0e4736"
	callerSpan  = "00f067aa0ba902b7"
	traceparent = "00-" + callerTrace + "-" + callerSpan + "-01"
)

// rig is Belay with a collector and a third-party API.
type rig struct {
	testbed.Client
	sink *otlpsink.Sink
	api  testbed.Upstream
}

func newRig(t *testing.T) (r rig, env []string) {
	r = rig{sink: &otlpsink.Sink{}, api: testbed.NewUpstream(t)}
	collector := httptest.NewServer(r.sink)
	t.Cleanup(collector.Close)
	return r, []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL, "OTEL_BSP_SCHEDULE_DELAY=20"}
}

// serve runs Belay in this process. Closing the server flushes its spans.
func serve(t *testing.T, further []string, configure ...func(*server.Options)) (rig, testbed.Served) {
	r, env := newRig(t)
	for _, variable := range append(env, further...) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	served := testbed.Serve(t, configure...)
	r.Client = served.Client
	return r, served
}

// cluster is a scheduler, a worker for tasks and a worker for error workflows, as processes.
type cluster struct {
	rig
	scheduler, tasks, errors *fleet.Process
}

func startCluster(t *testing.T) cluster {
	r, env := newRig(t)
	f := fleet.ForTest(t)
	start := func(p *fleet.Process, err error) *fleet.Process {
		t.Helper()
		if err == nil {
			err = p.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	env = append(env, "BELAY_API_KEY="+testbed.Key, "BELAY_ENCRYPTION_KEY="+testbed.Key, "BELAY_LOG_FORMAT=json", "BELAY_LOG_LEVEL=debug",
		"BELAY_NATS_URL=nats://"+start(f.NATS("nats")).Address, "BELAY_REDIS_URL=redis://"+start(f.Redis("redis")).Address)
	program := func(name, kind string, args ...string) *fleet.Process {
		own := []string{programVariable + "=" + kind, "OTEL_RESOURCE_ATTRIBUTES=process.name=" + name}
		return start(f.Belay(name, "", append(own, env...), append([]string{os.Args[0]}, args...)...))
	}
	c := cluster{rig: r, scheduler: program("scheduler", "scheduler")}
	c.tasks, c.errors = program("tasks", "worker", "--role", "tasks"), program("errors", "worker", "--role", "errors")
	c.Client = testbed.Client{T: t, URL: "http://" + c.scheduler.Address}
	return c
}

func (r rig) spansOf(traceID string) []otlpsink.Span {
	spans := slices.DeleteFunc(r.sink.Spans(), func(s otlpsink.Span) bool { return s.Trace() != traceID })
	slices.SortFunc(spans, func(a, b otlpsink.Span) int { return cmp.Compare(a.StartTimeUnixNano, b.StartTimeUnixNano) })
	return spans
}

// named returns a trace's spans of one name, in the order in which they began.
func (r rig) named(traceID, name string) []otlpsink.Span {
	return slices.DeleteFunc(r.spansOf(traceID), func(s otlpsink.Span) bool { return s.Name != name })
}

// wantTree waits for as many spans as the drawing has lines, and compares. A line has
// a span's name, its process where that changes, its error and its events.
func (r rig) wantTree(traceID, parent, want string) {
	r.T.Helper()
	want = strings.TrimPrefix(want, "\n")
	defer func() {
		var got strings.Builder
		if draw(&got, r.spansOf(traceID), parent, "", ""); got.String() != want {
			r.T.Errorf("trace %s is\n%s\nand should be\n%s", traceID, got.String(), want)
		}
	}()
	testbed.Eventually(r.T, "the spans", func() bool { return len(r.spansOf(traceID)) >= strings.Count(want, "\n") })
	if got := len(r.spansOf(traceID)); got != strings.Count(want, "\n") {
		r.T.Errorf("trace %s has %d spans", traceID, got)
	}
}

func draw(out *strings.Builder, spans []otlpsink.Span, parent, parentProcess, indent string) {
	for _, span := range spans {
		if span.Parent() != parent {
			continue
		}
		out.WriteString(indent + span.Name)
		process := span.Attribute("process.name")
		if process != parentProcess {
			fmt.Fprintf(out, " @%s", process)
		}
		if span.Failed() {
			fmt.Fprintf(out, " !%s", span.Attribute("error.type"))
		}
		for _, event := range span.Events {
			fmt.Fprintf(out, " (%s %s)", event.Name, otlpsink.Value(event.Attributes, "error.type"))
		}
		out.WriteString("\n")
		draw(out, spans, span.ID(), process, indent+"  ")
	}
}
