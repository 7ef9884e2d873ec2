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

func TestRedisComesBackEmpty(t *testing.T) {
	t.Parallel()
	for name, killsWorker := range map[string]bool{"the worker lives": false, "the worker dies too": true} {
		t.Run(name, func(t *testing.T) {
			r := newFleet(t, 1, 1, "BELAY_SLOTS=1")
			r.deploy("park", "onReceived", sketch.Wait("Wait", 3600), r.write("notify"))
			r.deploy("order", "onReceived", r.write("charge").Retrying(2, 100), r.write("notify"))
			ended := r.trigger("order", "")
			r.awaitStatus(ended, "success")
			parked := r.trigger("park", "")
			r.awaitStatus(parked, "waiting")
			release := r.hold("charge")
			running := r.trigger("order", "")
			r.awaitCalls("charge", 2)
			queued := r.trigger("order", "")

			victims := []*fleet.Process{r.redis}
			if killsWorker {
				victims = append(victims, r.workers[0])
			}
			kill(victims...)
			r.must(os.RemoveAll(r.fleet.DataDir("redis") + "/appendonlydir"))
			r.start(victims...)
			release()

			for _, id := range []string{parked, running, queued} {
				r.wantReported(id, "state_lost")
				r.wantCalls(id, "notify", 0)
			}
			r.wantCalls(running, "charge", 1)
			r.wantCalls(queued, "charge", 0)
			r.awaitStatus(ended, "success")
			r.awaitStatus(r.trigger("order", ""), "success")
		})
	}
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
