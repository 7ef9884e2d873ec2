// Package policies tests the policy file and pauses on a scheduler and three
// workers, which share a real NATS server and a real Redis.
package policies

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/server"
)

// rig is a fleet, and two stand-in APIs: the one that rules name as HOST, and another.
type rig struct {
	*testing.T
	api               testbed.Client
	operator          *client.Client
	upstream, another testbed.Upstream
	workers           []testbed.Served
	nats, redis       *fleet.Process
}

// answer stands in for the upstream API, and reports whether it has answered.
type answer = func(http.ResponseWriter, *http.Request, standin.Call) bool

func newRig(t *testing.T, intercept answer) *rig {
	stores, api := fleet.ForTest(t), &standin.API{Intercept: intercept}
	upstream := httptest.NewServer(api)
	t.Cleanup(upstream.Close)
	r := &rig{T: t, upstream: testbed.Upstream{API: api, URL: upstream.URL}, another: testbed.NewUpstream(t)}
	r.nats, r.redis = must(stores.NATS("nats")), must(stores.Redis("redis"))
	for _, store := range stores.Processes {
		if err := store.Start(); err != nil {
			t.Fatal(err)
		}
	}
	r.api = r.join(true).Client
	r.operator = must(client.New(r.api.URL, testbed.Key))
	for range 3 {
		r.workers = append(r.workers, r.join(false, "default"))
	}
	return r
}

func (r *rig) join(schedules bool, queues ...string) testbed.Served {
	return testbed.Serve(r, func(o *server.Options) {
		o.DataDir, o.NATS.URL, o.Redis.URL = "", "nats://"+r.nats.Address, "redis://"+r.redis.Address
		o.Schedules, o.Queues, o.HandlesErrors = schedules, queues, !schedules
	})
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

func (r *rig) host() string { return strings.TrimPrefix(r.upstream.URL, "http://") }

// govern deploys rules, each written as a YAML mapping in one line.
func (r *rig) govern(rules ...string) {
	source := "rules:\n"
	for i, rule := range rules {
		source += fmt.Sprintf("  - {name: rule-%d, %s}\n", i+1, strings.ReplaceAll(rule, "HOST", `"`+r.host()+`"`))
	}
	must(r.operator.SavePolicies(r.Context(), client.PoliciesRequest{Source: &source}))
}

func (r *rig) post(name, path string) sketch.Node {
	return sketch.Request(name, http.MethodPost, r.upstream.URL+path)
}

// deploy publishes a chain behind the webhook "in".
func (r *rig) deploy(mode string, nodes ...sketch.Node) string {
	return r.api.Deploy(chain(mode, nodes...).JSON())
}

func chain(mode string, nodes ...sketch.Node) *sketch.Workflow {
	return sketch.Series(append([]sketch.Node{sketch.Webhook("in", mode)}, nodes...)...)
}

func (r *rig) fire(body string) testbed.Reply {
	r.Helper()
	return r.api.Send(http.MethodPost, "/webhook/in", body)
}

func rows(count int) string {
	list := make(item.Array, count)
	for i := range list {
		list[i] = item.NewObject(1).Set("n", item.Number(i))
	}
	return item.JSON(item.NewObject(1).Set("rows", list))
}

func (r *rig) eventually(what string, happened func() bool) {
	r.Helper()
	testbed.Eventually(r, what, happened)
}

// succeeded waits for a workflow's executions, which must all succeed.
func (r *rig) succeeded(workflowID string, count int) []*item.Object {
	r.Helper()
	ended := r.api.Ended(workflowID, count)
	for _, execution := range ended {
		equal(r, "the status after "+execution.Text("message"), execution.Text("status"), "success")
	}
	return ended
}

func (r *rig) waiting(workflowID string, count int) (parked []*item.Object) {
	r.Helper()
	r.eventually("executions to park", func() bool {
		parked = r.api.List("executions?status=waiting&workflowId=" + workflowID)
		return len(parked) == count
	})
	return parked
}

func (r *rig) letters(count int) (letters []*item.Object) {
	r.Helper()
	r.eventually(fmt.Sprint(count, " dead letters"), func() bool {
		letters = r.api.List("dead-letters?limit=100")
		return len(letters) == count
	})
	return letters
}

// replay returns once the letter's replay has ended, which makes so many executions in all.
func (r *rig) replay(letter *item.Object, executions int) {
	r.Helper()
	r.api.API(http.MethodPost, "dead-letters/"+letter.Text("id")+"/replay", "{}")
	r.api.Ended(letter.Text("workflowId"), executions)
}

func (r *rig) rule() client.Rule { return must(r.operator.Policies(r.Context())).Rules[0] }

func values(calls []standin.Call, query string) string {
	var found []string
	for _, call := range calls {
		found = append(found, call.Query(query))
	}
	slices.Sort(found)
	return strings.Join(found, " ")
}

func refuse(w http.ResponseWriter, status int, when bool) bool {
	if when {
		w.WriteHeader(status)
	}
	return when
}
