package agents

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/server"
)

const refundsWait = "match: {node: Refund}, approval: true"

func TestAToolWaitsForApprovalThroughARestartAndAChangedPolicy(t *testing.T) {
	d := newDesk(t, "match: {type: httpRequestTool}, approval: true")
	id := d.start(d.refunding())
	approval := d.asked(1)[0]
	d.is("the call", []any{approval.ExecutionID, approval.Who(), approval.Tool, string(approval.Arguments)}, []any{id, "Clerk › Refund", "Refund", `{"amount":40}`})
	d.govern()
	d.restart()
	d.is("resuming it as a wait", d.Ask(http.MethodPost, "executions/"+id.String()+"/resume", "{}").Status, http.StatusConflict)
	d.is("the refunds so far", d.sent("/refund"), 0)

	_, err := d.operator.Approve(d.Context(), d.asked(1)[0].ID, "checked the order")
	d.check(err)
	e := d.ends(id, client.Success)
	d.is("the refunds and the turns", []int{d.sent("/refund"), d.sent("/model")}, []int{1, 2})
	d.is("the decision", []string{e.Calls[1].Decision.State, e.Calls[1].Decision.Reason}, []string{"approved", "checked the order"})
	d.asked(0)
}

func TestAVariableThatChangesWhileACallWaitsVoidsNoApproval(t *testing.T) {
	d := newDesk(t, refundsWait)
	id := d.start(behindHook(sketch.Clerk(`{"systemMessage":"=Be {{ $vars.tone }}."}`)).Serving(d.upstream.URL, sketch.RefundScript))
	approval := d.asked(1)[0]
	d.API(http.MethodPost, "variables", `{"key":"tone","value":"kind"}`)
	d.approve(approval)
	d.ends(id, client.Success)
	d.is("the refunds and the turns", []int{d.sent("/refund"), d.sent("/model")}, []int{1, 2})
}

func TestNoResumeURLEndsAnApproval(t *testing.T) {
	d := newDesk(t, refundsWait)
	tell := sketch.Request("Tell", http.MethodPost, d.upstream.URL+"/tell?link={{ encodeURIComponent($execution.resumeUrl) }}")
	d.start(behindHook(tell, sketch.Clerk("{}"), sketch.New("Later", "wait", 1.1, `{"resume":"webhook"}`)).Serving(d.upstream.URL, sketch.RefundScript))
	d.asked(1)
	_, link, _ := strings.Cut(d.upstream.Calls()[0].Query("link"), "/webhook-waiting/")
	d.is("the click", d.Send(http.MethodGet, "/webhook-waiting/"+link, "").Status, http.StatusConflict)
	d.asked(1)
	d.is("the refunds", d.sent("/refund"), 0)
}

func TestADeclinedCallGoesToTheModelWithItsReason(t *testing.T) {
	d := newDesk(t, refundsWait, "match: {node: Refund}, retry: {tries: 3, delay: 1ms, on: any}")
	id := d.start(d.refunding())
	_, err := d.operator.Decline(d.Context(), d.asked(1)[0].ID, "over the limit")
	d.check(err)
	e := d.ends(id, client.Success)
	d.has("the answer", clerkSaid(e), "an operator declined this call: over the limit")
	d.is("the calls", callsMade(e.Calls), []string{"Model", "Refund!declined", "Model"})
	d.is("the handled failure", []any{e.Handled, e.HandledFailures[0].Who(), e.HandledFailures[0].Cause.Code}, []any{1, "Clerk › Refund", "declined"})
	d.is("the refunds", d.sent("/refund"), 0)
}

func TestACallThatNobodyAnswersInTimeIsDeclined(t *testing.T) {
	d := newDesk(t, "match: {node: Refund}, approval: {within: 300ms}")
	e := d.ends(d.start(d.refunding()), client.Success)
	d.has("the answer", clerkSaid(e), "no operator approved this call within 300ms")
	d.is("the decision and the refunds", []any{e.Calls[1].Decision.State, d.sent("/refund")}, []any{"expired", 0})
}

func TestOfSeveralOperatorsOneDecides(t *testing.T) {
	d := newDesk(t, refundsWait)
	id := d.start(d.refunding())
	approval := d.asked(1)[0]
	var racing sync.WaitGroup
	var approvals, declines atomic.Int32
	for i := range 4 {
		racing.Go(func() {
			decide, won := d.operator.Approve, &approvals
			if i%2 == 1 {
				decide, won = d.operator.Decline, &declines
			}
			if _, err := decide(t.Context(), approval.ID, ""); err == nil {
				won.Add(1)
			} else if !errors.Is(err, client.ErrConflict) {
				t.Error(err)
			}
		})
	}
	racing.Wait()
	d.ends(id, client.Success)
	d.is("those who were told that they decided", approvals.Load()+declines.Load(), 1)
	d.is("the refunds", d.sent("/refund"), approvals.Load())
}

