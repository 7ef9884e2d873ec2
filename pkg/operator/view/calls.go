package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// Calls returns the turns and tools' calls of the replay chain: by run and by item, and then as they began.
func Calls(state *journal.State) []client.SubCall {
	runOf := func(call *pb.SubCall) journal.Slot { return journal.Slot{Node: call.Slot.Node, Run: call.Slot.Run} }
	runOrder := map[journal.Slot]int{}
	for i, call := range slices.Backward(state.SubCalls) {
		runOrder[runOf(call)] = i
	}
	sorted := slices.SortedStableFunc(slices.Values(state.SubCalls), func(a, b *pb.SubCall) int {
		return cmp.Or(cmp.Compare(runOrder[runOf(a)], runOrder[runOf(b)]), cmp.Compare(a.Slot.Item, b.Slot.Item), cmp.Compare(a.Started, b.Started))
	})
	return Each(sorted, Call)
}

// Call describes a call to a sub-node.
func Call(call *pb.SubCall) client.SubCall {
	described := client.SubCall{
		ExecutionID: client.ID(call.Execution), Place: placeOf(call.Slot), Kind: kindOf(call), Within: journal.SlotOf(call.Slot).SubNodes(), Tool: call.Tool,
		StartedAt: Time(call.Started), TookMillis: time.Duration(call.Took).Milliseconds(), Input: orNull(call.Input), Output: orNull(call.Output),
		Error: failureOf(call.Error), Provider: call.Provider, Model: call.Model,
		Tokens: client.Tokens{Input: int(call.InputTokens), Output: int(call.OutputTokens)},
	}
	described.SubNode = call.Node
	if approval := call.Approval; approval != nil {
		described.Decision = &client.Decision{
			State: approval.State.Name(), Rule: approval.Rule,
			By: approval.Answer.GetBy(), Reason: approval.Answer.GetReason(), At: Time(cmp.Or(approval.Answer.GetAt(), approval.Due)),
		}
	}
	return described
}

func kindOf(call *pb.SubCall) client.CallKind {
	switch node.Role(call.Role) {
	case node.AsModel:
		return client.ModelTurn
	case node.AsMemory:
		return client.MemoryCall
	}
	return client.ToolCall
}

func orNull(value []byte) json.RawMessage {
	if len(value) == 0 {
		return JSON(nil)
	}
	return value
}

// Tokens adds up the turns that an execution made itself.
func Tokens(state *journal.State) (tokens client.Tokens) {
	for _, call := range state.SubCalls {
		if call.Execution == state.Start.Id {
			tokens.Input += int(call.InputTokens)
			tokens.Output += int(call.OutputTokens)
		}
	}
	return tokens
}

// TokensInWords is empty for none.
func TokensInWords(tokens client.Tokens) string {
	if tokens.Total() == 0 {
		return ""
	}
	return fmt.Sprintf("%d (%d in, %d out)", tokens.Total(), tokens.Input, tokens.Output)
}

// DecisionInWords is empty for a call that needed no approval.
func DecisionInWords(decision *client.Decision) string {
	if decision == nil {
		return ""
	}
	words := decision.State
	if decision.By != "" {
		words += " by " + decision.By
	}
	if decision.Reason != "" {
		words += ": " + decision.Reason
	}
	return words
}

// Approval describes a tool's call that waits for an operator.
func Approval(execution *pb.Summary, call *pb.Operation) client.Approval {
	asked := call.Approval
	described := client.Approval{
		ID: asked.Id, ExecutionID: client.ID(execution.Id), WorkflowID: execution.WorkflowId, WorkflowName: execution.WorkflowName, Labels: execution.Labels,
		Place: placeOf(call.Slot), Tool: asked.Tool, Arguments: orNull(asked.Arguments), Rule: asked.Rule, AskedAt: Time(asked.Asked), ExpiresAt: Time(asked.Due),
	}
	described.SubNode = call.SubNode
	return described
}

// Approvals returns the execution's calls that wait for an operator.
func (c *Contents) Approvals() []client.Approval {
	return Each(c.State.Unanswered(), func(call *pb.Operation) client.Approval { return Approval(c.summary, call) })
}
