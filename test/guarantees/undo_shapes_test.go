package guarantees

import (
	"net/http"
	"slices"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/server"
)

const refundRule = "match: {node: Charge}, undo: Refund"

func loop(name string) sketch.Node { return sketch.New(name, "splitInBatches", 3, `{"batchSize":1}`) }

func TestAnUndoSeesItsOwnPassOfALoop(t *testing.T) {
	r := newRig(t)
	refund := r.post("Refund", "/refund?n={{ $('Loop').first(1).json.n }}-{{ $('Loop').context.currentRunIndex }}-"+
		"{{ $('Mail').isExecuted ? $('Mail').last().json.query.n : 'none' }}-{{ $runIndex }}")
	r.deploy(hooked(sketch.Rows(), loop("Loop")).
		Branch("Loop", 1, r.each("Charge", "/charge"), r.each("Ship", "/ship"), r.each("Mail", "/mail")).Wire("Mail", 0, "Loop", 0).Branch("", 0, refund))
	r.govern(refundRule)
	r.shop.fail("/ship 3", http.StatusBadRequest)
	id := r.start(threeRows)
	r.letter(id)
	made := []string{"/charge 1", "/charge 2", "/charge 3", "/ship 1", "/ship 2", "/mail 1", "/mail 2", "/refund 1-0-1-0", "/refund 2-1-2-0", "/refund 3-2-none-0"}
	r.took(made...)
	r.reaches(r.replay(id, `{"confirm":true}`), "success")
	r.took(append(made, "/charge 1", "/charge 2", "/charge 3", "/ship 3", "/mail 3")...)
}

func TestAnUndoSeesItsOwnItemAndNoOtherUndos(t *testing.T) {
	r := newRig(t)
	r.deploy(hooked(sketch.Rows(), r.each("Charge", "/charge"), sketch.Fail("Ship", "no")).
		Branch("", 0, sketch.NoOp("Refund"), sketch.Code("Second", "return $input.all().filter(i => i.json.query.n == 2);"), sketch.NoOp("Fee")).
		Branch("Refund", 0, r.post("Pay", `/refund?n={{ $node['Rows'].json.n }}-{{ $('Fee').isExecuted }}`)))
	r.govern(refundRule)
	r.letter(r.start(twoRows))
	r.took("/charge 1", "/charge 2", "/refund 2-true", "/refund 1-false")
}

func TestAnUndoMayLoopAndMerge(t *testing.T) {
	r := newRig(t)
	parts := sketch.Code("Refund", "return ['a', 'b'].map(part => ({ json: { n: $json.query.n + part } }));")
	r.deploy(hooked(sketch.Rows(), r.each("Charge", "/charge"), sketch.Fail("Ship", "no")).
		Branch("", 0, parts, loop("Loop"), sketch.New("Merge", "merge", 3, `{}`), r.post("Note", "/note?n={{ $input.all().map(i => i.json.n ?? i.json.query.n) }}").With(`{"executeOnce":true}`)).
		Branch("Loop", 1, r.post("Pay", "/refund?n={{ $json.n }}")).Wire("Pay", 0, "Loop", 0).Wire("Refund", 0, "Merge", 1))
	r.govern(refundRule)
	r.shop.fail("/refund 2b", http.StatusServiceUnavailable)
	id := r.start(twoRows)
	equal(r, "the undos", undos(r.letter(id)), "Charge 1 half done, Charge 0 undone")
	equal(r, "the undos", undos(r.undo(id)), "Charge 1 undone, Charge 0 undone")
	r.took("/charge 1", "/charge 2", "/refund 1a", "/refund 1b", "/refund 2a", "/refund 2b", "/note 1a,1b,1a,1b", "/note 2a,2b,2a,2b")
}

func TestAnExecutionAtItsLimitOfNodeRunsIsStillUndone(t *testing.T) {
	r := newRig(t, func(o *server.Options) { o.Limits.NodeRuns = 4 })
	r.deploy(hooked(r.post("Charge", "/charge")).Wire("Charge", 0, "Charge", 0).Branch("", 0, r.post("Refund", "/refund")))
	r.govern(refundRule)
	equal(r, "the failure", r.letter(r.start(`{}`)).Text("code"), "limit_exceeded")
	r.took(slices.Repeat([]string{"/charge", "/refund"}, 3)...)
}