func TestEachCallNeedsItsOwnApproval(t *testing.T) {
	d := newDesk(t, refundsWait)
	script := `[{"call":[["Refund",{"amount":40}],["Refund",{"amount":40}]]},{"say":"done"}]`
	id := d.start(behindHook(sketch.Clerk("{}")).Serving(d.upstream.URL, script))
	first := d.asked(1)[0]
	d.approve(first)
	second := d.asked(1)[0]
	_, err := d.operator.Approve(d.Context(), first.ID, "")
	d.is("a late copy of the first answer is refused", errors.Is(err, client.ErrConflict), true)
	d.is("the refunds so far", d.sent("/refund"), 1)
	d.approve(second)
	d.ends(id, client.Success)
}

func TestAnApprovalOutlivesAReplay(t *testing.T) {
	d := newDesk(t, refundsWait)
	d.refundFails.Store(hangsUp)
	id := d.start(d.refunding())
	d.approve(d.asked(1)[0])
	letter := d.letter(id)
	d.is("who is in doubt, and who tried", []string{letter.Doubts[0].Who(), letter.Attempts[0].Who()}, []string{"Clerk › Refund", "Clerk › Refund"})
	d.refundFails.Store(0)
	_, err := d.operator.Settle(d.Context(), id, nil, false)
	d.check(err)
	d.ends(d.replay(id, "{}"), client.Success)
	d.is("the refunds", d.sent("/refund"), 2)
}

func TestOtherArgumentsNeedAnotherApproval(t *testing.T) {
	d := newDesk(t, refundsWait, "match: {node: Refund}, retry: {tries: 2, delay: 1h, on: any}")
	d.refundFails.Store(http.StatusBadRequest)
	id := d.start(d.refunding())
	approval := d.asked(1)[0]
	d.approve(approval)
	testbed.Eventually(t, "the refusal", func() bool {
		e, _ := d.operator.Execution(d.Context(), id)
		return len(e.Attempts) == 1
	})
	_, err := d.operator.Stop(d.Context(), id, client.StopRequest{DeadLetter: true})
	d.check(err)
	larger := behindHook(sketch.Clerk(`{"systemMessage":"Be generous."}`)).Serving(d.upstream.URL, strings.Replace(sketch.RefundScript, "40", "4000", 1))
	d.API(http.MethodPut, "workflows/"+approval.WorkflowID, larger.JSON())
	d.replay(id, `{"loadWorkflow":true}`)
	d.is("the arguments", string(d.asked(1)[0].Arguments), `{"amount":4000}`)
	d.is("the refunds", d.sent("/refund"), 1)
}

func TestAStopWithdrawsTheQuestionAndAReplayAsksAgain(t *testing.T) {
	d := newDesk(t, refundsWait)
	id := d.start(d.refunding())
	first := d.asked(1)[0]
	_, err := d.operator.Stop(d.Context(), id, client.StopRequest{DeadLetter: true})
	d.check(err)
	d.is("the writes in doubt", d.ends(id, client.Canceled).InDoubt, 0)
	d.asked(0)
	replay := d.replay(id, "{}")
	second := d.asked(1)[0]
	_, err = d.operator.Approve(d.Context(), first.ID, "")
	d.is("the withdrawn question is refused", errors.Is(err, client.ErrConflict), true)
	d.approve(second)
	d.ends(replay, client.Success)
	d.is("the refunds and the turns", []int{d.sent("/refund"), d.sent("/model")}, []int{1, 2})
}

func TestAnExecutionTimesOutWhileItAwaitsApproval(t *testing.T) {
	d := newDesk(t, refundsWait)
	d.is("the code", d.ends(d.start(d.refunding().Setting("executionTimeout", item.Number(1))), client.Failed).Code, "timeout")
	d.asked(0)
}

func TestItemsSideBySideAreAnsweredInAnyOrder(t *testing.T) {
	d := newDesk(t, refundsWait)
	id := d.start(behindHook(sketch.Rows(), sketch.Clerk(`{"batching":{"batchSize":2}}`)).Serving(d.upstream.URL, sketch.RefundScript))
	d.approve(d.asked(3)[2])
	testbed.Eventually(t, "the last item's refund", func() bool { return d.sent("/refund") == 1 })
	d.restart()
	d.approve(d.asked(2)[1])
	d.approve(d.asked(1)[0])
	d.is("the items", len(d.ends(id, client.Success).Data.ResultData.RunData["Clerk"][0].Data.Main[0]), 3)
	d.is("the refunds and the turns", []int{d.sent("/refund"), d.sent("/model")}, []int{3, 6})
}

