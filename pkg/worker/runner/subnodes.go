package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// subNodes is the part of node.Host that runs another node under the caller's address.
type subNodes struct{ caller *try }

// CallSubNode implements node.Host. A sub-node that takes its items one by one makes a call of each.
func (s *subNodes) CallSubNode(name string, items []item.Item) (outputs []item.Item, err error) {
	if err := s.caller.Err(); err != nil {
		return nil, err
	}
	n := s.caller.ops.plan.Compiled(name)
	if n == nil {
		return nil, fmt.Errorf("the workflow has no node %q", name)
	}
	if n.Program.Each == nil {
		return s.call(n, items)
	}
	for one := range slices.Chunk(items, 1) {
		given, err := s.call(n, one)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, given...)
	}
	return outputs, nil
}

// mostNesting stops sub-nodes that call each other in a circle.
const mostNesting = 32

func (s *subNodes) call(n *engine.Node, items []item.Item) ([]item.Item, error) {
	o := &s.caller.ops
	if strings.Count(o.slot.Path, "/") >= mostNesting {
		return nil, fault.Fatal(fault.Limit, "sub-nodes are nested deeper than the limit of %d", mostNesting)
	}
	first := o.slot.Into(n.Name)
	o.host = ""
	request, err := o.next(pb.Operation_KIND_SUB_NODE, "call node "+n.Name, node.Read)
	if err != nil {
		return nil, err
	}
	request.Wanted.SubNode, request.Wanted.Hash = n.Name, hash([]byte(n.Name), pb.Encode(journal.EncodeItems(items)))
	var verdict engine.Verdict
	o.recorder.locked(func() { verdict = request.DecideSubNode(o.state) })
	if err := o.admit(request, verdict); err != nil {
		return nil, err
	}
	op := verdict.Operation
	if verdict.Action == engine.Reuse || verdict.Action == engine.Skip {
		return o.resultItems(op, nil)
	}
	op.State = pb.Operation_STATE_WAITING // for its own operations, which say what is in doubt
	o.record(op)
	return s.conclude(op, s.run(n, items, first))
}

func (s *subNodes) run(n *engine.Node, items []item.Item, first journal.Slot) *try {
	caller := s.caller
	t := newTry(caller.Ctx, caller.ops.execution, n)
	t.RunIndex, t.Inputs, t.Started, t.callerTry = caller.RunIndex, [][]item.Item{items}, caller.Started, caller.ops.try
	t.enter(caller.ops.step, caller.ops.unit, first, caller.ops.rulesAt(n))
	t.ops.purpose = caller.ops.purpose
	t.world.staticData, t.world.customData = caller.world.staticData, caller.world.customData
	t.Run()
	return t
}

// conclude passes on to the caller how the sub-node's try ended. A wait for its next try is a wait of the caller's.
func (s *subNodes) conclude(op *pb.Operation, t *try) ([]item.Item, error) {
	o := &s.caller.ops
	s.caller.world.log(t.world.logs...)
	o.changed, o.diverged = append(o.changed, t.ops.changed...), t.ops.diverged
	switch {
	case t.interrupted:
		return nil, context.Cause(t.Ctx)
	case t.ops.hold != nil:
		t.ops.hold.SubNode = cmp.Or(t.ops.hold.SubNode, t.node.Name)
		return nil, o.suspend(*t.ops.hold)
	case t.failure != nil:
		o.record(engine.Failed(op, o.recorder.encodeError(t.failure)))
		return nil, t.failure
	}
	s.caller.world.adopt(&t.world.leftovers)
	result := &pb.ChildResult{Items: journal.EncodeItems(append(t.Outputs, nil)[0])}
	succeeded := engine.Succeeded(op, o.env.Keyring.SealMessage(result))
	o.record(succeeded)
	return o.resultItems(succeeded, nil)
}
