package engine

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// ToolCall is a call of a tool that is about to be made.
type ToolCall struct {
	// Recorded is what its slot holds, which may be nil.
	Recorded, Wanted *pb.Operation
	Arguments        node.Arguments
	// Rule, if set, makes the tool's calls wait for an operator.
	Rule *policy.Rule
}

// Approval returns how the call stands with an operator, or nil if it needs none.
// A question that has been asked stays, whatever becomes of its rule, and an answer holds through replays.
func (c ToolCall) Approval(state *journal.State, now time.Time) *pb.Approval {
	earlier := c.Recorded.GetApproval()
	isSame := earlier != nil && bytes.Equal(earlier.Hash, c.Wanted.Hash)
	switch {
	case isSame && earlier.State != pb.Approval_STATE_UNSPECIFIED:
		return earlier
	case isSame && state.AwaitsApproval(journal.SlotOf(c.Wanted.Slot)):
		if isOverdue(earlier, now.UnixNano()) {
			return answered(earlier, pb.Approval_STATE_EXPIRED, nil)
		}
		return earlier
	case c.Rule == nil:
		return nil
	case bytes.Equal(c.Recorded.GetHash(), c.Wanted.Hash) && HasEffect(state, c.Recorded):
		return nil // the rule came too late, and to decline now would tell the model that nothing had happened
	}
	return c.ask(state, now)
}

func (c ToolCall) ask(state *journal.State, now time.Time) *pb.Approval {
	digest := sha256.Sum256(append([]byte(state.Key(c.Wanted)), c.Wanted.Hash...))
	asked := &pb.Approval{
		Id: fmt.Sprintf("%d-%x", state.Start.Id, digest[:6]), Hash: c.Wanted.Hash, Rule: c.Rule.Name, Asked: now.UnixNano(),
		Tool: c.Arguments.Tool, Arguments: state.Mask.EncodeObject(c.Arguments.Values.Clone()),
	}
	if within := c.Rule.Approval.Within; within > 0 {
		asked.Due = now.Add(within).UnixNano()
	}
	return asked
}

func isOverdue(asked *pb.Approval, at int64) bool { return asked.Due != 0 && at >= asked.Due }

func answered(asked *pb.Approval, state pb.Approval_State, answer *pb.Resumption) *pb.Approval {
	return &pb.Approval{Id: asked.Id, State: state, Hash: asked.Hash, Rule: asked.Rule, Asked: asked.Asked, Due: asked.Due, Answer: answer}
}

// never is the Due of a hold that only an operator can end, so that it sorts after all others.
var never = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

// Obstacle returns the hold or the failure that an approval, which may be nil, puts in its call's way. It returns neither if the tool may run.
func Obstacle(approval *pb.Approval) (*Hold, *fault.Error) {
	var message string
	switch {
	case approval == nil, approval.State == pb.Approval_STATE_APPROVED:
		return nil, nil
	case approval.State == pb.Approval_STATE_DECLINED:
		message = strings.TrimSuffix("an operator declined this call: "+approval.Answer.Reason, ": ")
	case approval.State == pb.Approval_STATE_EXPIRED:
		message = "no operator approved this call within " + policy.FormatDuration(time.Duration(approval.Due-approval.Asked))
	case approval.Due == 0:
		return &Hold{Kind: HoldForApproval, Due: never}, nil
	default:
		return &Hold{Kind: HoldForApproval, Due: time.Unix(0, approval.Due)}, nil
	}
	return nil, &fault.Error{Code: fault.Declined, Message: message, Permanent: true, Delivery: fault.Unsent}
}

func parkForApproval(hold *Hold) *pb.Park {
	park := &pb.Park{Kind: pb.Park_KIND_APPROVAL}
	if !hold.Due.Equal(never) {
		park.Until = hold.Due.UnixNano()
	}
	return park
}

// decided is the state of the call that an operator's signal answers, or nil if that no longer awaits it.
// The time limit applies to when the operator spoke, so a worker that is late changes nothing.
func decided(state *journal.State, signal *pb.Signal) *pb.Operation {
	slot, word := journal.SlotOf(signal.Slot), signal.Resumption
	call := state.Operation(slot)
	if !state.AwaitsApproval(slot) || call.Approval.Id != word.Approval || isOverdue(call.Approval, word.At) {
		return nil
	}
	verdict := pb.Approval_STATE_DECLINED
	if word.Approves {
		verdict = pb.Approval_STATE_APPROVED
	}
	next := copyOf(call)
	next.Approval = answered(call.Approval, verdict, word)
	return next
}

// ApprovalOutOfReach finds a tool that needs approval, and that n8n would call unasked if it ran the node.
// It returns nil for none. RuleOf gives the rule that makes a node's calls wait, or nil.
func (n *Node) ApprovalOutOfReach(ruleOf func(*workflow.Node) *policy.Rule) (*workflow.Node, *policy.Rule) {
	for _, attached := range n.AllAttachments() {
		if rule := ruleOf(attached.Node); rule != nil && node.Role(attached.Kind) == node.AsTool {
			return attached.Node, rule
		}
	}
	return nil, nil
}

// CannotAsk is the failure of an operation that would hand n8n a node with such a tool, or else nil.
func (n *Node) CannotAsk(intent *pb.Operation, ruleOf func(*workflow.Node) *policy.Rule) *fault.Error {
	if !intent.Delegated {
		return nil
	}
	tool, rule := n.ApprovalOutOfReach(ruleOf)
	if tool == nil {
		return nil
	}
	return fault.Fatal(fault.Declined, "rule %q makes the tool %q wait for approval, but n8n runs %q whole and would call it unasked", rule.Name, tool.Name, n.Name)
}