func TestAnAgentThatIsAToolAndItsToolCanBothNeedApproval(t *testing.T) {
	d := newDesk(t, `match: {node: "*"}, approval: true`)
	id := d.start(behindHook(sketch.Clerk("{}")).Delegating(d.upstream.URL))
	for _, tool := range []string{"Deputy", "Refund"} {
		approval := d.asked(1)[0]
		d.is("the tool", approval.SubNode, tool)
		d.approve(approval)
	}
	e := d.ends(id, client.Success)
	d.is("the calls", callsMade(e.Calls), []string{"Model", "Deputy", "Deputy/Second", "Deputy/Refund", "Deputy/Second", "Model"})
	d.is("the tokens", e.Tokens, client.Tokens{Input: 40, Output: 20})
}

func TestASubWorkflowsToolWaitsForApproval(t *testing.T) {
	d := newDesk(t, refundsWait)
	child := d.Deploy(sketch.Series(sketch.Called(), sketch.Clerk("{}")).Serving(d.upstream.URL, sketch.RefundScript).JSON())
	id := d.start(behindHook(sketch.Call("Child", child, "once")))
	approval := d.asked(1)[0]
	d.is("the workflow", approval.WorkflowID, child)
	d.approve(approval)
	d.ends(id, client.Success)
}

func TestAWaitingCallerIsAnsweredAsAtAWait(t *testing.T) {
	d := newDesk(t, refundsWait)
	noted := sketch.Code("Note", "return {received: true}")
	d.Deploy(sketch.Series(sketch.Webhook("in", "lastNode"), noted, sketch.Clerk("{}")).Serving(d.upstream.URL, sketch.RefundScript).JSON())
	d.is("the answer", strings.TrimSpace(d.Send(http.MethodPost, "/webhook/in", "{}").Text), `{"received":true}`)
	d.asked(1)
}

func TestAnOperatorSeesAllTheArgumentsButNoSecret(t *testing.T) {
	d := newDesk(t, refundsWait)
	long := strings.Repeat("9", 70_000)
	d.start(behindHook(sketch.Clerk("{}")).Serving(d.upstream.URL, `[{"call":[["Refund",{"amount":"`+long+` `+sketch.ClerkKey+` end"}]]}]`))
	arguments := string(d.asked(1)[0].Arguments)
	d.is("whole, and with the secret", []bool{strings.Contains(arguments, long) && strings.HasSuffix(arguments, ` end"}`), strings.Contains(arguments, sketch.ClerkKey)}, []bool{true, false})
}

func TestRulesThatCannotApplyAreNamed(t *testing.T) {
	d := newDesk(t)
	d.Deploy(d.refunding().Branch("", 0, sketch.NoOp("Back")).JSON())
	for rule, want := range map[string]string{
		refundsWait:                            "",
		`match: {node: "*"}, approval: true`:   "",
		"match: {node: Clerk}, approval: true": `cannot make node "Clerk" of workflow "Sketch" wait for approval`,
		"match: {node: Mod*}, approval: true":  "matches no node",
		"match: {node: Refund}, undo: Back":    `is a sub-node, whose writes count as those of "Clerk"`,
	} {
		notes := d.govern(rule)
		d.is("the notes on "+rule, len(notes), min(len(want), 1))
		d.has(rule, strings.Join(notes, ""), want)
	}
}

func TestAnAgentIsNotHandedToN8nWithAToolThatNeedsApproval(t *testing.T) {
	for name, test := range map[string]struct {
		model sketch.Node
		notes int
	}{
		"for a model that Belay lacks":      {sketch.AI("Model", "lmChatAwsBedrock", 1, "{}"), 2},
		"for a credential that Belay lacks": {sketch.Scripted("Model", "http://127.0.0.1", "[]").With(`{"credentials":{"openAiApi":{"id":"theirs","name":"Theirs"}}}`), 0},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, refundsWait)
			d.restart(func(o *server.Options) { o.N8N.URL, o.N8N.APIKey = d.upstream.URL, "key" })
			letter := d.letter(d.start(behindHook(sketch.Clerk("{}")).Attach(test.model, "ai_languageModel", "Clerk").Attach(sketch.Refund(d.upstream.URL), "ai_tool", "Clerk")))
			d.has("the message", letter.Message, `n8n runs "Clerk" whole and would call it unasked`)
			d.is("the notes", len(d.govern(refundsWait, twoTurns)), test.notes)
		})
	}
}

func TestTheOpenAINodesToolWaitsForApproval(t *testing.T) {
	d := newDesk(t, refundsWait)
	id := d.start(d.messaging(`[{"call":[["Refund",{"amount":"40"}]]},{"say":"done"}]`, "{}", 2))
	d.approve(d.asked(1)[0])
	d.is("the calls", callsMade(d.ends(id, client.Success).Calls), []string{"Clerk", "Refund", "Clerk"})
}
