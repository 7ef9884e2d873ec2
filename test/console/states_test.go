package console_test

import (
	"net/http"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
)

func causesAreReadable(s scene) {
	id := s.deploy("Cards", s.post("Charge", "/declined"))
	s.fire("Cards", "{}")
	s.visit("dead-letters/" + s.letter(id))
	s.sees("#cause p", "402 - The card was declined.")
	s.sees("#cause pre", `"code": "card_declined"`)
	s.lacks("main", `\"`)

	id = s.deploy("Stock", sketch.New("Give Up", "stopAndError", 1, `{"errorType":"errorObject","errorObject":"{\"message\":\"Out of stock\",\"sku\":\"S-17\"}"}`))
	s.fire("Stock", "{}")
	s.visit("dead-letters/" + s.letter(id))
	s.sees("#cause pre", `"sku": "S-17"`)
}

func aRetryIsNotClaimedBeforeItHappens(s scene) {
	id := s.deploy("Patience", sketch.Rows(), s.post("Reserve", "/reserve"), s.post("Charge", "/declined"))
	s.govern(`{name: later, match: {workflow: Patience, node: Charge}, retry: {tries: 3, delay: 10m, maxDelay: 1h, on: [402]}}`)
	s.fire("Patience", rows(12, numbered))
	execution := s.await(id, "waiting")
	s.visit("executions/" + execution)
	s.sees("#wait", "Charge has failed, and waits for its next try.")
	s.sees("#timeline [aria-current]", "Charge, item 0, try 1")
	s.sees("#timeline [aria-current]", "Next try due in ")
	s.sees("#timeline tr:has(+ [aria-current])", "Charge")
	s.lacks("main", "Retried")
	s.fits("retry")

	// The link and the box have to be the same elements after a refresh, in the same place.
	s.script(`window.link = $("#timeline [aria-current] a"); link.focus(); $(".items").scrollTop = 150; scrollTo(0, 400); window.took = $("#took").textContent`)
	s.holds(`$("#took").textContent !== took`)
	expect(s.t, "the focus and the scroll after a refresh", must(run[string](s.browser, `[document.activeElement === link, $(".items").scrollTop, scrollY].join()`)), "true,150,400")

	s.confirm("#stop", "Stop", "execution "+execution+" of Patience")
	s.sees("#outcome", "Canceled")
	s.sees(".node.canceled", "Charge (httpRequest): Stopped")
	s.sees("#timeline", "Not retried: the execution ended first")
}

func aRunningScriptIsUnderWayAndThenStopped(s scene) {
	id := s.deploy("Report", sketch.Code("Compile", `await new Promise((resolve) => setTimeout(resolve, 280000)); return [];`), sketch.NoOp("Send"))
	s.fire("Report", "{}")
	s.visit("executions/" + s.await(id, "running"))
	s.sees("#outcome", "Running")
	s.sees(".node.open", "Compile (code): Under way")
	s.sees(".node.idle", "Send (noOp): Not reached yet")
	s.confirm("#stop", "Stop", "of Report")
	s.sees(".node.canceled", "Compile (code): Stopped")
	s.lacks("main", "Failed")
}

func aPauseSaysWhatItHolds(s scene) {
	id := s.deploy("Mailing", s.post("Send", "/send"))
	s.served.API(http.MethodPost, "pauses/workflow/"+id, `{"reason":"the list is wrong"}`)
	for range 3 {
		s.fire("Mailing", "{}")
	}
	testbed.Eventually(s.t, "the pause to hold them", func() bool { return len(s.served.List("executions?status=waiting&workflowId="+id)) == 3 })
	s.visit("")
	s.sees("#paused", "The pause of Mailing holds 3 executions: the list is wrong")
	s.fits("overview")
	s.visit("limits")
	s.click("#pauses [data-label=Holds] a", "3 executions")
	s.sees("h1", "Executions 3")
	s.click("#rows a[data-row]", "Mailing")
	s.sees("#outcome", "Paused")
	s.sees("#wait", "The pause of Mailing holds it: the list is wrong")

	s.visit("workflows/" + id)
	s.confirm("#unpublish", "Unpublish", "Mailing")
	s.sees("h1", "Not published")
	s.sees("h1", "Paused")
	s.fits("workflow")
	s.visit("workflows")
	s.fits("workflows")
}

func heldKeysAndUndosAreShown(s scene) {
	w := sketch.Series(sketch.Webhook("Shop", "onReceived"), s.post("Reserve", "/reserve"), s.post("Bill", "/bill"), sketch.Fail("Ship", "no carrier")).
		Branch("", 0, s.post("Release", "/release")).Branch("", 0, s.post("Refund", "/declined"))
	id := s.served.Deploy(named("Shop", w))
	s.served.API(http.MethodPut, "policies", `{"source":""}`)
	s.govern(`{name: in-order, match: {workflow: Shop}, executions: {key: "{{ $json.body.customer }}", onFailure: hold}, labels: {order: "{{ $json.body.order }}"}}`,
		`{name: release, match: {workflow: Shop, node: Reserve}, undo: Release}`, `{name: refund, match: {workflow: Shop, node: Bill}, undo: Refund}`)
	s.fire("Shop", `{"customer":"ada","order":1}`)
	s.fire("Shop", `{"customer":"ada","order":2}`)
	letter := s.letter(id)
	testbed.Eventually(s.t, "the key to be held", func() bool {
		s.visit("limits")
		return s.text("#lines .state") == "Dead letter "+letter
	})
	s.sees("#lines", `"ada"`)
	s.fits("limits")
	s.visit("executions/" + s.await(id, "new"))
	s.sees("#outcome", "In line")
	s.sees("#labels", "order=2")
	s.click("#wait a", "dead letter "+letter)
	s.sees("#held", `holds the key "ada" by the rule in-order, with 1 execution behind it`)
	s.sees("#letter", "Open")
	s.sees("#undos h2", "1 of 2 writes undone")
	s.sees("#undos tbody tr:first-child", "The card was declined.")
	s.sees("#inspector h2", "Ship")
	s.fits("undos")
	s.click(".title .replay", "Replay")
	s.sees("#action[open]", "It would repeat 1 undone write, and asks you first.")
	s.click("#action .close", "")
	s.confirm("#undo", "Undo the rest", "of Shop (order=1)")
	s.sees("#chain [aria-current]", "Replay 1")
}
