package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestAnOperatorAnswersAnAgentsCallsAndReadsItsTurns(t *testing.T) {
	t.Parallel()
	served, upstream := testbed.Serve(t), testbed.NewUpstream(t)
	served.API(http.MethodPost, "credentials", sketch.ClerkCredential)
	served.API(http.MethodPut, "policies", `{"source":"rules: [{name: refunds, match: {node: Refund}, approval: {within: 2h}}]"}`)
	said := item.JSON(item.String("Sorry " + markup))
	script := `[{"call":[["Refund",{"amount":` + said + `}]]},{"call":[["Refund",{"amount":40}]]},{"say":` + said + `}]`
	served.Deploy(sketch.Series(sketch.Webhook("in", "onReceived"), sketch.Clerk("{}")).Serving(upstream.URL, script).
		Attach(sketch.AI("Think", "toolThink", 1.1, "{}"), "ai_tool", "Clerk").JSON())
	served.Send(http.MethodPost, "/webhook/in", "{}")
	testbed.Eventually(t, "a call to approve", func() bool { return len(served.List("approvals?limit=1")) == 1 })

	b := newBrowser(t)
	b.signIn(served.URL, newKey(served, "on-call", "operate"))
	b.press("gp")
	b.sees(".question pre", "<img src=x")
	b.fits("approvals")
	b.click(".question .danger", "Decline")
	b.do(chromedp.SendKeys(chromedp.CSS("#action[open] [name=reason]"), "that is no <b>amount</b>\r"))
	b.sees(".question pre", `"amount": 40`)
	b.click(".question a", "Sketch")
	b.sees("#outcome", "Awaits approval")
	b.sees(".node.open", "Refund (httpRequestTool): Awaits approval")
	b.sees(".node.success", "Model")
	b.click(".question .approve", "Approve")
	b.click("#action[open] .primary", "Approve")

	b.sees("#outcome", "Handled")
	b.sees("#tokens", "45 (30 in, 15 out)")
	b.sees(".node.handled", "Refund (httpRequestTool): 1 failure handled")
	if idle := b.text(".node.idle title"); !strings.HasPrefix(idle, "Think") || strings.Contains(idle, "\n") {
		t.Errorf("only Think did not run, and the canvas says: %s", idle)
	}
	b.sees("#calls-4 summary", "Sorry "+markup)
	b.click("#calls-1 summary", "Refund")
	b.sees("#calls-1[open]", "declined by on-call: that is no <b>amount</b>")
	b.fits("agent")
	b.click(`.node[data-node=Model] .body`, "")
	b.sees("#inspector summary", "calls Refund")
	b.sees("#calls-1[open]", "Arguments")
}
