package delegate_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
)

// sweep spares nothing for being new, and returns how many workflows n8n still has.
func (s *standIn) sweep(t *testing.T, belay testbed.Served) int {
	t.Helper()
	if err := belay.Server.Delegator.Sweep(t.Context(), belay.Server.Scheduler.History, 0); err != nil {
		t.Fatal(err)
	}
	all, _ := s.count()
	return all
}

func TestAHelperStaysWhileAnythingNeedsIt(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	n8n.onBob(func() ([]string, string) { return nil, "busy" })
	belay := n8n.serve(t)
	failed := runOnce(belay, over(app(`{"version":1}`)))
	path := "workflows/" + failed.Text("workflowId")
	letters := func() int { return len(belay.List("dead-letters?limit=10")) }
	testbed.Eventually(t, "the dead letter", func() bool { return letters() == 1 })

	belay.API(http.MethodPut, path, over(sketch.Wait("Wait", 3600), app(`{"version":2}`)).JSON())
	waiting := "executions/" + belay.Send(http.MethodPost, "/webhook/in", rows).Header.Get("Belay-Execution-Id")
	status := func() string { return item.AsObject(belay.Ask(http.MethodGet, waiting, "").JSON()).Text("status") }
	testbed.Eventually(t, "the wait", func() bool { return status() == "waiting" })
	belay.API(http.MethodPut, path, over(app(`{"version":3}`)).JSON())
	expect(t, "marks", belay.API(http.MethodPut, path, over(app(`{"version":3}`), sketch.NoOp("More")).JSON()).Text("delegatedNodes"), "App")
	expect(t, "helpers", n8n.sweep(t, belay), 3)

	belay.API(http.MethodPost, waiting+"/stop", "")
	testbed.Eventually(t, "the stopped execution's helper to go", func() bool { return n8n.sweep(t, belay) == 2 })
	belay.API(http.MethodPost, "executions/"+failed.Text("id")+"/retry", "")
	testbed.Eventually(t, "the dead letter's helper to go", func() bool { return n8n.sweep(t, belay) == 1 })
	expect(t, "what is left", strings.Contains(item.JSON(n8n.workflows[0]), `"version":3`), true)
}

func TestASweepLeavesWhatIsNotItsOwn(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	belay, other := n8n.serve(t), n8n.serve(t)
	id := belay.Deploy(over(app(`{}`)).JSON())
	other.Deploy(over(app(`{}`)).JSON())
	n8n.with(func() {
		own := n8n.workflows[0]
		n8n.add(own.Clone().SetText("name", own.Text("name")+" copy"))
		n8n.add(own.Clone().Set("nodes", item.Array{}))
	})
	belay.API(http.MethodDelete, "workflows/"+id, "")
	expect(t, "workflows", n8n.sweep(t, belay), 3)
	expect(t, "the oldest left", n8n.workflows[0].Text("id"), "2")
}

func TestATriggerIsForwardedOnlyWhenAskedAndNeverBesideItsOriginal(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	belay := n8n.serve(t)
	version := func(label string) *sketch.Workflow {
		return sketch.Series(sketch.New("Mail", "gmailTrigger", 1, `{"label":"`+label+`"}`), sketch.NoOp("App"))
	}
	asking := func(label string) string {
		return version(label).Setting(delegate.ForwardSetting, item.Bool(true)).JSON()
	}
	id := belay.API(http.MethodPost, "workflows", version("a").JSON()).Text("id")
	path := "workflows/" + id
	refusal := func() string { return belay.Ask(http.MethodPost, path+"/activate", "").Text }
	expect(t, "unasked", strings.Contains(refusal(), delegate.ForwardSetting), true)

	belay.API(http.MethodPut, path, asking("a"))
	original := item.NewObject(2).SetText("id", id).Set("active", item.Bool(true))
	n8n.with(func() { n8n.workflows = append(n8n.workflows, original) })
	expect(t, "beside the original", strings.Contains(refusal(), "still active in n8n"), true)
	n8n.with(func() { original.Set("active", item.Bool(false)) })
	belay.API(http.MethodPost, path+"/activate", "")
	belay.API(http.MethodPut, path, asking("b"))
	activeAre := func(want int) {
		testbed.Eventually(t, "forwarders to be turned on or off", func() bool {
			n8n.sweep(t, belay)
			_, active := n8n.count()
			return active == want
		})
	}
	activeAre(1)

	var ingress, token string
	n8n.with(func() {
		ingress, token = regexp.MustCompile(`/webhook/belay-forwarded/\w+`).FindString(item.JSON(n8n.workflows[len(n8n.workflows)-1])), n8n.token
	})
	const event = `{"items":[{"json":{"subject":"hi"}}]}`
	expect(t, "a stranger", belay.Send(http.MethodPost, ingress, event, "Belay-Token", "guess").Status, http.StatusForbidden)
	expect(t, "no items", belay.Send(http.MethodPost, ingress, `{}`, "Belay-Token", token).Status, http.StatusUnprocessableEntity)
	for range 2 {
		belay.Send(http.MethodPost, ingress, event, "Belay-Token", token, "Idempotency-Key", "one")
	}
	ended := belay.Ended(id, 1)
	expect(t, "executions", len(ended), 1)
	expect(t, "items", outputsOf(ended[0]), `{"subject":"hi"};`)

	n8n.with(func() { original.Set("active", item.Bool(true)) })
	_ = belay.Server.Delegator.Sweep(t.Context(), belay.Server.Scheduler.History, 0) // it reports the original
	_, active := n8n.count()
	expect(t, "active after going back to n8n", active, 1)
	n8n.with(func() { original.Set("active", item.Bool(false)) })
	activeAre(1)
	belay.API(http.MethodPost, path+"/deactivate", "")
	activeAre(0)
}
