// Package articles_test follows error handling from a webhook call to the
// history that an operator reads, for what the recorded cases cannot express:
// instance settings, versions, times and the links between executions.
package articles_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/server"
	"github.com/belay-engine/belay/pkg/server/settings"
	"github.com/belay-engine/belay/test/conformance"
)

// instance is a Belay and a third-party API of one test's own.
type instance struct {
	testbed.Served
	api testbed.Upstream
}

// start reads the settings as a process would, from names and values in turn.
func start(t *testing.T, environment ...string) instance {
	t.Parallel()
	given := map[string]string{"BELAY_API_KEY": testbed.Key, "BELAY_ENCRYPTION_KEY": testbed.Key}
	for ; len(environment) > 0; environment = environment[2:] {
		given[environment[0]] = environment[1]
	}
	loaded, err := settings.Load(func(name string) string { return given[name] })
	if err != nil {
		t.Fatal(err)
	}
	return instance{testbed.Serve(t, func(options *server.Options) { options.Settings = loaded }), testbed.NewUpstream(t)}
}

// hooked is a workflow behind the webhook /webhook/PATH.
func hooked(path string, nodes ...sketch.Node) *sketch.Workflow {
	return sketch.Series(append([]sketch.Node{sketch.Webhook(path, "onReceived")}, nodes...)...)
}

func handler() *sketch.Workflow { return sketch.Series(sketch.ErrorTrigger(), sketch.NoOp("Alert")) }

// save adds a version under an id of the test's choice, and publishes nothing.
func (b instance) save(id string, w *sketch.Workflow) {
	b.T.Helper()
	read, err := workflow.Read([]byte(w.JSON()))
	if err == nil {
		_, err = b.Server.Catalog.Save(b.T.Context(), id, read, false)
	}
	if err != nil {
		b.T.Fatal(err)
	}
}

// call starts an execution and returns its id.
func (b instance) call(path, body string, headers ...string) string {
	b.T.Helper()
	reply := b.Send(http.MethodPost, "/webhook/"+path, body, headers...)
	if reply.Status != http.StatusOK {
		b.T.Fatalf("the webhook answered %d %s", reply.Status, reply.Text)
	}
	return reply.Header.Get("Belay-Execution-Id")
}

// reaches waits until an execution has one of the statuses, and returns it with its data.
func (b instance) reaches(id string, statuses ...string) (found *item.Object) {
	b.T.Helper()
	testbed.Eventually(b.T, "execution "+id, func() bool {
		found = item.AsObject(b.Ask(http.MethodGet, "executions/"+id+"?includeData=true", "").JSON())
		for _, status := range statuses {
			if found.Text("status") == status {
				return true
			}
		}
		return false
	})
	return found
}

func (b instance) ended(id string) *item.Object {
	b.T.Helper()
	return b.reaches(id, "success", "error", "canceled")
}

// run deploys a workflow whose webhook is /webhook/go, calls it, and returns the ended execution.
func (b instance) run(w *sketch.Workflow, body string) *item.Object {
	b.T.Helper()
	b.Deploy(w.JSON())
	return b.ended(b.call("go", body))
}

// handling returns the execution of a failed one's error workflow.
func (b instance) handling(failed *item.Object) *item.Object {
	b.T.Helper()
	if failed.Text("handlerId") == "" {
		b.T.Fatalf("no error workflow ran for %s", item.JSON(failed))
	}
	return b.ended(failed.Text("handlerId"))
}

func (b instance) deadLetter(id string) *item.Object {
	b.T.Helper()
	var reply testbed.Reply
	testbed.Eventually(b.T, "a dead letter", func() bool {
		reply = b.Ask(http.MethodGet, "dead-letters/"+id, "")
		return reply.Status == http.StatusOK
	})
	return item.AsObject(reply.JSON())
}

// outputs returns the items on each output of a node's first run.
func outputs(execution *item.Object, node string) item.Value {
	return append(item.AsArray(item.At(conformance.Summary(execution), "nodes", node)), nil)[0]
}

// alert returns the item that an error workflow's execution started with.
func alert(handling *item.Object) item.Value {
	return item.AsArray(item.AsArray(outputs(handling, "Error Trigger"))[0])[0]
}

// expect compares as the recorded cases do, except that every object may have further keys.
func expect(t *testing.T, got item.Value, want string) {
	t.Helper()
	value, err := item.Parse(want)
	if err != nil {
		t.Fatal(err)
	}
	if problem := conformance.Difference(open(value), got); problem != "" {
		t.Error(problem)
	}
}

func open(want item.Value) item.Value {
	for i, element := range item.AsArray(want) {
		item.AsArray(want)[i] = open(element)
	}
	if object := item.AsObject(want); object != nil {
		for key, value := range object.All() {
			object.Set(key, open(value))
		}
		object.Set("@MORE@", item.Bool(true))
	}
	return want
}

// took is the time from an execution's or an attempt's start to its end.
func took(t *testing.T, value item.Value) time.Duration {
	return timeAt(t, value, "stoppedAt").Sub(timeAt(t, value, "startedAt"))
}

func timeAt(t *testing.T, value item.Value, key string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, item.AsObject(value).Text(key))
	if err != nil {
		t.Fatal(err)
	}
	return at
}
