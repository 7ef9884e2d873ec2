package guarantees

import (
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
)

func TestALinkLeadsToTheReplayOfAFailure(t *testing.T) {
	r := newRig(t)
	r.shop.fail("/notify", 503)
	r.deploy(hooked(r.ask("Ask"), r.post("Notify", "/notify"), approval("Approval"), r.post("Ship", "/ship")))
	replay := r.replay(r.start("{}"), "{}")
	r.reaches(replay, "waiting")
	equal(r, "the click", r.click(r.link(1)), http.StatusOK)
	r.reaches(replay, "success")
	r.took("/ask", "/notify", "/ship")
}

func TestALinkOutlivesStopsAndReplays(t *testing.T) {
	r := newRig(t)
	workflow := r.deploy(hooked(r.ask("Ask"), approval("Approval"), r.post("Ship", "/ship")))
	id := r.start("{}")
	latest := id
	for range 2 {
		r.reaches(latest, "waiting")
		r.stopAll(workflow)
		r.reaches(latest, "canceled")
		equal(r, "a click while it is stopped", r.click(r.link(1)), http.StatusConflict)
		latest = r.replay(id, `{"loadWorkflow":true}`)
	}
	r.reaches(latest, "waiting")
	equal(r, "the click", r.click(r.link(1)), http.StatusOK)
	r.reaches(latest, "success")
	r.took("/ask", "/ship")
}

func TestALinkOfASubWorkflowOutlivesItsParentsReplay(t *testing.T) {
	r := newRig(t)
	child := r.deploy(called(r.ask("Ask"), approval("Approval"), r.post("Ship", "/ship")))
	parent := r.deploy(hooked(sketch.Call("Child", child, "once")))
	id := r.start("{}")
	r.executions(child, "waiting", 1)
	r.stopAll(parent)
	r.executions(child, "canceled", 1)
	replay := r.replay(id, "{}")
	r.executions(child, "waiting", 1)
	equal(r, "the click", r.click(r.link(1)), http.StatusOK)
	r.reaches(replay, "success")
	r.took("/ask", "/ship")
}

func TestTheLinkOfAWaitThatTimedOutDoesNotEndTheNext(t *testing.T) {
	r := newRig(t)
	brief := sketch.New("Manager", "wait", 1.1, `{"resume":"webhook","limitWaitTime":true,"resumeAmount":0.1,"resumeUnit":"seconds"}`)
	r.deploy(hooked(r.ask("Ask"), brief, r.ask("Escalate"), approval("Director"), r.post("Ship", "/ship")))
	id := r.start("{}")
	second := r.link(2)
	r.reaches(id, "waiting")
	equal(r, "a click on the first link", r.click(r.link(1)), http.StatusConflict)
	r.took("/ask", "/ask")
	equal(r, "a click on the second", r.click(second), http.StatusOK)
	r.reaches(id, "success")
	r.took("/ask", "/ask", "/ship")
}

func TestHistoryDoesNotShowALink(t *testing.T) {
	r := newRig(t)
	workflow := r.deploy(hooked(sketch.Code("Link", `console.log($execution.resumeUrl); return [{ url: $execution.resumeUrl }]`), r.ask("Ask"), approval("Approval")))
	id := r.start("{}")
	r.reaches(id, "waiting")
	link := r.link(1)
	hides := func(path string) {
		t.Helper()
		shown := r.Ask(http.MethodGet, path, "").Text
		equal(r, path+" has the node's data", strings.Contains(shown, `"url"`), true)
		equal(r, path+" has the link's token", strings.Contains(shown, link[strings.LastIndex(link, "/")+1:]), false)
	}
	hides("executions/" + id + "?includeData=true")
	r.stopAll(workflow)
	r.letter(id)
	hides("dead-letters/" + id)
	replay := r.replay(id, "{}")
	r.reaches(replay, "waiting")
	hides("executions/" + replay + "?includeData=true")
}
