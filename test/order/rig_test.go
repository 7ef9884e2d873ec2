// Package order tests the rules for order and fairness. Each test runs on `belay serve`, and on a
// fleet of two schedulers and two workers that share a real NATS server and a real Redis.
package order

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/server"
)

// rig is Belay, and a stand-in API that tells calls apart by their parameter "n".
type rig struct {
	*testing.T
	*client.Client
	// schedulers has one on `belay serve`, which api is the first of.
	schedulers []testbed.Served
	api        testbed.Client
	upstream   testbed.Upstream
	nats       *fleet.Process

	// gates holds a channel for each call that gets no answer until it is closed, and refused the calls that fail.
	gates, refused sync.Map
}

func onBoth(t *testing.T, test func(*rig), configure ...func(*server.Options)) {
	t.Parallel()
	t.Run("serve", func(t *testing.T) {
		r := newRig(t)
		r.use(testbed.Serve(t, configure...))
		test(r)
	})
	t.Run("fleet", func(t *testing.T) { test(newFleet(t, configure...)) })
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t}
	api := &standin.API{Intercept: func(w http.ResponseWriter, request *http.Request, call standin.Call) bool {
		if gate, held := r.gates.Load(call.Query("n")); held {
			select {
			case <-gate.(chan struct{}):
			case <-request.Context().Done():
			}
		}
		_, refused := r.refused.Load(call.Query("n"))
		if refused {
			w.WriteHeader(http.StatusBadRequest)
		}
		return refused
	}}
	upstream := httptest.NewServer(api)
	t.Cleanup(upstream.Close)
	r.upstream = testbed.Upstream{API: api, URL: upstream.URL}
	return r
}

func newFleet(t *testing.T, configure ...func(*server.Options)) *rig {
	r, stores := newRig(t), fleet.ForTest(t)
	r.nats = must(stores.NATS("nats"))
	redis := must(stores.Redis("redis"))
	for _, store := range stores.Processes {
		if err := store.Start(); err != nil {
			t.Fatal(err)
		}
	}
	for _, schedules := range []bool{true, true, false, false} {
		served := testbed.Serve(t, append(slices.Clone(configure), func(o *server.Options) {
			o.DataDir, o.NATS.URL, o.Redis.URL = "", "nats://"+r.nats.Address, "redis://"+redis.Address
			if o.Schedules, o.HandlesErrors = schedules, !schedules; schedules {
				o.Queues = nil
			}
		})...)
		if schedules {
			r.use(served)
		}
	}
	return r
}

func (r *rig) use(scheduler testbed.Served) {
	r.schedulers = append(r.schedulers, scheduler)
	r.api = r.schedulers[0].Client
	r.Client = must(client.New(r.api.URL, testbed.Key))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T comparable](r *rig, what string, got, want T) {
	r.Helper()
	if got != want {
		r.Errorf("%s: got %v, want %v", what, got, want)
	}
}

const byCustomer = `key: "{{ $json.body.customer }}"`

// govern deploys one rule for every workflow, or with no settings none, and returns once each scheduler has it.
func (r *rig) govern(name, settings string) {
	source := "rules: []"
	if settings != "" {
		source = fmt.Sprintf(`rules: [{name: %s, match: {workflow: "*"}, %s}]`, name, settings)
	}
	must(r.SavePolicies(r.Context(), client.PoliciesRequest{Source: &source}))
	for _, scheduler := range r.schedulers {
		if err := scheduler.Server.Catalog.Sync(r.Context()); err != nil {
			r.Fatal(err)
		}
	}
}

// write is a POST whose "n" is the text with its expressions filled in.
func (r *rig) write(name, n string) sketch.Node {
	return sketch.Request(name, http.MethodPost, r.upstream.URL+"/?n="+n)
}

// deployOrders publishes a workflow at /webhook/in that makes one call, named by its customer and its number.
func (r *rig) deployOrders(mode string) string {
	return r.api.Deploy(sketch.Series(sketch.Webhook("in", mode), r.write("Write", "{{ $json.body.customer }}{{ $json.body.n }}")).JSON())
}

func body(customer string, n int) string { return fmt.Sprintf(`{"customer":%q,"n":%d}`, customer, n) }

// order calls the schedulers in turn, and returns the execution's id.
func (r *rig) order(customer string, n int, headers ...string) client.ID {
	r.Helper()
	return r.idOf(r.schedulers[n%len(r.schedulers)].Send(http.MethodPost, "/webhook/in", body(customer, n), headers...))
}

func (r *rig) idOf(reply testbed.Reply) (id client.ID) {
	r.Helper()
	if _, err := fmt.Sscan(reply.Header.Get(client.ExecutionHeader), &id); err != nil {
		r.Fatalf("the webhook answered %d %s", reply.Status, reply.Text)
	}
	return id
}

// block keeps a call waiting until release is called.
func (r *rig) block(n string) (release func()) {
	gate := make(chan struct{})
	r.gates.Store(n, gate)
	return func() { close(gate) }
}

// calls returns the names of the calls so far that start with a prefix, in their order.
func (r *rig) calls(prefix string) (names []string) {
	for _, call := range r.upstream.Calls() {
		if strings.HasPrefix(call.Query("n"), prefix) {
			names = append(names, call.Query("n"))
		}
	}
	return names
}

// wantCalls waits for as many calls as are listed.
func (r *rig) wantCalls(prefix, want string) {
	r.Helper()
	r.eventually("the calls "+want, func() bool { return len(r.calls(prefix)) >= len(strings.Fields(want)) })
	equal(r, "the calls", strings.Join(r.calls(prefix), " "), want)
}

func (r *rig) eventually(what string, happened func() bool) {
	r.Helper()
	testbed.Eventually(r, what, happened)
}

func (r *rig) await(id client.ID, status client.Status) (e client.Execution) {
	r.Helper()
	r.eventually(fmt.Sprintf("execution %s to be %s", id, status), func() bool {
		e = must(r.Execution(r.Context(), id))
		return e.Status == status || e.Status.Ended()
	})
	equal(r, "the status after "+e.Message, e.Status, status)
	return e
}

func (r *rig) awaitWaitsFor(id client.ID, want client.WaitsFor) {
	r.Helper()
	r.eventually(fmt.Sprintf("execution %s to wait for %s", id, &want), func() bool {
		waits := must(r.Execution(r.Context(), id)).WaitsFor
		return waits != nil && *waits == want
	})
}

func (r *rig) awaitLetter(id client.ID) {
	r.Helper()
	r.eventually("a dead letter", func() bool {
		_, err := r.DeadLetter(r.Context(), id)
		return err == nil
	})
}

func (r *rig) state() client.ExecutionsState {
	return *must(r.Policies(r.Context())).Rules[0].Executions
}

// awaitEmptyLines shows that no place has been left taken.
func (r *rig) awaitEmptyLines() {
	r.Helper()
	r.eventually("the lines to empty", func() bool {
		state := r.state()
		return state.Open+state.Waiting+state.HeldKeys == 0
	})
}
