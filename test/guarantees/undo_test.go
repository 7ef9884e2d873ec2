package guarantees

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
)

const undoRules = "match: {node: Charge}, undo: Refund}\n  - {name: release, match: {node: Reserve}, undo: Release"

// each posts for the row that an item descends from.
func (r *rig) each(name, path string) sketch.Node {
	return r.post(name, path+"?n={{ $('Rows').item.json.n }}")
}

// order reserves and charges each row, and then runs the nodes. The refund reads the charge's result, and the release its lineage.
func (r *rig) order(nodes ...sketch.Node) *sketch.Workflow {
	return hooked(append([]sketch.Node{sketch.Rows(), r.each("Reserve", "/reserve"), r.each("Charge", "/charge")}, nodes...)...).
		Branch("", 0, r.post("Refund", "/refund?n={{ $json.query.n }}")).Branch("", 0, r.each("Release", "/release"))
}

const oneRow, twoRows = `{"rows":[{"n":1}]}`, `{"rows":[{"n":1},{"n":2}]}`

// undos gives an execution's or a letter's, as in "Charge 0 undone".
func undos(of *item.Object) string {
	var states []string
	for _, undo := range item.AsArray(of.Get("undos")) {
		states = append(states, text(undo, "node")+" "+text(undo, "item")+" "+text(undo, "state"))
	}
	return strings.Join(states, ", ")
}

func (r *rig) undo(id string) *item.Object {
	r.Helper()
	r.letter(id)
	return r.API(http.MethodPost, "dead-letters/"+id+"/undo", `{"wait":true}`)
}

func (r *rig) refusal(id, action, options string) string {
	r.Helper()
	r.letter(id)
	reply := r.Ask(http.MethodPost, "dead-letters/"+id+"/"+action, options)
	equal(r, "the status of "+reply.Text, reply.Status, http.StatusConflict)
	return reply.Text
}

func (r *rig) says(got, want string) {
	r.Helper()
	equal(r, got+" holds "+want, strings.Contains(got, want), true)
}

func TestAFailureUndoesEachWriteLatestFirst(t *testing.T) {
	r := newRig(t)
	handler := r.deploy(sketch.Series(sketch.ErrorTrigger(), r.post("Alert", "/alert?told={{ $json.execution.undone.map(u => u.node + u.item) }}")))
	r.deploy(r.order(r.each("Ship", "/ship")).HandledBy(handler))
	r.govern(undoRules)
	r.shop.fail("/charge 2", http.StatusPaymentRequired)
	id := r.start(threeRows)

	letter := r.letter(id)
	equal(r, "the failure", letter.Text("node")+" "+letter.Text("code"), "Charge http_402")
	equal(r, "the failed items", count(letter, "failedItems"), 1)
	r.awaitCalls("/alert", 1)
	equal(r, "what the error workflow was told", r.shop.callsTo("/alert")[0].Query("told"), "Charge2,Charge0,Reserve2,Reserve1,Reserve0")
	var sent []string
	for _, call := range r.shop.Calls()[6:11] {
		sent = append(sent, nameOf(call))
	}
	equal(r, "the undos", strings.Join(sent, ", "), "/refund 3, /refund 1, /release 3, /release 2, /release 1")
}

func TestAReplayAfterAnUndoMakesOnlyThoseWritesAnew(t *testing.T) {
	r := newRig(t)
	r.deploy(r.order(r.each("Mail", "/mail"), r.post("Ship", "/ship?n={{ $json.query.n }}")))
	r.govern(undoRules)
	r.shop.fail("/ship 1", http.StatusServiceUnavailable, http.StatusServiceUnavailable)
	id := r.start(oneRow)
	r.says(r.refusal(id, "replay", `{}`), "would repeat 2 writes")
	equal(r, "the writes that may be repeated", count(r.API(http.MethodPost, "dead-letters/"+id+"/replay", `{"dryRun":true}`), "mayRepeat"), 1)
	r.says(r.refusal(id, "replay", `{"from":"Ship","confirm":true}`), "was undone")

	r.API(http.MethodPost, "dead-letters/"+id+"/replay", `{"confirm":true,"wait":true}`)
	r.reaches(r.replay(id, `{"confirm":true}`), "success")
	r.took(slices.Concat(slices.Repeat([]string{"/reserve 1", "/charge 1"}, 3), slices.Repeat([]string{"/refund 1", "/release 1"}, 2), []string{"/mail 1", "/ship 1"})...)
	equal(r, "the keys", [3]int{r.shop.keys("/charge"), r.shop.keys("/refund"), r.shop.keys("/ship")}, [3]int{3, 2, 1})
}

