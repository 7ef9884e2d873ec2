package api_test

import (
	"errors"
	"fmt"
	"iter"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
)

// bed is a server, a client whose every exchange is checked against the OpenAPI file, and an upstream API that can be broken.
type bed struct {
	testbed.Served
	t         *testing.T
	api       *client.Client
	upstream  testbed.Upstream
	validator *validator

	mu     sync.Mutex
	faults map[string]int
}

// The faults that are not a status.
const (
	hangUp = -1
	hang   = -2
)

func newBed(t *testing.T) *bed {
	t.Parallel()
	b := &bed{Served: testbed.Serve(t), t: t, upstream: testbed.NewUpstream(t)}
	b.upstream.Intercept = b.misbehave
	b.api = must(client.New(b.URL, testbed.Key))
	b.validator = newValidator(t, b.Served)
	b.api.HTTP.Transport = b.validator
	return b
}

// must stops the test binary, with a trace that names the line.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func all[T any](rows iter.Seq2[T, error]) (list []T) {
	for row, err := range rows {
		list = append(list, must(row, err))
	}
	return list
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func refused(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got the error %v, want %v", err, kind)
	}
}

// fail replaces the upstream's faults. A call is named by its path and its row, as in "/charge 2".
func (b *bed) fail(faults map[string]int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.faults = faults
}

func nameOf(call standin.Call) string { return call.Request.Text("path") + " " + call.Query("n") }

func (b *bed) misbehave(w http.ResponseWriter, r *http.Request, call standin.Call) bool {
	b.mu.Lock()
	fault := b.faults[nameOf(call)] + b.faults[r.URL.Path]
	b.mu.Unlock()
	switch fault {
	case 0:
		return false
	case hangUp:
		panic(http.ErrAbortHandler)
	case hang:
		<-r.Context().Done()
	default:
		w.WriteHeader(fault)
	}
	return true
}

// post is a node that sends each row to a path of the upstream.
func (b *bed) post(name, path string) sketch.Node {
	return sketch.Request(name, http.MethodPost, b.upstream.URL+path+"?n={{ $json.n ?? $json.query.n }}")
}

// calls names the upstream's calls so far, sorted.
func (b *bed) calls() []string {
	names := []string{}
	for _, call := range b.upstream.Calls() {
		names = append(names, nameOf(call))
	}
	slices.Sort(names)
	return names
}

// keys returns the distinct idempotency keys that a call came with.
func (b *bed) keys(name string) (keys []string) {
	for _, call := range b.upstream.Calls() {
		if nameOf(call) == name && !slices.Contains(keys, call.IdempotencyKey) {
			keys = append(keys, call.IdempotencyKey)
		}
	}
	return keys
}

// rows is a workflow that splits a call to /webhook/rows into items, and goes on with the nodes.
func rows(nodes ...sketch.Node) *sketch.Workflow {
	return sketch.Series(append([]sketch.Node{sketch.Webhook("rows", "onReceived"), sketch.Rows()}, nodes...)...)
}

func rowsBody(numbers ...int) string {
	list := ""
	for _, n := range numbers {
		list += fmt.Sprintf(`,{"n":%d}`, n)
	}
	return `{"rows":[` + list[1:] + `]}`
}

func (b *bed) start(numbers ...int) {
	b.t.Helper()
	equal(b.t, "the webhook's status", b.Send(http.MethodPost, "/webhook/rows", rowsBody(numbers...)).Status, http.StatusOK)
}

// letters waits until there are that many dead letters.
func (b *bed) letters(count int) (letters []client.DeadLetter) {
	b.t.Helper()
	testbed.Eventually(b.t, fmt.Sprint(count, " dead letters"), func() bool {
		letters = all(b.api.DeadLetters(b.t.Context(), client.Filter{}))
		return len(letters) == count
	})
	return letters
}

// executions waits until a workflow has that many executions in a status.
func (b *bed) executions(workflowID string, status client.Status, count int) (found []client.Execution) {
	b.t.Helper()
	testbed.Eventually(b.t, fmt.Sprint(count, " executions in the status ", status), func() bool {
		found = all(b.api.Executions(b.t.Context(), client.ExecutionFilter{Filter: client.Filter{WorkflowID: workflowID}, Status: status}))
		return len(found) == count
	})
	return found
}

// retry replays an execution, which must end in a status.
func (b *bed) retry(id client.ID, options client.ReplayOptions, want client.Status) client.Execution {
	b.t.Helper()
	replay, err := b.api.Retry(b.t.Context(), id, options)
	if err != nil || replay.Status != want {
		b.t.Fatalf("the replay: %v, status %q at %q (%s), want %q", err, replay.Status, replay.Node, replay.Message, want)
	}
	return replay
}

// unconfirmed returns what a replay must have confirmed, as nodes with item numbers.
func (b *bed) unconfirmed(id client.ID, options client.ReplayOptions) (effects []string) {
	b.t.Helper()
	before := b.calls()
	_, err := b.api.Retry(b.t.Context(), id, options)
	refused(b.t, err, client.ErrNeedsConfirmation)
	refusal, _ := errors.AsType[*client.Error](err)
	for _, effect := range refusal.Replay.Repeats {
		effects = append(effects, fmt.Sprint(effect.Node, " ", effect.Item))
	}
	equal(b.t, "the calls after a refused replay", b.calls(), before)
	slices.Sort(effects)
	return effects
}