func TestARefundThatFailsAndLeadsNowhereHasUndoneNothing(t *testing.T) {
	r := newRig(t)
	r.deploy(r.order(sketch.Fail("Ship", "no")).Branch("Release", 0, r.each("Tell", "/tell").With(carryOn)).
		Branch("", 0, r.each("Pay", "/refund").With(carryOn)))
	r.govern("match: {node: Charge}, undo: Pay}\n  - {name: release, match: {node: Reserve}, undo: Release")
	r.shop.fail("/refund 1", http.StatusServiceUnavailable)
	r.shop.fail("/tell 1", http.StatusServiceUnavailable)
	id := r.start(oneRow)
	equal(r, "the undos", undos(r.letter(id)), "Charge 0 failed, Reserve 0 undone")
	equal(r, "the undos", undos(r.undo(id)), "Charge 0 undone, Reserve 0 undone")
	r.took("/reserve 1", "/charge 1", "/refund 1", "/release 1")
}

func TestAnUndosApprovalHasALinkOfItsOwn(t *testing.T) {
	r := newRig(t)
	r.deploy(hooked(r.post("Charge", "/charge"), r.ask("Ask"), approval("Hold")).
		Branch("", 0, r.ask("Refund"), approval("Allow"), r.post("Pay", "/refund")))
	r.govern(refundRule)
	id := r.start(`{}`)
	order := r.link(1)
	r.reaches(id, "waiting")
	r.API(http.MethodPost, "executions/stop", `{"status":["waiting"],"undo":true}`)
	refund := r.link(2)
	r.reaches(id, "waiting")
	equal(r, "the order's link approves the refund", r.click(order) == http.StatusOK, false)

	r.API(http.MethodPost, "executions/"+id+"/stop", `{}`)
	r.letter(id)
	again := r.API(http.MethodPost, "dead-letters/"+id+"/undo", `{}`).Text("id")
	r.reaches(again, "waiting")
	equal(r, "the refund's link", r.click(refund), http.StatusOK)
	r.reaches(again, "canceled")
	r.took("/charge", "/ask", "/ask", "/refund")
}

func TestAnOperatorEndsTheWaitOfAnUndoThatIsTakenUp(t *testing.T) {
	r := newRig(t)
	r.deploy(hooked(r.post("Charge", "/charge"), sketch.Fail("Ship", "no")).Branch("", 0, r.post("Refund", "/note"), approval("Allow"), r.post("Pay", "/refund")))
	r.govern(refundRule)
	id := r.start(`{}`)
	r.awaitCalls("/note", 1)
	r.reaches(id, "waiting")
	r.API(http.MethodPost, "executions/"+id+"/stop", `{}`)
	r.letter(id)
	again := r.API(http.MethodPost, "dead-letters/"+id+"/undo", `{}`).Text("id")
	r.reaches(again, "waiting")
	r.API(http.MethodPost, "executions/"+again+"/resume", `{}`)
	r.reaches(again, "error")
	r.took("/charge", "/note", "/refund")
}

func TestWhatHasSucceededIsUndoneOnlyOnAnOperatorsWord(t *testing.T) {
	r := newRig(t)
	r.deploy(hooked(sketch.Rows(), r.each("Charge", "/charge").ErrorOutput(), r.each("Ship", "/ship")).Branch("", 0, r.each("Refund", "/refund")))
	r.govern(refundRule)
	r.shop.fail("/charge 2", http.StatusServiceUnavailable)
	r.shop.fail("/ship 2", http.StatusBadRequest)
	id := r.start(twoRows)
	r.says(r.refusal(id, "undo", `{}`), "needs confirmation")
	equal(r, "the letters that a bulk undo skips", text(r.API(http.MethodPost, "dead-letters/undo", `{}`), "skipped"), "1")

	r.API(http.MethodPost, "dead-letters/"+id+"/replay", `{"wait":true}`)
	r.took("/charge 1", "/ship 1", "/charge 2", "/refund 2")
	r.says(r.refusal(id, "undo", `{}`), "needs confirmation")
	r.API(http.MethodPost, "dead-letters/"+id+"/undo", `{"confirm":true,"wait":true}`)
	r.took("/charge 1", "/ship 1", "/charge 2", "/refund 2", "/refund 1")
}

func TestAKeptItemThatIsUndoneIsReplayedWithoutTheOthers(t *testing.T) {
	r := newRig(t)
	r.deploy(hooked(sketch.Rows(), r.each("Charge", "/charge").ErrorOutput(), r.each("Ship", "/ship")).Branch("", 0, r.each("Refund", "/refund")))
	r.govern(refundRule)
	r.shop.fail("/charge 2", http.StatusServiceUnavailable)
	r.shop.fail("/ship 2", http.StatusBadRequest)
	id := r.start(threeRows)
	r.reaches(r.replay(id, `{}`), "error")
	r.eventually("the letter of the replay", func() bool { return undos(r.letter(id)) != "" })
	r.reaches(r.replay(id, `{"confirm":true}`), "success")
	r.took("/charge 1", "/ship 1", "/charge 3", "/ship 3", "/charge 2", "/refund 2", "/charge 2", "/ship 2")
}

