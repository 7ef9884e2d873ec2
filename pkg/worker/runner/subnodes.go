package runner

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// subNodes is the part of node.Host that runs another node under the caller's address.
type subNodes struct{ caller *try }

// mostNesting stops sub-nodes that call each other in a circle.
const mostNesting = 32

// subCall is one call to a sub-node.
type subCall struct {
	node.SubCall
	caller *try
	ops    *operations
	// node may be nil for a call that is refused.
	node *engine.Node
	// slot is the call's own, among its caller's operations.
	slot journal.Slot
	// recorded is what that slot held before, and may be nil.
	recorded *pb.Operation
}

// CallSubNode implements node.Host.
func (s *subNodes) CallSubNode(asked node.SubCall) ([]item.Item, error) {
	o := &s.caller.ops
	call := subCall{SubCall: asked, caller: s.caller, ops: o, node: o.plan.Compiled(asked.Node), slot: o.slot}
	switch {
	case s.caller.Err() != nil:
		return nil, s.caller.Err()
	case call.node == nil && asked.Refusal == nil:
		return nil, fmt.Errorf("the workflow has no node %q", asked.Node)
	case strings.Count(o.slot.Path, "/") >= mostNesting:
		return nil, fault.Fatal(fault.Limit, "sub-nodes are nested deeper than the limit of %d", mostNesting)
	}
	verdict, err := call.decide()
	if err != nil {
		return nil, err
	}
	op := verdict.Operation
	if verdict.Action == engine.Reuse && op.ModelTurn && op.Handled && asked.Need == node.Needed {
		return s.CallSubNode(asked) // a fallback that the node no longer has took this turn, in the next slot
	}
	if verdict.Action == engine.Skip && call.role() == node.AsTool {
		return call.forModel(engine.ToolEnding{Tool: call.recorded.SubNode, Skipped: true}).Items, nil
	}
	if verdict.Action != engine.Reuse && verdict.Action != engine.Skip {
		if op, err = call.make(op); err != nil {
			return nil, err
		}
	}
	return call.result(op)
}

// Progress implements node.Host.
func (s *subNodes) Progress() node.Progress {
	switch last := s.caller.ops.past.LastWrite; {
	case last == nil:
		return node.NothingDone
	case last.Kind == pb.Operation_KIND_SUB_NODE:
		return node.DoneBySubNode
	case last.Delegated:
		return node.DoneInN8n
	}
	return node.DoneByNode
}

// make runs the sub-node, if its rules let it, and returns the call's new state.
func (c *subCall) make(op *pb.Operation) (*pb.Operation, error) {
	if c.Refusal != nil {
		return c.conclude(op, &try{failure: c.Refusal})
	}
	if err := c.checkTokens(op); err != nil {
		return nil, err
	}
	op.State = pb.Operation_STATE_WAITING // for its own operations, which say what is in doubt
	c.placeInTrace(op)
	t := c.newTry(op)
	if c.isApproved(op, t) {
		c.ops.record(op)
		t.Run()
		if c.role() == node.AsTool {
			ending := c.forModel(engine.ToolEnding{Tool: c.Node, Items: append(t.Outputs, nil)[0], Failure: t.failure, Skipped: t.ops.skipped})
			t.Outputs, t.failure = [][]item.Item{ending.Items}, ending.Failure
		}
	}
	return c.conclude(op, t)
}

func (c *subCall) forModel(ending engine.ToolEnding) engine.ToolEnding {
	c.ops.recorder.locked(func() { ending = ending.ForModel(c.ops.state, c.slot.Into(c.Node)) })
	return ending
}

func (c *subCall) role() node.Role {
	if c.Refusal != nil {
		return node.AsTool
	}
	if service := c.node.Program.Service; service != nil {
		return service.Role()
	}
	return ""
}