func TestATimeoutUndoesWhatIsKnownAndKeepsWhatIsInDoubt(t *testing.T) {
	r := newRig(t)
	r.deploy(r.order().Setting("executionTimeout", item.Number(3)))
	r.govern(undoRules)
	defer r.shop.stall("/charge 2")()
	id := r.start(twoRows)
	letter := r.letter(id)
	equal(r, "the letter", letter.Text("code")+" "+text(letter, "unsettled"), "timeout 1")
	equal(r, "the undos", undos(letter), "Charge 0 undone, Reserve 1 undone, Reserve 0 undone")

	// Settled as done, it has no result, and the refund gets an empty item.
	r.settle(id, true)
	equal(r, "the undos", undos(r.undo(id)), "Charge 0 undone, Reserve 1 undone, Reserve 0 undone, Charge 1 undone")
	r.took("/reserve 1", "/reserve 2", "/charge 1", "/refund 1", "/release 1", "/release 2", "/refund")
}

func TestAnUndoThatFailsStaysInTheLetterAndGoesOnWhereItFailed(t *testing.T) {
	r := newRig(t)
	stamp := sketch.Code("Stamp", "return [{ stamp: Math.random() }];")
	refund := r.post("Refund", "/refund?n={{ $('Charge').last().json.query.n }}&stamp={{ $('Stamp').first().json.stamp }}")
	r.deploy(hooked(sketch.Rows(), r.each("Charge", "/charge"), sketch.Fail("Ship", "no")).Branch("", 0, stamp, r.each("Note", "/note"), refund.Retrying(2, 1200)))
	r.govern("match: {node: Charge}, undo: Stamp")
	r.shop.fail("/refund 2", http.StatusServiceUnavailable, http.StatusServiceUnavailable)
	id := r.start(twoRows)
	equal(r, "the undos", undos(r.letter(id)), "Charge 1 half done, Charge 0 undone")
	r.says(r.refusal(id, "replay", `{"confirm":true}`), "half done")

	r.restart()
	equal(r, "the undos", undos(r.undo(id)), "Charge 1 undone, Charge 0 undone")
	r.took("/charge 1", "/charge 2", "/note 1", "/note 2", "/refund 1", "/refund 2")
	equal(r, "the refund's keys", r.shop.keys("/refund 2"), 1)
	letter := r.letter(id)
	equal(r, "the letter", letter.Text("state")+" "+letter.Text("code"), "open stop_and_error")
	r.says(r.refusal(id, "undo", `{}`), "no write left")
}

func TestARuleCanLeaveItsUndoToAnOperator(t *testing.T) {
	r := newRig(t)
	handler := r.deploy(sketch.Series(sketch.ErrorTrigger(), r.post("Alert", "/alert")))
	r.deploy(r.order(sketch.Fail("Ship", "no")).HandledBy(handler))
	r.govern(strings.Replace(undoRules, "undo: Refund", "undo: {node: Refund, when: request}", 1))
	id := r.start(oneRow)
	equal(r, "the undos", undos(r.letter(id)), "Reserve 0 undone")
	equal(r, "the dry run", undos(r.API(http.MethodPost, "dead-letters/"+id+"/undo", `{"dryRun":true}`)), "Charge 0 due")
	r.awaitCalls("/alert", 1)
	equal(r, "the error workflow of the undo", text(r.undo(id), "execution", "handlerId"), "")
	r.took("/reserve 1", "/charge 1", "/release 1", "/alert", "/refund 1")
}

func TestAStopUndoesOnlyIfItIsAskedTo(t *testing.T) {
	r := newRig(t)
	child := r.deploy(called(r.post("Charge", "/charge?n=9"), approval("Hold")).Branch("", 0, r.post("Refund", "/refund?n=9")))
	r.deploy(r.order(sketch.Call("Call", child, "once")))
	r.govern(undoRules)
	plain := r.start(oneRow)
	r.executions(child, "waiting", 1)
	r.API(http.MethodPost, "executions/"+plain+"/stop", `{}`)
	r.reaches(plain, "canceled")

	undone := r.start(`{"rows":[{"n":2}]}`)
	r.executions(child, "waiting", 1)
	stopped := r.API(http.MethodPost, "executions/"+undone+"/stop", `{"undo":true}`)
	equal(r, "the execution", stopped.Text("status")+" "+text(stopped, "undone"), "canceled 3")
	r.took("/reserve 1", "/charge 1", "/charge 9", "/reserve 2", "/charge 2", "/charge 9", "/refund 9", "/refund 2", "/release 2")
	r.letters(0)
}

func TestAnUndoCanBeStoppedInItsTurn(t *testing.T) {
	r := newRig(t)
	r.deploy(hooked(r.post("Charge", "/charge"), approval("Hold")).Branch("", 0, r.post("Ask", "/ask"), approval("Allow"), r.post("Refund", "/refund")))
	r.govern("match: {node: Charge}, undo: Ask")
	id := r.start(`{}`)
	r.reaches(id, "waiting")
	r.API(http.MethodPost, "executions/stop", `{"status":["waiting"],"undo":true,"deadLetter":false}`)
	r.awaitCalls("/ask", 1)
	r.reaches(id, "waiting")
	r.API(http.MethodPost, "executions/"+id+"/stop", `{}`)
	equal(r, "the undos", undos(r.letter(id)), "Charge 0 half done")
}

