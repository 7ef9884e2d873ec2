package chaos

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
)

// rig is one test's processes, and the stand-in API that its workflows call.
type rig struct {
	*testing.T
	fleet *fleet.Fleet
	// env is given to each of Belay's programs that is added from now on.
	env []string
	// api calls the first scheduler.
	api      testbed.Client
	upstream testbed.Upstream

	nats, redis         *fleet.Process
	schedulers, workers []*fleet.Process
	// gates maps a step's name to a channel. Its calls get no answer until that is closed.
	gates sync.Map
}

// newRig has no processes yet.
func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, env: []string{"BELAY_API_KEY=" + testbed.Key, "BELAY_ENCRYPTION_KEY=" + testbed.Key}}
	api := &standin.API{Intercept: func(_ http.ResponseWriter, request *http.Request, call standin.Call) bool {
		if gate, held := r.gates.Load(call.Query("step")); held {
			select {
			case <-gate.(chan struct{}):
			case <-request.Context().Done():
			}
		}
		return false
	}}
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	r.upstream, r.fleet = testbed.Upstream{API: api, URL: server.URL}, fleet.ForTest(t)
	return r
}

// newFleet is a rig with one server for each store.
func newFleet(t *testing.T, schedulers, workers int, env ...string) *rig {
	r := newRig(t)
	r.env = append(r.env, env...)
	r.addNATS()
	r.addRedis()
	r.addBelay(schedulers, workers)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) described(p *fleet.Process, err error) *fleet.Process {
	r.Helper()
	r.must(err)
	return p
}

// start launches the processes together, and returns once all are ready.
func (r *rig) start(processes ...*fleet.Process) {
	r.Helper()
	for _, p := range processes {
		r.must(p.Launch())
	}
	for _, p := range processes {
		r.must(p.AwaitReady())
	}
}

func kill(processes ...*fleet.Process) {
	for _, p := range processes {
		p.Kill()
	}
}

func (r *rig) addNATS(config ...string) {
	r.nats = r.described(r.fleet.NATS("nats", config...))
	r.env = append(r.env, "BELAY_NATS_URL=nats://"+r.nats.Address)
	r.start(r.nats)
}

func (r *rig) address() string {
	address, err := r.fleet.Address()
	r.must(err)
	return address
}

func addresses(servers []*fleet.Process, separator string) string {
	var all []string
	for _, server := range servers {
		all = append(all, server.Address)
	}
	return strings.Join(all, separator)
}

func (r *rig) addNATSCluster() (servers []*fleet.Process) {
	routes := []string{r.address(), r.address(), r.address()}
	for i, route := range routes {
		config := fmt.Sprintf(`cluster { name: belay, listen: %s, routes: ["nats://%s"] }`, route, strings.Join(routes, `", "nats://`))
		servers = append(servers, r.described(r.fleet.NATS(fmt.Sprint("nats-", i), config)))
	}
	r.start(servers...)
	r.env = append(r.env, "BELAY_NATS_URL="+addresses(servers, ","))
	return servers
}

func (r *rig) addRedis(config ...string) {
	r.redis = r.described(r.fleet.Redis("redis", config...))
	r.env = append(r.env, "BELAY_REDIS_URL=redis://"+r.redis.Address)
	r.start(r.redis)
}

// program describes one of Belay's programs without starting it.
func (r *rig) program(name string, arguments ...string) *fleet.Process {
	command := append([]string{filepath.Join(os.Getenv(binVariable), name)}, arguments...)
	return r.described(r.fleet.Belay(fmt.Sprintf("%s-%d", name, len(r.fleet.Processes)), "", slices.Clone(r.env), command...))
}

// addBelay starts more schedulers and workers, all at once.
func (r *rig) addBelay(schedulers, workers int) {
	r.Helper()
	first := len(r.fleet.Processes)
	for range schedulers {
		r.schedulers = append(r.schedulers, r.program("scheduler"))
	}
	for range workers {
		r.workers = append(r.workers, r.program("worker"))
	}
	r.start(r.fleet.Processes[first:]...)
	r.api = r.client(r.schedulers[0])
}

func (r *rig) addServe(dir string) *fleet.Process {
	r.Helper()
	serve := r.program("belay", "serve", "--data", dir)
	r.start(serve)
	r.schedulers, r.api = []*fleet.Process{serve}, r.client(serve)
	return serve
}

func (r *rig) client(p *fleet.Process) testbed.Client {
	return testbed.Client{T: r.T, URL: "http://" + p.Address}
}

// hold keeps a step's calls waiting until release is called.
func (r *rig) hold(step string) (release func()) {
	gate := make(chan struct{})
	r.gates.Store(step, gate)
	return func() { close(gate) }
}

// write is a POST that tells the stand-in API its step and its execution.
func (r *rig) write(step string, query ...any) sketch.Node {
	return sketch.Request(step, http.MethodPost, r.upstream.URL+"/slow/50?step="+step+"&execution={{ $execution.id }}"+fmt.Sprint(query...))
}

func (r *rig) calls(step string) []standin.Call {
	return slices.DeleteFunc(r.upstream.Calls(), func(call standin.Call) bool { return call.Query("step") != step })
}

func (r *rig) awaitCalls(step string, count int) {
	r.Helper()
	testbed.Eventually(r, fmt.Sprintf("%d calls of %s", count, step), func() bool { return len(r.calls(step)) >= count })
}

// deploy publishes the nodes behind a webhook at /webhook/PATH, with an error workflow that calls the step "alert".
func (r *rig) deploy(path, mode string, nodes ...sketch.Node) {
	r.Helper()
	r.deployHandled(append([]sketch.Node{sketch.Webhook(path, mode)}, nodes...)...)
}

func (r *rig) deployHandled(nodes ...sketch.Node) string {
	r.Helper()
	alert := r.write("alert", "&failed={{ $json.execution?.id }}&code={{ ($json.execution ?? $json.trigger).error.code }}",
		"&message={{ encodeURIComponent(($json.execution ?? $json.trigger).error.message) }}")
	handler := r.api.Deploy(sketch.Series(sketch.ErrorTrigger(), alert.Retrying(5, 100)).JSON())
	return r.api.Deploy(sketch.Series(nodes...).HandledBy(handler).JSON())
}

const executionHeader = "Belay-Execution-Id"

// trigger calls a webhook until it accepts, and returns the execution's id.
func (r *rig) trigger(path, body string) string {
	r.Helper()
	var reply testbed.Reply
	testbed.Eventually(r, "the webhook to accept a call", func() bool {
		reply = r.api.Send(http.MethodPost, "/webhook/"+path, body)
		return reply.Status == http.StatusOK
	})
	return reply.Header.Get(executionHeader)
}
