package labels

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestAnExecutionIsFoundFromItsAcceptanceOn(t *testing.T) {
	t.Parallel()
	r := withoutWorker(t)
	answer := make(chan struct{})
	r.upstream.Intercept = func(_ http.ResponseWriter, request *http.Request, _ standin.Call) bool {
		select {
		case <-answer:
		case <-request.Context().Done():
		}
		return false
	}
	r.govern(byOrder)
	r.deploy(hook("in"), sketch.Code("Mark", `$execution.customData.set('step', 'charge'); return $input.all();`), r.post("Charge", "/echo"), sketch.Wait("Rest", 3600))
	for _, id := range []string{"123", "1234", "12345"} {
		r.fire("in", `{"id":`+id+`}`)
	}
	queued := r.where("executions", "order=1234")
	equal(r, "the queued executions", len(queued), 1)
	equal(r, "the queued one", queued[0].Text("status")+labelsOf(queued[0]), `new{"order":"1234"}`)

	r.join(false, "default")
	r.await("executions", "step=charge", "running", "running", "running")
	r.await("executions", "order=1234", "running")
	close(answer)
	r.await("executions", "step=charge", "waiting", "waiting", "waiting")

	stopped := must(r.operator.StopAll(r.Context(), client.StopAllRequest{Status: []client.Status{client.Waiting}, Where: "order=1234"}))
	equal(r, "stopped", stopped.Stopped, 1)
	r.await("executions", "step=charge", "waiting", "waiting", "canceled")
	equal(r, "the letter's labels", labelsOf(r.await("dead-letters", "order=1234", "open")[0]), `{"order":"1234","step":"charge"}`)
}

func TestLabelsComeFromEverySourceAndReachTheLetterTheHandlerAndTheReplay(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern(
			`match: {type: webhook}, labels: {order: "{{ $json.body.id }}", none: "{{ $json.body.a.b.c() }}", object: "{{ $json.body }}"}`,
			`match: {workflow: "*"}, labels: {order: "{{ 'overruled' }}", part: "{{ $json.part }}"}`,
			`match: {node: Charge}, labels: {charge: "{{ $json.part + '-c' }}"}`)
		handler := r.deploy(sketch.ErrorTrigger(), sketch.NoOp("Alert"))
		child := r.deploy(sketch.Called())
		save := sketch.New("Save", "executionData", 1.1, `{"dataToSave":{"values":[{"key":"saved","value":"={{ $json.body.id }}"}]}}`)
		script := sketch.Code("Script", `$execution.customData.setAll({script: 7, rounded: $input.first().json.body.id}); return [{part: 'p'}];`)
		r.api.Deploy(sketch.Series(hook("in"), save, script, sketch.Call("Sub", child, "once"), r.post("Charge", "/flaky/1")).HandledBy(handler).JSON())
		const long = "9007199254740993"
		r.fire("in", `{"id":`+long+`}`)

		want := fmt.Sprintf(`{"charge":"p-c","order":%q,"saved":%[1]q,"script":"7"}`, long)
		equal(r, "the letter's labels", labelsOf(r.await("dead-letters", "order="+long, "open")[0]), want)
		equal(r, "its neighbour's letters", len(r.where("dead-letters", "order=9007199254740992")), 0)
		equal(r, "the sub-workflow's labels", labelsOf(r.await("executions", "part=p", "success")[0]), `{"order":"overruled","part":"p"}`)
		runs := item.AsArray(item.At(r.api.Ended(handler, 1)[0], "data", "resultData", "runData", "Alert"))
		told := item.AsArray(item.AsArray(item.At(runs[0], "data", "main"))[0])[0]
		equal(r, "the handler's item", item.JSON(item.At(told, "json", "execution", "labels")), want)

		equal(r, "replays of another order", r.api.API(http.MethodPost, "dead-letters/replay", `{"where":"order=1"}`).Text("total"), "0")
		equal(r, "replays", r.api.API(http.MethodPost, "dead-letters/replay", `{"where":"order=`+long+`"}`).Text("resolved"), "1")
		equal(r, "the replay's labels", labelsOf(r.await("executions", "saved="+long, "error", "success")[0]), want)
		r.await("dead-letters", "order="+long)
	})
}

func TestLabelsOutliveTheScriptThatFailsAndFollowCorrectedInput(t *testing.T) {
	t.Parallel()
	r := onServe(t)
	r.govern(byOrder)
	r.deploy(hook("in"), sketch.Code("Check", `$execution.customData.set('checked', 'yes'); if ($input.first().json.body.id === 1) throw new Error('no'); return [];`))
	r.fire("in", `{"id":1}`)
	letter := r.await("dead-letters", "checked=yes", "open")[0]
	r.api.API(http.MethodPost, "dead-letters/"+letter.Text("id")+"/replay", `{"input":{"body":{"id":2}}}`)
	r.await("executions", "order=2", "success")
	r.await("executions", "order=1", "error")
}

func TestLabelsHoldNoSecretAndKeepToTheirBounds(t *testing.T) {
	t.Parallel()
	r := onServe(t)
	rules := []string{`match: {workflow: "*"}, labels: {a: "{{ $json.body.id }}", auth: "{{ 'is ' + $json.headers.authorization }}", big: "{{ 'é'.repeat(9000) }}"}`}
	for i := range 30 {
		rules = append(rules, fmt.Sprintf(`match: {workflow: "*"}, labels: {n%02d: "{{ 'x'.repeat(9000) }}"}`, i))
	}
	r.govern(rules...)
	r.deploy(hook("in"), sketch.Fail("Refuse", strings.Repeat("long ", 500)))
	r.fire("in", `{"id":"<b>a=b</b>"}`, "Authorization", "Bearer a-secret-token-of-some-length")
	labels := item.AsObject(r.await("dead-letters", "a=<b>a=b</b>", "open")[0].Get("labels"))
	equal(r, "the number of labels", labels.Len(), 20)
	equal(r, "the long value", labels.Text("big"), strings.Repeat("é", 126)+"…")
	if auth := labels.Text("auth"); !strings.Contains(auth, "[redacted ") || strings.Contains(auth, "a-secret") {
		t.Errorf("the secret is shown as %q", auth)
	}
	for _, where := range []string{"", "a", "a=", "=1", "a=1&where=b=2", "a=" + strings.Repeat("x", 257)} {
		equal(r, "the status for "+where, r.api.Ask(http.MethodGet, "executions?where="+where, "").Status, http.StatusBadRequest)
	}
}

func TestALabelsRowsComeInPagesAndLeaveWithTheirExecutions(t *testing.T) {
	t.Parallel()
	r := onServe(t)
	r.govern(byOrder)
	id := r.deploy(hook("in"))
	for i := range 30 {
		r.fire("in", fmt.Sprintf(`{"id":%d}`, i%3))
	}
	r.api.Ended(id, 30)
	testbed.Eventually(t, "ten in pages of three", func() bool { return len(r.api.List("executions?limit=3&status=success&where=order=1")) == 10 })
	r.api.API(http.MethodDelete, "executions/"+r.where("executions", "order=1")[0].Text("id"), "")
	equal(r, "after a deletion", len(r.where("executions", "order=1")), 9)
	equal(r, "of another workflow", len(r.api.List("executions?workflowId=other&where=order=1")), 0)
}