func TestConfirmingAnUndoneWriteDoesNotRepeatOneWhoseUndoFailed(t *testing.T) {
	r := newRig(t)
	reserve := r.post("Reserve", "/reserve?hold={{ $idempotencyKey }}")
	r.deploy(hooked(reserve, r.post("Charge", "/charge?n=1&hold={{ $json.query.hold }}"), r.post("Ship", "/ship")).
		Branch("", 0, r.post("Refund", "/refund?n={{ $json.query.n }}")).Branch("", 0, r.post("Release", "/release")))
	r.govern(undoRules)
	r.shop.fail("/ship", http.StatusBadRequest)
	r.shop.fail("/refund 1", http.StatusBadRequest)
	id := r.start(`{}`)
	equal(r, "the undos", undos(r.letter(id)), "Charge 0 failed, Reserve 0 undone")
	replay := r.API(http.MethodPost, "dead-letters/"+id+"/replay", `{"confirm":true,"wait":true}`)
	equal(r, "the replay", text(replay, "execution", "code"), "request_changed")

	equal(r, "the undos", undos(r.undo(id)), "Charge 0 undone, Reserve 0 undone")
	r.reaches(r.replay(id, `{"confirm":true}`), "success")
	r.took("/reserve", "/charge 1", "/release", "/reserve", "/refund 1", "/release", "/reserve", "/charge 1", "/ship")
}

func TestAReplayDoesNotGoOnFromAnothersWriteThatWasUndone(t *testing.T) {
	r := newRig(t)
	r.deploy(hooked(r.post("Charge", "/charge"), r.post("Ship", "/ship")).Branch("", 0, r.post("Refund", "/refund")))
	r.govern(`match: {node: Charge}, undo: {node: Refund, when: request}, idempotency: {key: "{{ 'order' }}"}`)
	r.shop.fail("/ship", http.StatusBadRequest, http.StatusBadRequest)
	first := r.start(`{}`)
	r.letter(first)
	second := r.start(`{}`)
	r.letter(second)
	r.says(r.refusal(first, "undo", `{}`), "execution "+second+" has gone on from")
	r.API(http.MethodPost, "dead-letters/"+first+"/undo", `{"confirm":true,"wait":true}`)

	r.says(r.refusal(second, "replay", `{"confirm":true}`), "has been undone")
	r.reaches(r.replay(second, `{"from":"Charge","confirm":true}`), "success")
	r.took("/charge", "/refund", "/charge", "/ship")
}

func TestAStopUndoesNoWriteThatAnotherExecutionHasGoneOnFrom(t *testing.T) {
	r := newRig(t)
	r.deploy(hooked(r.post("Charge", "/charge"), approval("Hold")).Branch("", 0, r.post("Refund", "/refund")))
	r.govern(keyedRules)
	first := r.start(`{}`)
	r.reaches(first, "waiting")
	r.reaches(r.start(`{}`), "waiting")
	r.API(http.MethodPost, "executions/"+first+"/stop", `{"undo":true}`)
	r.took("/charge")
	equal(r, "the undos", undos(r.letter(first)), "Charge 0 failed")
}

func TestAWriteInDoubtIsNamedThoughItMayBeRepeated(t *testing.T) {
	r := newRig(t)
	handler := r.deploy(sketch.Series(sketch.ErrorTrigger(), r.post("Alert", "/alert?n={{ $json.execution.writesInDoubt }}")))
	r.deploy(hooked(r.post("Reserve", "/reserve"), r.post("Charge", "/charge").Retrying(2, 1)).
		Branch("", 0, r.post("Refund", "/refund")).Branch("", 0, r.post("Release", "/release")).HandledBy(handler))
	r.govern("match: {node: Charge}, undo: Refund}\n  - {name: release, match: {node: Reserve}, undo: {node: Release, when: request}")
	r.shop.fail("/charge", hangUp, hangUp)
	id := r.start(`{}`)
	equal(r, "the writes that the undo leaves in doubt", count(r.undo(id), "unsettled"), 1)
	r.says(r.refusal(id, "undo", `{}`), "is in doubt")
	r.awaitCalls("/alert 1", 1)
	r.settle(id, true)
	equal(r, "the undos", undos(r.undo(id)), "Reserve 0 undone, Charge 0 undone")
}

