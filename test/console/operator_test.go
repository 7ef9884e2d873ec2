package console_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
)

// markup would break the page, and be reported by the browser, if it were not shown as text.
const markup = `<img src=x onerror="console.error(1)">`

func newKey(served testbed.Served, name, role string) string {
	return served.API(http.MethodPost, "keys", `{"name":"`+name+`","role":"`+role+`"}`).Text("key")
}

func TestAnOperatorFindsAFailedRunReadsItsCauseAndReplaysIt(t *testing.T) {
	t.Parallel()
	served, upstream := testbed.Serve(t), testbed.NewUpstream(t)
	var mended atomic.Bool
	upstream.Intercept = func(w http.ResponseWriter, r *http.Request, _ standin.Call) bool {
		broken := r.URL.Path == "/ship" && !mended.Load()
		if broken {
			http.Error(w, "the warehouse is closed "+markup, http.StatusServiceUnavailable)
		}
		return broken
	}
	id := served.Deploy(sketch.Series(sketch.Webhook("order", "lastNode"),
		sketch.Request("Charge "+markup, http.MethodPost, upstream.URL+"/charge"),
		sketch.Request("Ship", http.MethodPost, upstream.URL+"/ship").Retrying(2, 10)).JSON())
	const orders = 4
	for range orders {
		served.Send(http.MethodPost, "/webhook/order", `{"note":"<b>fragile</b>"}`)
	}
	testbed.Eventually(t, "the dead letters", func() bool { return len(served.List("dead-letters?limit=10")) == orders })
	served.Ended(id, orders)

	b := newBrowser(t)
	b.signIn(served.URL, newKey(served, "on-call", "operate"))
	b.sees("#tile-failed b", "4")
	b.click("a[data-row]", "Sketch")
	b.sees("h1", "Executions")
	b.press("j\r")
	b.sees("#cause h2", "Ship")
	b.sees("#cause", "the warehouse is closed")
	b.sees("#cause", "<img src=x")
	b.sees(".node.error", "Ship")
	b.sees(".node.success", markup)
	b.sees("#timeline", "Ship, item 0, try 2")
	b.click("#node-0 .body", "")
	b.sees("#inspector .items", "<b>fragile</b>")

	mended.Store(true)
	b.click(".title .replay", "Replay")
	b.click("#action[open] .primary", "Replay")
	b.sees("#outcome", "Succeeded")
	b.sees("#chain .error", "Original")
	b.sees("#timeline", "Kept from before the replay")

	b.press("gd")
	b.sees("h1", "Dead letters 3")
	b.click("tr button.danger[data-method]", "Discard")
	b.click("#action[open] .primary", "Discard")
	b.sees("h1", "Dead letters 2")
	b.click("#groups .replay", "Replay all")
	b.click("#action[open] .primary", "Replay all")
	b.sees("#action .status", "2 of 2 resolved, 0 failed, 0 waiting, 0 skipped. Done.")
	testbed.Eventually(t, "the dead letters to close", func() bool { return len(served.List("dead-letters?limit=10")) == 0 })
	b.click("#action .close", "Close")
	b.sees("main", "All clear")

	b.do(chromedp.Navigate(served.URL + "/console/workflows/" + id))
	b.sees(".facts", served.URL+"/webhook/order")
	b.click("#pause", "Pause")
	b.press("stocktaking\r")
	b.sees("h1", "Paused")
	b.press("gl")
	b.sees("#pauses", "stocktaking")
	b.click("#pauses button", "Resume")
	b.click("#action[open] .primary", "Resume")
	b.sees("#pauses", "Nothing is paused")

	charges := 0
	for _, call := range upstream.Calls() {
		charges += strings.Count(call.Request.Text("path"), "/charge")
	}
	if charges != orders {
		t.Errorf("%d orders were charged %d times", orders, charges)
	}
	changes := 0
	for _, entry := range served.List("audit?limit=50") {
		if entry.Text("key") == "on-call" && entry.Text("via") == "console" {
			changes++
		}
	}
	if changes != 5 {
		t.Errorf("the audit log has %d of the operator's 5 changes", changes)
	}

	served.API(http.MethodDelete, "keys/on-call", "")
	b.press("go")
	b.sees("button", "Sign in")
}
