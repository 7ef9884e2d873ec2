// Package labels tests finding and erasing executions, on `serve` and on a fleet with real stores.
package labels

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/server"
)

// rig is Belay, an operator's client, and the API that workflows call.
type rig struct {
	*testing.T
	api      testbed.Client
	operator *client.Client
	upstream testbed.Upstream
	// folders hold every file of the stores.
	folders []string
	// nats and redis are nil on `serve`.
	nats, redis *fleet.Process
}

func onServe(t *testing.T) *rig {
	served := testbed.Serve(t)
	r := &rig{T: t, upstream: testbed.NewUpstream(t), folders: []string{served.Server.DataDir}}
	r.use(served)
	return r
}

// withoutWorker is a fleet's stores and a scheduler. Redis compresses nothing, so that its files can be searched.
func withoutWorker(t *testing.T, redisConfig ...string) *rig {
	stores := fleet.ForTest(t)
	return onStores(t, stores, must(stores.NATS("nats")), redisConfig...)
}

func onCluster(t *testing.T) *rig {
	stores := fleet.ForTest(t)
	routes := []string{must(stores.Address()), must(stores.Address()), must(stores.Address())}
	for i, route := range routes {
		must(stores.NATS(fmt.Sprint("nats-", i), fmt.Sprintf(`cluster { name: belay, listen: %s, routes: ["nats://%s"] }`, route, strings.Join(routes, `", "nats://`))))
	}
	r := onStores(t, stores, stores.Processes[0])
	r.join(false, "default")
	return r
}

func onStores(t *testing.T, stores *fleet.Fleet, nats *fleet.Process, redisConfig ...string) *rig {
	r := &rig{T: t, upstream: testbed.NewUpstream(t), nats: nats, redis: must(stores.Redis("redis", append(redisConfig, "rdbcompression no")...))}
	for _, store := range stores.Processes {
		check(store.Start())
		r.folders = append(r.folders, stores.DataDir(store.Name))
	}
	r.use(r.join(true))
	return r
}

func onFleet(t *testing.T) *rig {
	r := withoutWorker(t)
	r.join(false, "default")
	return r
}

func onBoth(t *testing.T, test func(*rig)) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) *rig{"serve": onServe, "fleet": onFleet} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(start(t))
		})
	}
}

func (r *rig) use(served testbed.Served) {
	r.api, r.operator = served.Client, must(client.New(served.URL, testbed.Key))
}

func (r *rig) join(schedules bool, queues ...string) testbed.Served {
	return r.joinAs(func(o *server.Options) { o.Schedules, o.Queues, o.HandlesErrors = schedules, queues, !schedules })
}

func (r *rig) joinAs(role func(*server.Options)) testbed.Served {
	return testbed.Serve(r, role, func(o *server.Options) {
		o.DataDir, o.NATS.URL, o.Redis.URL = "", "nats://"+r.nats.Address, "redis://"+r.redis.Address
	})
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func equal[T comparable](r *rig, what string, got, want T) {
	r.Helper()
	if got != want {
		r.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// byOrder labels whatever has an id in its body.
const byOrder = `match: {workflow: "*"}, labels: {order: "{{ $json.body.id }}"}`

// govern deploys rules, each written as a YAML mapping in one line.
func (r *rig) govern(rules ...string) {
	source := "rules:\n"
	for i, rule := range rules {
		source += fmt.Sprintf("  - {name: rule-%d, %s}\n", i+1, rule)
	}
	must(r.operator.SavePolicies(r.Context(), client.PoliciesRequest{Source: &source}))
}

func (r *rig) deploy(nodes ...sketch.Node) string {
	return r.api.Deploy(sketch.Series(nodes...).JSON())
}

func hook(path string) sketch.Node { return sketch.Webhook(path, "onReceived") }

func (r *rig) post(name, path string) sketch.Node {
	return sketch.Request(name, http.MethodPost, r.upstream.URL+path)
}

func (r *rig) fire(path, body string, headers ...string) testbed.Reply {
	r.Helper()
	return r.api.Send(http.MethodPost, "/webhook/"+path, body, headers...)
}

func (r *rig) where(list, label string) []*item.Object {
	r.Helper()
	return r.api.List(list + "?limit=100&where=" + url.QueryEscape(label))
}

// await waits until the rows with a label have these states, in any order.
func (r *rig) await(list, label string, states ...string) (rows []*item.Object) {
	r.Helper()
	slices.Sort(states)
	testbed.Eventually(r, fmt.Sprint(list, " with ", label, " to be ", states), func() bool {
		var found []string
		rows = r.where(list, label)
		for _, row := range rows {
			found = append(found, cmp.Or(row.Text("state"), row.Text("status")))
		}
		slices.Sort(found)
		return strings.Join(found, " ") == strings.Join(states, " ")
	})
	return rows
}

func labelsOf(row *item.Object) string { return item.JSON(row.Get("labels")) }