func TestAFailedSubWorkflowUndoesItsOwnWrites(t *testing.T) {
	r := newRig(t)
	child := r.deploy(called(r.post("Charge", "/charge"), r.post("Ship", "/ship")).Branch("", 0, r.post("Refund", "/refund")))
	r.deploy(hooked(sketch.Call("Call", child, "once")))
	r.govern(undoRules)
	r.shop.fail("/ship", http.StatusBadRequest)
	r.shop.fail("/refund", http.StatusBadRequest)
	id := r.start(`{}`)
	equal(r, "the undos", undos(r.letter(id)), "Charge 0 failed")
	equal(r, "the undos", undos(r.undo(id)), "Charge 0 undone")
	r.says(r.refusal(id, "replay", `{}`), "would repeat POST")
	r.reaches(r.replay(id, `{"confirm":true}`), "success")
	r.took("/charge", "/refund", "/charge", "/ship")
	equal(r, "the charge's keys", r.shop.keys("/charge"), 2)
}

const keyedRules = `match: {node: Charge}, undo: Refund, idempotency: {key: "{{ 'order' }}"}}
  - {name: refund, match: {node: Refund}, idempotency: {key: "{{ 'order' }}"}`

func TestAnUndoEndsItsWritesBusinessKey(t *testing.T) {
	r := newRig(t)
	r.deploy(hooked(r.post("Charge", "/charge?key={{ $idempotencyKey }}"), r.post("Ship", "/ship")).Branch("", 0, r.post("Refund", "/refund")))
	r.govern(strings.Replace(keyedRules, `'order' }}"}`, `'order' }}", whenChanged: reuse}`, 1))
	r.shop.fail("/ship", http.StatusBadRequest, http.StatusBadRequest)
	first := r.start(`{}`)
	r.letter(first)
	r.letter(r.start(`{}`))
	r.reaches(r.replay(first, `{"confirm":true}`), "success")
	r.reaches(r.start(`{}`), "success")
	r.took("/charge", "/refund", "/charge", "/refund", "/charge", "/ship", "/ship")
	equal(r, "the keys", [2]int{r.shop.keys("/charge"), r.shop.keys("/refund")}, [2]int{3, 2})
	for _, call := range r.shop.callsTo("/charge") {
		equal(r, "the key that the request was built with", call.Query("key"), call.IdempotencyKey)
	}
}

func TestUndoingASubWorkflowEndsTheBusinessKeysInIt(t *testing.T) {
	r := newRig(t)
	child := r.deploy(called(r.post("Pay", "/charge")))
	r.deploy(hooked(sketch.Call("Charge", child, "once"), r.post("Ship", "/ship")).Branch("", 0, r.post("Refund", "/refund")))
	r.govern(`match: {node: Pay}, idempotency: {key: "{{ 'order' }}"}}` + "\n  - {name: undo, " + undoRules)
	r.shop.fail("/ship", http.StatusBadRequest)
	r.reaches(r.replay(r.start(`{}`), `{"confirm":true}`), "success")
	r.took("/charge", "/refund", "/charge", "/ship")
}

func TestAWriteThatAnotherExecutionHasGoneOnFromIsNotUndone(t *testing.T) {
	r := newRig(t)
	r.deploy(hooked(r.post("Charge", "/charge"), r.post("Ship", "/ship?n={{ $('In').item.json.body.n }}")).Branch("", 0, r.post("Refund", "/refund")))
	r.govern(keyedRules)
	release := r.shop.stall("/ship 1")
	r.shop.fail("/ship 1", http.StatusBadRequest)
	r.shop.fail("/ship 3", http.StatusBadRequest)
	first := r.start(`{"n":1}`)
	r.awaitCalls("/ship 1", 1)
	r.reaches(r.start(`{"n":2}`), "success")
	equal(r, "the undos of one that made no write", undos(r.letter(r.start(`{"n":3}`))), "")
	release()
	equal(r, "the undos", undos(r.letter(first)), "Charge 0 failed")
	r.took("/charge", "/ship 2")
}

func TestAnUndoWithoutItsBranchOrItsResultIsNamed(t *testing.T) {
	r := newRig(t)
	r.deploy(hooked(r.post("Reserve", "/reserve"), r.script("Charge", "await send('/charge'); throw new Error('no')")).Branch("", 0, r.post("Refund", "/refund")))
	r.govern(undoRules)
	id := r.start(`{}`)
	letter := item.JSON(r.letter(id).Get("undos"))
	r.says(letter, "failed before it gave a result")
	r.says(letter, `has no node \"Release\"`)
	equal(r, "the undos on request", undos(r.undo(id)), "Charge 0 undone, Reserve 0 failed")
}
