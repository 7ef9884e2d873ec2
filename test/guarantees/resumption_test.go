package guarantees

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
)

func (r *rig) resume(id, options string) testbed.Reply {
	return r.Ask(http.MethodPost, "executions/"+id+"/resume", options)
}

func TestOfOperatorsAndCallersOneEndsAWait(t *testing.T) {
	r := newRig(t)
	r.deploy(hooked(r.ask("Ask"), approval("Manager"), r.post("Ship", "/ship"), approval("Director")))
	id := r.start("{}")
	r.reaches(id, "waiting")
	link := r.link(1)
	var racing sync.WaitGroup
	var winners atomic.Int32
	for _, end := range []func() int{
		func() int { return r.resume(id, `{"node":"Manager"}`).Status },
		func() int { return r.resume(id, `{"node":"Manager"}`).Status },
		func() int { return r.resume(id, `{"node":"Manager"}`).Status },
		func() int { return r.click(link) },
	} {
		racing.Go(func() {
			if status := end(); status == http.StatusOK {
				winners.Add(1)
			} else if status != http.StatusConflict {
				t.Errorf("got %d", status)
			}
		})
	}
	racing.Wait()
	equal(r, "those who were told that they ended it", winners.Load(), 1)
	r.awaitCalls("/ship", 1)
	r.reaches(id, "waiting")
	r.took("/ask", "/ship")
}

func TestAResumptionSpendsTheLinkAndOutlivesARestartAndAReplay(t *testing.T) {
	r := newRig(t)
	r.shop.fail("/ship", 503)
	r.deploy(hooked(r.ask("Ask"), approval("Manager"), r.post("Ship", "/ship?by={{ $json.query.by }}"), approval("Director")))
	id := r.start("{}")
	r.reaches(id, "waiting")
	r.restart()
	equal(r, "the resumption", r.resume(id, `{"query":{"by":"phone"}}`).Status, http.StatusOK)
	replay := r.replay(id, "{}")
	r.reaches(replay, "waiting")
	equal(r, "what the replay sent", r.shop.callsTo("/ship")[1].Query("by"), "phone")
	equal(r, "a click on the spent link", r.click(r.link(1)), http.StatusConflict)
	equal(r, "the next resumption", text(r.resume(replay, "{}").JSON(), "node"), "Director")
	r.reaches(replay, "success")

	again := r.API(http.MethodPost, "executions/"+replay+"/retry", `{"from":"Manager","confirm":true}`).Text("id")
	equal(r, "a resumption of a wait that is run again", text(r.resume(again, "{}").JSON(), "node"), "Manager")
}

func TestAResumedSubWorkflowReportsToItsParent(t *testing.T) {
	r := newRig(t)
	child := r.deploy(called(sketch.New("Cool", "wait", 1.1, `{"amount":3,"unit":"days"}`), r.post("Ship", "/ship")))
	r.deploy(hooked(sketch.Call("Child", child, "once")))
	id := r.start("{}")
	r.executions(child, "waiting", 1)
	equal(r, "resuming the parent", r.resume(id, "{}").Status, http.StatusConflict)
	equal(r, "resuming the child", r.resume(r.List("executions?workflowId=" + child)[0].Text("id"), "{}").Status, http.StatusOK)
	r.reaches(id, "success")
	r.took("/ship")
}

func TestACallerStillGetsItsAnswerWhenAnOperatorEndsAWait(t *testing.T) {
	r := newRig(t)
	workflow := r.deploy(answering(sketch.New("Cool", "wait", 1.1, `{"amount":60}`), sketch.Code("Done", "return {done: true}")))
	answer := make(chan string, 1)
	go func() { answer <- r.fire("{}").Text }()
	r.executions(workflow, "waiting", 1)
	r.resume(r.List("executions")[0].Text("id"), "{}")
	equal(r, "the answer", strings.TrimSpace(<-answer), `{"done":true}`)
}

func TestARetrysDelayIsNoWaitToResume(t *testing.T) {
	r := newRig(t)
	r.shop.fail("/ship", 503)
	r.govern("match: {node: Ship}, retry: {tries: 2, delay: 1h}")
	r.deploy(hooked(r.post("Ship", "/ship")))
	id := r.start("{}")
	r.reaches(id, "waiting")
	equal(r, "the resumption", r.resume(id, "{}").Status, http.StatusConflict)
}
