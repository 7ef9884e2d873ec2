package chaos

import (
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
)

func (r *rig) store(name string) *fleet.Process {
	return map[string]*fleet.Process{"nats": r.nats, "redis": r.redis}[name]
}

func forEachStore(t *testing.T, test func(t *testing.T, store string)) {
	t.Parallel()
	for _, store := range []string{"nats", "redis"} {
		t.Run(store, func(t *testing.T) { test(t, store) })
	}
}

func TestAStoreIsKilledUnderLoad(t *testing.T) {
	forEachStore(t, func(t *testing.T, store string) {
		r := newFleet(t, 1, 2)
		l := r.startLoad("onReceived")
		r.store(store).Kill()
		r.wantOutage(r.schedulers[0], r.workers[0])
		r.start(r.store(store))
		l.audit(doubts)
	})
}

func TestAStoreHangsUnderLoad(t *testing.T) {
	forEachStore(t, func(t *testing.T, store string) {
		r := newFleet(t, 1, 2)
		l := r.startLoad("onReceived")
		r.store(store).Signal(syscall.SIGSTOP)
		r.wantOutage(r.schedulers[0], r.workers[0])
		r.store(store).Signal(syscall.SIGCONT)
		l.audit(doubts)
	})
}

func TestAResultIsKeptUntilItsStoreIsBack(t *testing.T) {
	forEachStore(t, func(t *testing.T, store string) {
		r := newFleet(t, 1, 1)
		r.deploy(carefulPath, "onReceived", r.write("charge"), r.write("notify"))
		release := r.hold("charge")
		id := r.trigger(carefulPath, "")
		r.awaitCalls("charge", 1)

		r.store(store).Kill()
		release()
		r.wantOutage(r.schedulers[0], r.workers[0])
		r.start(r.store(store))
		r.awaitStatus(id, "success")
		r.wantCalls(id, "charge", 1)
		r.wantCalls(id, "notify", 1)
	})
}

func TestALargeCallGetsItsRefusalWhileNATSHangs(t *testing.T) {
	r := newFleet(t, 1, 1)
	r.deploy("order", "onReceived", r.write("charge"))
	body := document(3 << 20)
	r.awaitStatus(r.trigger("order", body), "success")
	r.nats.Signal(syscall.SIGSTOP)
	began := time.Now()
	reply := r.api.Send(http.MethodPost, "/webhook/order", body)
	if took := time.Since(began); reply.Status != http.StatusServiceUnavailable || took > 30*time.Second {
		t.Errorf("it got %d after %s", reply.Status, took)
	}
	r.nats.Signal(syscall.SIGCONT)
	testbed.Eventually(t, "the scheduler to be ready", r.schedulers[0].Ready)
	r.awaitStatus(r.trigger("order", body), "success")
	if calls := len(r.calls("charge")); calls != 2 {
		t.Errorf("two accepted calls gave %d charges", calls)
	}
}

func TestEverythingIsKilledUnderLoad(t *testing.T) {
	r := newFleet(t, 1, 2)
	l := r.startLoad("onReceived")
	kill(r.fleet.Processes...)
	r.start(r.fleet.Processes...)
	l.audit(doubts)
}

func TestNATSLosesItsData(t *testing.T) {
	r := newFleet(t, 1, 1)
	r.deploy("order", "onReceived", r.write("charge"))
	r.awaitStatus(r.trigger("order", ""), "success")
	client := r.redisClient(r.redis)
	testbed.Eventually(t, "the stores to know each other", func() bool { return client.HExists(t.Context(), "belay:{0}:holder", "paired").Val() })
	kill(r.schedulers[0], r.workers[0], r.nats)
	r.must(os.RemoveAll(r.fleet.DataDir("nats")))
	r.start(r.nats)

	r.wantRefusal(r.schedulers[0], "empty Redis")
	r.must(client.FlushAll(t.Context()).Err())
	r.start(r.schedulers[0], r.workers[0])
	if workflows := r.api.List("workflows"); len(workflows) > 0 {
		t.Errorf("%d workflows are left", len(workflows))
	}
	r.deploy("order", "onReceived", r.write("notify"))
	r.awaitStatus(r.trigger("order", ""), "success")
	r.awaitCalls("notify", 1)
}

func TestWaitsSurviveTheDeathOfEverything(t *testing.T) {
	r := newFleet(t, 1, 1)
	const wait = 4 * time.Second
	r.deploy("timer", "onReceived", r.write("before"), sketch.Wait("Wait", wait.Seconds()), r.write("after"))
	r.deploy("call", "onReceived", r.write("ask", "&url={{ encodeURIComponent($execution.resumeUrl) }}"),
		sketch.New("Wait", "wait", 1.1, `{"resume":"webhook"}`), r.write("after"))
	called := r.trigger("call", "")
	r.awaitStatus(called, "waiting")
	timed := r.trigger("timer", "")
	r.awaitStatus(timed, "waiting")

	kill(r.fleet.Processes...)
	r.start(r.fleet.Processes...)

	r.awaitStatus(timed, "success")
	if waited := r.calls("after")[0].At.Sub(r.calls("before")[0].At); waited < wait {
		t.Errorf("the wait took %v, want %v", waited, wait)
	}
	if reply := r.api.Send(http.MethodGet, r.calls("ask")[0].Query("url"), ""); reply.Status != http.StatusOK {
		t.Errorf("the resume URL answered %d %s", reply.Status, reply.Text)
	}
	r.awaitStatus(called, "success")
	r.wantCalls(timed, "before", 1)
	r.wantCalls(timed, "after", 1)
	r.wantCalls(called, "after", 1)
}

func TestAnUnsafeRedisIsRefused(t *testing.T) {
	r := newRig(t)
	r.addNATS()
	r.addRedis("appendonly no")
	r.wantRefusal(r.program("scheduler"), "appendonly yes")
	r.wantRefusal(r.program("worker"), "appendonly yes")
}

func TestRequestsToTheStoresAreRefused(t *testing.T) {
	r := newFleet(t, 1, 1)
	r.wantUnreachable(r.nats, r.redis)
}

// wantUnreachable checks that HTTP Request refuses the stores by address, by name and behind a redirect.
func (r *rig) wantUnreachable(stores ...*fleet.Process) {
	r.Helper()
	r.deploy("fetch", "lastNode", sketch.Request("Fetch", http.MethodGet, "{{ $json.body.url }}").With(`{"onError":"continueRegularOutput"}`))
	for _, store := range stores {
		direct := "http://" + store.Address
		for _, url := range []string{direct, "http://localhost:" + fleet.Port(store.Address), r.upstream.URL + "/reply?status=302&h_Location=" + direct} {
			if reply := r.api.Send(http.MethodPost, "/webhook/fetch", `{"url":"`+url+`"}`); !strings.Contains(reply.Text, "own stores") {
				r.Errorf("%s at %s gave %d %s", store.Name, url, reply.Status, reply.Text)
			}
		}
	}
}
