package delegate_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// asked is a Send and Wait that has parked.
type asked struct {
	n8n        *standIn
	belay      testbed.Served
	workflowID string
	// answer returns the wake URL.
	answer func() string
}

func ask(t *testing.T, then ...sketch.Node) asked {
	a := asked{n8n: newStandIn(t)}
	a.n8n.statusWhileDown, a.belay = http.StatusNotFound, a.n8n.serve(t)
	a.workflowID = a.belay.Deploy(over(append([]sketch.Node{app(`{"operation":"sendAndWait"}`)}, then...)...).JSON())
	execution := "executions/" + a.belay.Send(http.MethodPost, "/webhook/in", rows).Header.Get("Belay-Execution-Id")
	a.answer = <-a.n8n.questions
	testbed.Eventually(t, "the park", func() bool { return a.belay.API(http.MethodGet, execution, "").Text("status") == "waiting" })
	return a
}

func (a asked) wake(url string) int {
	_, link, _ := strings.Cut(url, runner.ResumePath)
	return a.belay.Send(http.MethodPost, runner.ResumePath+link, "").Status
}

func TestAnAnswerIsTakenOnceAndAReplayDoesNotAskAgain(t *testing.T) {
	t.Parallel()
	a := ask(t, sketch.Request("Refund", http.MethodPost, testbed.NewUpstream(t).URL+"/flaky/1"))
	wake := a.answer()
	expect(t, "a forged wake-up", a.wake(wake+"x"), http.StatusNotFound)
	expect(t, "the wake-up", a.wake(wake), http.StatusAccepted)
	failed := a.belay.Ended(a.workflowID, 1)[0]
	expect(t, "a late wake-up", a.wake(wake), http.StatusAccepted)
	a.belay.API(http.MethodPost, "executions/"+failed.Text("id")+"/retry", "{}")
	replay := a.belay.Ended(a.workflowID, 2)[1]
	expect(t, "the replay", replay.Text("status")+" "+outputsOf(replay)+" "+a.n8n.sent(), `success {"approved":true}; ann+bob+cy`)
}

func TestAnAnswerIsFoundWithNoWakeUpThoughN8nWasAway(t *testing.T) {
	t.Parallel()
	a := ask(t)
	a.n8n.with(func() { a.n8n.down = true })
	a.answer()
	testbed.Eventually(t, "a look", func() (looked bool) {
		a.n8n.with(func() { looked = a.n8n.turnedAway > 1 })
		return looked
	})
	a.n8n.with(func() { a.n8n.down = false })
	expect(t, "the answer", outputsOf(a.belay.Ended(a.workflowID, 1)[0]), `{"approved":true};`)
}

func TestAQuestionThatN8nHasLostFailsWithNoDoubt(t *testing.T) {
	t.Parallel()
	a := ask(t)
	wake := a.answer()
	a.n8n.with(func() { a.n8n.executions = nil })
	a.wake(wake)
	ended := a.belay.Ended(a.workflowID, 1)[0]
	expect(t, "the end", ended.Text("code")+" "+ended.Text("inDoubt"), "n8n_failed 0")
}