func TestADryRunNamesTheUndosThatCannotBegin(t *testing.T) {
	r := newRig(t)
	export := func() *sketch.Workflow { return hooked(r.post("Charge", "/charge"), sketch.Fail("Ship", "no")) }
	workflowID := r.deploy(export())
	r.govern(refundRule)
	id := r.start(`{}`)
	r.letter(id)
	dryRun := func(options string) *item.Object { return r.API(http.MethodPost, "dead-letters/"+id+"/undo", options) }
	equal(r, "the dry run", undos(dryRun(`{"dryRun":true}`)), "Charge 0 failed")

	r.API(http.MethodPut, "workflows/"+workflowID, export().Branch("", 0, r.post("Refund", "/refund")).JSON())
	equal(r, "the dry run", undos(dryRun(`{"dryRun":true,"loadWorkflow":true}`)), "Charge 0 due")
	equal(r, "the undos", undos(dryRun(`{"wait":true,"loadWorkflow":true}`)), "Charge 0 undone")
	r.took("/charge", "/refund")
}

func TestALetterThatIsUndoneGoesOnHoldingItsKey(t *testing.T) {
	r := newRig(t)
	workflowID := r.deploy(hooked(r.post("Charge", "/charge?n={{ $json.body.n }}")).Branch("", 0, r.post("Refund", "/refund")))
	r.govern(refundRule + "}\n  - {name: order, match: {workflow: " + workflowID + "}, executions: {concurrency: 1, onFailure: hold}")
	release := r.shop.stall("/charge 1")
	id := r.start(`{"n":1}`)
	r.awaitCalls("/charge 1", 1)
	r.API(http.MethodPost, "executions/"+id+"/stop", `{"undo":true}`)
	release()
	next := r.start(`{"n":2}`)
	r.letter(id)
	r.settle(id, true)
	equal(r, "the undos", undos(r.undo(id)), "Charge 0 undone")
	r.eventually("the key to be held", func() bool { return len(r.List("executions?status=new")) == 1 })
	r.restart()
	equal(r, "the calls of the next in line", len(r.shop.callsTo("/charge 2")), 0)
	r.API(http.MethodDelete, "dead-letters/"+id, "")
	r.reaches(next, "success")
}

func TestAReplayAfterAnUndoKeepsItemsInTheirPlaces(t *testing.T) {
	for _, options := range []string{`{"confirm":true}`, `{"confirm":true,"skipChanged":true}`} {
		t.Run(options, func(t *testing.T) {
			r := newRig(t)
			r.deploy(hooked(sketch.Rows(), r.each("Charge", "/charge").ErrorOutput(), r.each("Ship", "/ship"), r.each("Mail", "/mail")).Branch("", 0, r.each("Refund", "/refund")))
			r.govern(refundRule)
			r.shop.fail("/charge 1", http.StatusServiceUnavailable)
			r.shop.fail("/mail 2", http.StatusBadRequest)
			id := r.start(twoRows)
			r.reaches(r.replay(id, options), "success")
			r.took("/charge 2", "/ship 2", "/refund 2", "/charge 2", "/mail 2")
			r.eventually("the letter of the kept item", func() bool { return r.letter(id).Text("code") == "http_503" })
			r.reaches(r.replay(id, `{}`), "success")
			r.took("/charge 2", "/ship 2", "/refund 2", "/charge 2", "/mail 2", "/charge 1", "/ship 1", "/mail 1")
		})
	}
}

func TestAReplayListsAWriteThatWasMadeBeforeAnyUndoRule(t *testing.T) {
	r := newRig(t)
	r.deploy(hooked(r.post("Charge", "/charge"), r.post("Mail", "/mail"), r.post("Ship", "/ship")).Branch("", 0, r.post("Refund", "/refund")))
	r.shop.fail("/ship", http.StatusBadRequest)
	id := r.start(`{}`)
	r.letter(id)
	r.govern(refundRule)
	r.undo(id)
	forecast := r.API(http.MethodPost, "dead-letters/"+id+"/replay", `{"dryRun":true}`)
	equal(r, "the repeats, and those that may be", [2]int{count(forecast, "repeats"), count(forecast, "mayRepeat")}, [2]int{2, 0})
	r.reaches(r.replay(id, `{"confirm":true,"skipChanged":true}`), "success")
	r.took("/charge", "/mail", "/refund", "/charge", "/ship")
}

