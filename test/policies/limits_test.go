package policies

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
)

func arrivals(calls []standin.Call) []time.Time {
	times := make([]time.Time, len(calls))
	for i, call := range calls {
		times[i] = call.At
	}
	slices.SortFunc(times, time.Time.Compare)
	return times
}

// spans returns how long each run of so many calls, and one more, took to arrive, shortest first.
func spans(calls []standin.Call, count int) (spans []time.Duration) {
	times := arrivals(calls)
	for i := count; i < len(times); i++ {
		spans = append(spans, times[i].Sub(times[i-count]))
	}
	slices.Sort(spans)
	return spans
}

func TestARateIsNeverExceededAndNearlyAllUsed(t *testing.T) {
	r := newRig(t, nil)
	r.govern(`match: {host: HOST}, rate: 50/s`)
	id := r.deploy("onReceived", sketch.Rows(), r.post("Call", "/echo"))
	for range 12 {
		r.fire(rows(25))
	}
	r.eventually("the line to show", func() bool { return r.rule().Rate.Waiting > 0 })
	r.eventually("every call", func() bool { return len(r.upstream.Calls()) >= 300 })
	for _, execution := range r.succeeded(id, 12) {
		equal(r, "the tries spent on waiting", item.JSON(execution.Get("attempts")), "[]")
	}
	calls := r.upstream.Calls()
	equal(r, "the calls", len(calls), 300)
	took := spans(calls, 50)
	// The median leaves out the moments in which a busy machine stood still.
	used := float64(time.Second) / float64(took[len(took)/2])
	t.Logf("51 calls took at least %s; %.1f%% of the rate was used, %.1f%% overall", took[0], 100*used, 100*299/spans(calls, 299)[0].Seconds()/50)
	if took[0] < time.Second || used < 0.9 {
		t.Error("want at least a second, and at least 90%")
	}
}

func TestALongWaitForARateParks(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.govern(`match: {workflow: Sketch}, rate: 1/h`)
	id := r.deploy("onReceived", r.post("Call", "/echo"))
	for range 3 {
		r.fire("{}")
	}
	parked := r.waiting(id, 2)
	if parked[0].Text("waitTill") == parked[1].Text("waitTill") {
		t.Errorf("both wait until %s, and not for turns of their own", parked[0].Text("waitTill"))
	}
	r.eventually("the first call", func() bool { return len(r.upstream.Calls()) == 1 })
}

func TestConcurrencyIsSharedByTheFleet(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var now, most int
	r := newRig(t, func(http.ResponseWriter, *http.Request, standin.Call) bool {
		mu.Lock()
		now++
		most = max(most, now)
		mu.Unlock()
		time.Sleep(100 * time.Millisecond)
		mu.Lock()
		defer mu.Unlock()
		now--
		return false
	})
	r.govern(`match: {host: HOST}, concurrency: 4`)
	id := r.deploy("onReceived", sketch.Rows(), r.post("Call", "/echo"))
	for range 6 {
		r.fire(rows(10))
	}
	r.succeeded(id, 6)
	equal(r, "the calls", len(r.upstream.Calls()), 60)
	equal(r, "the slots still held", r.rule().Concurrency.InFlight, 0)
	mu.Lock()
	defer mu.Unlock()
	equal(r, "the most calls at once", most, 4)
}

func TestRetryAfterPausesTheHostForAllWorkers(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request, _ standin.Call) bool {
		w.Header().Set("Retry-After", "3")
		return refuse(w, http.StatusTooManyRequests, calls.Add(1) == 1)
	})
	r.govern(`match: {host: HOST}, retry: {delay: 10ms}`)
	id := r.deploy("onReceived", r.post("Call", "/echo"))
	r.fire("{}")
	r.eventually("the host to be held back", func() bool { return len(r.rule().Hosts) == 1 })
	for range 6 {
		r.fire("{}")
	}
	r.succeeded(id, 7)
	times := arrivals(r.upstream.Calls())
	if gap := times[1].Sub(times[0]); gap < 3*time.Second || len(times) != 8 {
		t.Errorf("of %d calls, the second came after %s", len(times), gap)
	}
}

func TestAnOpenBreakerFallsBackAtOnceAndRecovers(t *testing.T) {
	var up atomic.Bool
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request, _ standin.Call) bool {
		return refuse(w, http.StatusServiceUnavailable, !up.Load())
	})
	r.govern(`match: {host: HOST}, retry: {tries: 10, delay: 10ms}, breaker: {failures: 3, openFor: 3s}`)
	r.api.Deploy(chain("lastNode", sketch.Request("Before", http.MethodGet, r.another.URL+"/echo"), r.post("Primary", "/echo").ErrorOutput()).
		Branch("Primary", 1, sketch.Request("Fallback", http.MethodPost, r.another.URL+"/echo?code={{ $json.error.code }}")).JSON())
	cause := func() string { return item.Text(item.At(r.fire("{}").JSON(), "query", "code")) }

	equal(r, "the first call's failure", cause(), "circuit_open")
	equal(r, "the breaker", r.rule().Hosts[0].Breaker, client.BreakerOpen)
	var delays []time.Duration
	for range 5 {
		equal(r, "a later call's failure", cause(), "circuit_open")
		calls := r.another.Calls()
		delays = append(delays, calls[len(calls)-1].At.Sub(calls[len(calls)-2].At))
	}
	equal(r, "the calls that reached the host", len(r.upstream.Calls()), 3)
	t.Logf("from the node before the primary to the fallback: %v", delays)
	if slices.Min(delays) >= 50*time.Millisecond { // the others may have met a busy machine
		t.Error("want under 50ms")
	}

	up.Store(true)
	r.eventually("the breaker to close", func() bool { return cause() == "" })
	equal(r, "the calls with the probe", len(r.upstream.Calls()), 4)
	equal(r, "the hosts held back", len(r.rule().Hosts), 0)
}

func TestCallsCanWaitForABreakerBehindOneProbe(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request, _ standin.Call) bool {
		number := calls.Add(1)
		time.Sleep(100 * time.Millisecond)
		return refuse(w, http.StatusBadGateway, number <= 2)
	})
	r.govern(`match: {host: HOST}, retry: {tries: 3, delay: 10ms}, breaker: {failures: 1, openFor: 1500ms, whenOpen: wait}`)
	id := r.deploy("onReceived", r.post("Call", "/echo"))
	r.fire("{}")
	r.eventually("the breaker to open", func() bool { return len(r.rule().Hosts) == 1 })
	for range 5 {
		r.fire("{}")
	}
	r.succeeded(id, 6)
	times := arrivals(r.upstream.Calls())
	equal(r, "the calls", len(times), 8)
	for i, least := range []time.Duration{1500 * time.Millisecond, 1500 * time.Millisecond, 100 * time.Millisecond} {
		if gap := times[i+1].Sub(times[i]); gap < least {
			t.Errorf("call %d came %s after the one before, want at least %s", i+2, gap, least)
		}
	}
}
