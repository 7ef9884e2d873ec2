package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/server"
)

// startFleet starts the stores, a worker and two schedulers, and returns the schedulers.
func startFleet(t *testing.T) [2]testbed.Served {
	stores := fleet.ForTest(t)
	nats, redis := must(stores.NATS("nats")), must(stores.Redis("redis"))
	for _, store := range stores.Processes {
		expect(t, "starting "+store.Name, store.Start(), nil)
	}
	join := func(schedules bool, queues ...string) testbed.Served {
		return testbed.Serve(t, func(o *server.Options) {
			o.DataDir, o.NATS.URL, o.Redis.URL = "", "nats://"+nats.Address, "redis://"+redis.Address
			o.Schedules, o.Queues, o.HandlesErrors = schedules, queues, !schedules
		})
	}
	schedulers := [2]testbed.Served{join(true), join(true)}
	join(false, "default")
	return schedulers
}

// startProxy takes HTTPS, and gives each request to the scheduler that did not get the one before.
func startProxy(t *testing.T, schedulers [2]testbed.Served) string {
	var requests atomic.Int64
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(must(url.Parse(schedulers[requests.Add(1)%2].URL)))
		r.SetXForwarded()
	}})
	t.Cleanup(func() { proxy.CloseClientConnections(); proxy.Close() })
	return proxy.URL
}

func TestDeadLettersOnAFleetBehindAProxy(t *testing.T) {
	t.Parallel()
	schedulers, upstream := startFleet(t), testbed.NewUpstream(t)
	// Once the warehouse is open, each call takes one of its answers, and waits if there is none.
	var warehouseOpen atomic.Bool
	answers := make(chan struct{}, 100)
	upstream.Intercept = func(w http.ResponseWriter, r *http.Request, _ standin.Call) bool {
		if !warehouseOpen.Load() {
			http.Error(w, `{"message":"The warehouse is closed."}`, http.StatusServiceUnavailable)
			return true
		}
		select {
		case <-answers:
		case <-r.Context().Done():
		}
		return false
	}
	address := startProxy(t, schedulers)
	s := scene{newBrowser(t, chromedp.IgnoreCertErrors), schedulers[0], upstream.URL}
	id := s.deploy("Orders", s.post("Ship", "/ship"))
	s.govern(`{name: findable, match: {workflow: Orders}, labels: {order: "{{ $json.body.order }}"}}`)
	const orders = 51
	for order := range orders {
		s.fire("Orders", fmt.Sprintf(`{"order":%d}`, 1000+order))
	}
	open := func(count int) func() bool {
		return func() bool { return len(schedulers[1].List("dead-letters?workflowId="+id)) == count }
	}
	testbed.Eventually(t, "the dead letters", open(orders))
	letters := s.served.List("dead-letters?workflowId=" + id)
	subject := func(at int) string {
		return fmt.Sprintf("dead letter %s of Orders (order=%s)", letters[at].Text("id"), item.Text(item.At(letters[at], "labels", "order")))
	}
	row := func(at int) string { return "#row-" + letters[at].Text("id") }

	s.onLaptop()
	s.signIn(address+"/console/dead-letters", testbed.Key)
	s.sees(row(0), "order=10")
	s.sees(row(0), "Open")
	s.fits("letters")

	s.click("[rel=next]", "Older")
	s.confirm(row(50)+" .danger", "Discard", subject(50))
	s.sees("h1", "Dead letters 50")
	s.holds(`$$("#rows tbody tr").length === 50`)
	s.open(address + "/console/dead-letters/" + letters[50].Text("id"))
	s.sees("#discarded", "Its dead letter was discarded")
	s.open(address + "/console/dead-letters?search=nothing")
	s.sees("main", "No dead letter matches.")

	// The replay's answer comes only once another dialog is open.
	warehouseOpen.Store(true)
	s.open(address + "/console/dead-letters")
	s.confirm(row(0)+" .replay", "Replay", subject(0))
	testbed.Eventually(t, "the replay's call", func() bool { return len(upstream.Calls()) > orders })
	s.click("#action .close", "Close")
	s.sees(row(0), "Replaying")
	s.click(row(1)+" .danger", "Discard")
	s.sees("#action[open] h2", subject(1))
	answers <- struct{}{}
	testbed.Eventually(t, "the replay to close its letter", open(49))
	s.holds(`performance.getEntriesByType("resource").some((entry) => entry.name.endsWith("/replay"))`)
	s.click("#action[open] .primary", "Discard")
	s.sees("h1", "Dead letters 48")

	for range 3 {
		answers <- struct{}{}
	}
	s.confirm("#groups .replay", "Replay all", "48 dead letters of Orders (Ship, http_503)")
	s.sees("#action .status", "3 of 48 resolved")
	s.click("#action .close", "Stop")
	s.sees("#action[open] .status", "3 of 48 resolved, 0 failed, 0 waiting, 0 skipped. Stopped. Of the other 45, those that had started go on")
	s.screenshot("tally")
	close(answers)
	s.click("#action .close", "Close")
	testbed.Eventually(t, "the group's replay to end", func() bool {
		return strings.HasPrefix(s.served.List("audit?limit=100")[0].Text("result"), "of 48:")
	})
	expect(t, "the stop has left letters open", len(s.served.List("dead-letters?workflowId="+id)) > 0, true)

	// Signing in again elsewhere leaves this tab with the token of an earlier session.
	s.script(`fetch("/console/sign-in", { method: "POST", body: new URLSearchParams({ key: "` + testbed.Key + `" }) }).then(() => (window.renewed = true))`)
	s.holds("window.renewed")
	s.click("#sign-out", "Sign out")
	s.sees("button", "Sign in")
}