func TestWritesOnBothSidesOfAMergeAreUndoneAndMadeAnew(t *testing.T) {
	r := newRig(t)
	all := r.script("Charge", "const out = []; for (const [i, row] of $input.all().entries()) { await send('/charge?n=' + row.json.n); out.push({ json: { id: row.json.n }, pairedItem: i }) } return out")
	refund := r.script("Refund", "const seen = $getWorkflowStaticData('global'); seen.refunds = (seen.refunds ?? 0) + 1;"+
		"for (const [i, charge] of $input.all().entries()) await send(`/refund?n=${charge.json.id}-${$('Rows').itemMatching(i).json.n}-${seen.refunds}`)")
	r.deploy(hooked(sketch.Rows(), r.each("Reserve", "/reserve"), sketch.New("Merge", "merge", 3, `{}`), r.post("Ship", "/ship").With(`{"executeOnce":true}`)).
		Branch("Rows", 0, all).Wire("Charge", 0, "Merge", 1).Branch("", 0, refund).Branch("", 0, r.each("Release", "/release")))
	r.govern(undoRules)
	r.shop.fail("/ship", http.StatusBadRequest)
	r.shop.fail("/refund 2-2-1", http.StatusServiceUnavailable)
	id := r.start(twoRows)
	r.says(undos(r.letter(id)), "Charge 0 half done")

	resume := r.pause(r.shop.host())
	undo := r.API(http.MethodPost, "dead-letters/"+id+"/undo", `{}`).Text("id")
	r.reaches(undo, "waiting")
	resume()
	r.reaches(undo, "error")
	r.reaches(r.replay(id, `{"confirm":true}`), "success")
	made := []string{"/reserve 1", "/reserve 2", "/charge 1", "/charge 2"}
	r.took(slices.Concat(made, made, []string{"/refund 1-1-1", "/refund 2-2-1", "/release 1", "/release 2", "/ship"})...)
}

func TestATimeoutInAWaitIsUndoneByASubWorkflow(t *testing.T) {
	r := newRig(t)
	refund := r.deploy(called(r.post("Note", "/note?n={{ $json.query.n }}"), r.post("Pay", "/refund?n={{ $json.query.n }}")))
	r.deploy(hooked(sketch.Rows(), r.each("Charge", "/charge").ErrorOutput(), approval("Hold")).
		Branch("", 0, sketch.Call("Refund", refund, "once")).Setting("executionTimeout", item.Number(3)))
	r.govern(refundRule)
	r.shop.fail("/charge 2", http.StatusPaymentRequired)
	r.shop.fail("/refund 3", http.StatusServiceUnavailable)
	id := r.start(threeRows)
	equal(r, "the undos", undos(r.letter(id)), "Charge 2 half done, Charge 0 undone")
	equal(r, "the undos", undos(r.undo(id)), "Charge 2 undone, Charge 0 undone")
	r.took("/charge 1", "/charge 3", "/note 1", "/note 3", "/refund 1", "/refund 3")
}

func TestASubWorkflowThatHasUndoneItselfIsTriedAnew(t *testing.T) {
	r := newRig(t)
	child := r.deploy(called(r.post("Charge", "/charge"), r.post("Mail", "/mail"), r.post("Ship", "/ship")).Branch("", 0, r.post("Refund", "/refund")))
	r.deploy(hooked(sketch.Call("Call", child, "once").Retrying(3, 1)))
	r.govern(refundRule)
	r.shop.fail("/ship", http.StatusServiceUnavailable, http.StatusServiceUnavailable)
	r.reaches(r.start(`{}`), "success")
	r.took("/charge", "/mail", "/refund", "/charge", "/refund", "/charge", "/ship")
}

func TestAReplayStopsWhereItemsNoLongerMatchTheWritesThatStand(t *testing.T) {
	r := newRig(t)
	r.deploy(hooked(sketch.Rows(), r.each("Charge", "/charge").ErrorOutput(), r.each("Ship", "/ship"), r.each("Mail", "/mail")).Branch("", 0, r.each("Refund", "/refund")))
	r.govern(refundRule)
	r.shop.fail("/charge 1", hangUp)
	r.shop.fail("/mail 2", http.StatusBadRequest)
	id := r.start(twoRows)
	r.letter(id)
	r.settle(id, true)
	replay := r.API(http.MethodPost, "dead-letters/"+id+"/replay", `{"confirm":true,"wait":true}`)
	r.took("/charge 1", "/charge 2", "/ship 2", "/refund 2", "/charge 2")
	equal(r, "the replay", text(replay, "execution", "code"), "request_changed")
	r.says(r.refusal(id, "replay", `{}`), "would repeat POST")
}
