package runner

import (
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// What a rule can do to a call, besides the events of a gate.
const (
	eventOutOfTokens   = "token_limit"
	eventApprovalAsked = "approval_asked"
)

// checkTokens fails the whole try, whatever its node would catch. It records nothing, so a replay finds the turn still to be made.
func (c *subCall) checkTokens(op *pb.Operation) error {
	o := c.ops
	if !op.ModelTurn || o.purpose != live {
		return nil
	}
	o.recorder.locked(func() { o.diverged = engine.OutOfTokens(o.state, o.rules) })
	if o.diverged == nil {
		return nil
	}
	o.span.notify(eventOutOfTokens, o.rules.Tokens().Name, 0)
	return o.diverged
}

// isApproved reports whether the sub-node may run. If not, it gives the try its hold or its failure.
func (c *subCall) isApproved(op *pb.Operation, t *try) bool {
	o := c.ops
	arguments, isTool := c.Request.(node.Arguments)
	if !isTool || o.purpose != live {
		return true
	}
	call := engine.ToolCall{Recorded: c.recorded, Wanted: op, Arguments: arguments, Rule: t.ops.rules.Approval()}
	o.recorder.locked(func() { op.Approval = call.Approval(o.state, time.Now()) })
	t.ops.hold, t.failure = engine.Obstacle(op.Approval)
	switch {
	case t.failure != nil:
		t.failure.Node = c.Node
	case t.ops.hold == nil:
		return true
	case op.Approval != c.recorded.GetApproval():
		o.recorder.locked(func() {
			o.state.RecordOperation(op)
			o.recorder.headStale = true
		})
		o.env.Metrics.Governed(op.Approval.Rule, eventApprovalAsked)
	}
	return false
}

func (x *execution) approvalRule(n *workflow.Node) *policy.Rule {
	return x.env.rulesFor(x.plan, n).Approval()
}
