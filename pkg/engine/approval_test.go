package engine_test

import (
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/pb"
)

var refundsWait = &policy.Rule{Name: "refunds", Approval: &policy.Approval{Needed: true, Within: time.Hour}}

func toolCall(hash byte) *pb.Operation {
	return &pb.Operation{Kind: pb.Operation_KIND_SUB_NODE, State: pb.Operation_STATE_WAITING, Slot: &pb.Slot{Node: "Clerk"}, SubNode: "Refund", Hash: []byte{hash}}
}

func TestAnAnswerCountsByWhenItWasGivenAndOnlyForItsCall(t *testing.T) {
	state, call := begun(1), toolCall(1)
	call.Approval = engine.ToolCall{Wanted: call, Rule: refundsWait}.Approval(state, epoch)
	state.RecordOperation(call)
	answer := func(id string, after time.Duration) *pb.Operation {
		return engine.Resumed(nil, state, &pb.Signal{Slot: call.Slot, Resumption: &pb.Resumption{Approval: id, Approves: true, At: epoch.Add(after).UnixNano()}})
	}
	same(t, "an answer that is late", answer(call.Approval.Id, time.Hour), nil)
	same(t, "an answer to another call", answer("1-other", 0), nil)

	approved, later := answer(call.Approval.Id, time.Minute), epoch.Add(2*time.Hour)
	stateOf := func(recorded, wanted *pb.Operation) string {
		return engine.ToolCall{Recorded: recorded, Wanted: wanted, Rule: refundsWait}.Approval(state, later).State.Name()
	}
	same(t, "with no answer", stateOf(call, toolCall(1)), "expired")
	same(t, "with one in time", stateOf(approved, toolCall(1)), "approved")
	same(t, "with other arguments", stateOf(approved, toolCall(2)), "waiting")
}

func TestANewRuleDoesNotAskAboutAWriteThatHasLeft(t *testing.T) {
	state, call := begun(1), toolCall(1)
	state.RecordOperation(&pb.Operation{Kind: pb.Operation_KIND_CALL, State: pb.Operation_STATE_SENDING, Slot: journal.SlotOf(call.Slot).Into("Refund").Encode()})
	same(t, "the approval", engine.ToolCall{Recorded: call, Wanted: toolCall(1), Rule: refundsWait}.Approval(state, epoch), nil)
}

func TestADelegatedAgentDoesNotRunIfAToolUnderItNeedsApproval(t *testing.T) {
	clerk := compile(t, sketch.Series(sketch.Called(), sketch.Clerk("{}")).Delegating("http://shop.example")).Compiled("Clerk")
	ruleOf := func(n *workflow.Node) *policy.Rule { return map[string]*policy.Rule{"Refund": refundsWait}[n.Name] }
	same(t, "a native agent's failure", clerk.CannotAsk(&pb.Operation{}, ruleOf), nil)
	same(t, "a delegated one's", clerk.CannotAsk(&pb.Operation{Delegated: true}, ruleOf).Message,
		`rule "refunds" makes the tool "Refund" wait for approval, but n8n runs "Clerk" whole and would call it unasked`)
}