func (c *subCall) decide() (verdict engine.Verdict, err error) {
	o := c.ops
	o.host = ""
	request, err := o.next(pb.Operation_KIND_SUB_NODE, "call node "+c.Node, node.Read)
	if err != nil {
		return verdict, err
	}
	var identity []byte
	if c.Request != nil {
		identity = c.Request.Identity()
	}
	wanted := request.Wanted
	wanted.SubNode, wanted.ModelTurn, wanted.Began = c.Node, c.role() == node.AsModel, time.Now().UnixNano()
	wanted.ItemHash = hash(item.AppendJSON(nil, c.Item.JSON))
	wanted.Hash = hash([]byte(c.Node), wanted.ItemHash, identity)
	if c.recorded = request.Recorded; c.isUnderWay() {
		wanted.Began = c.recorded.Began
	}
	o.recorder.locked(func() { verdict = request.DecideSubNode(o.state, c.Refusal != nil) })
	return verdict, o.admit(request, verdict)
}

// isUnderWay reports whether this execution has begun the call before, and was held up.
func (c *subCall) isUnderWay() bool {
	return c.recorded.GetState() == pb.Operation_STATE_WAITING && c.recorded.Began >= c.ops.step.started.UnixNano()
}

func (c *subCall) newTry(op *pb.Operation) *try {
	caller := c.caller
	t := newTry(caller.Ctx, caller.ops.execution, c.node)
	t.RunIndex, t.Inputs, t.Sources, t.Started = caller.RunIndex, [][]item.Item{{c.Item}}, caller.Sources, caller.Started
	t.Request, t.callerTry = c.Request, caller.ops.try
	if arguments, isTool := c.Request.(node.Arguments); isTool {
		t.Arguments = arguments.Values
	} else {
		t.Arguments = caller.Arguments // the model and the memory of an agent that is a tool
	}
	t.enter(caller.ops.step, caller.ops.unit, c.slot.Into(c.Node), caller.ops.rulesAt(c.node))
	t.ops.purpose, t.ops.hasFallback = caller.ops.purpose, c.Need == node.Preferred
	t.world.staticData, t.world.customData = caller.world.staticData, caller.world.customData
	t.ops.span.within = c.spanFor(op)
	return t
}

// conclude records how the sub-node's try ended, and returns the call's new state. A wait for its next try is a wait of the caller's.
func (c *subCall) conclude(op *pb.Operation, t *try) (*pb.Operation, error) {
	o := c.ops
	c.caller.world.log(t.world.logs...)
	o.changed, o.diverged = append(o.changed, t.ops.changed...), t.ops.diverged
	switch {
	case t.interrupted:
		return nil, context.Cause(t.Ctx)
	case t.ops.hold != nil:
		c.reportSpentTry(op, t)
		t.ops.hold.SubNode = cmp.Or(t.ops.hold.SubNode, t.node.Name)
		return nil, o.suspend(*t.ops.hold)
	case t.failure != nil:
		op = engine.Failed(op, o.recorder.encodeError(t.failure))
	default:
		c.caller.world.adopt(&t.world.leftovers)
		op = engine.Succeeded(op, o.env.Keyring.SealMessage(&pb.ChildResult{Items: journal.EncodeItems(append(t.Outputs, nil)[0])}))
	}
	if o.purpose == live {
		c.report(op, t)
	}
	return op, nil
}

// result gives the caller what a call ended in, and notes a failure that it goes on from.
func (c *subCall) result(op *pb.Operation) ([]item.Item, error) {
	o := c.ops
	items, err := o.resultItems(op, nil)
	if op.GetState() != pb.Operation_STATE_FAILED {
		if c.Need == node.Fallback {
			preferred := c.slot
			preferred.Call--
			c.handle(o.recorder.operation(preferred))
		}
		return items, err
	}
	failure, survivable := fault.From(err), false
	if o.diverged == nil && (c.Need == node.Optional || c.Need == node.Preferred) {
		o.recorder.locked(func() { survivable = engine.IsSurvivable(o.state, op, failure, c.Need) })
	}
	if !survivable {
		return nil, failure
	}
	if c.Need == node.Optional {
		c.handle(op)
	}
	failure.Message = o.recorder.hide(failure.Message) // a model is told of it, and may tell anyone
	return nil, &node.Survivable{Cause: failure}
}

func (c *subCall) handle(failed *pb.Operation) {
	if failed.GetState() == pb.Operation_STATE_FAILED && !failed.Handled {
		c.ops.record(engine.Handled(failed))
	}
}
