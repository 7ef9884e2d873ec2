package runner

import (
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// report records a call that has ended, and tells history, the trace, the metrics and the observer of it.
func (c *subCall) report(op *pb.Operation, t *try) {
	o := c.ops
	var input item.Value
	if c.Request != nil {
		input = c.Request.Shown()
	}
	if input == nil {
		o.record(op)
		return
	}
	shown, output := c.describe(op, t)
	o.recorder.locked(func() {
		o.state.RecordOperation(op)
		o.state.RecordSubCall(shown, input, output)
	})
	c.measure(op, shown)
	if o.env.Observer != nil {
		o.env.Observer.Called(o.state.Start, shown)
	}
}

// reportSpentTry counts the tokens of a model's try that failed and will be made again, such as one whose answer was unusable.
func (c *subCall) reportSpentTry(op *pb.Operation, t *try) {
	o := c.ops
	if o.purpose != live || t.Turn == nil || t.Turn.InputTokens+t.Turn.OutputTokens == 0 {
		return
	}
	shown, _ := c.describe(op, t)
	o.recorder.locked(func() {
		shown.Error = o.state.Tries(c.slot.Into(c.Node)).Last.GetError()
		o.state.RecordSubCall(shown, c.Request.Shown(), nil)
	})
	o.env.Metrics.Called(shown, op.ModelTurn)
}

func (c *subCall) describe(op *pb.Operation, t *try) (shown *pb.SubCall, output item.Value) {
	shown = &pb.SubCall{
		Slot: op.Slot, Node: c.Node, Role: string(c.role()), Started: op.Began, Took: time.Now().UnixNano() - op.Began,
		Error: op.Error, Approval: op.Approval,
	}
	if arguments, isTool := c.Request.(node.Arguments); isTool {
		shown.Tool = arguments.Tool
	}
	switch turn := t.Turn; {
	case turn != nil:
		shown.Provider, shown.Model, output = turn.Provider, c.ops.recorder.hide(turn.Model), turn.Shown
		if engine.CountsTokens(c.recorded, t.ops.reused) {
			shown.InputTokens, shown.OutputTokens = uint64(max(turn.InputTokens, 0)), uint64(max(turn.OutputTokens, 0))
		}
	case t.failure == nil:
		output = item.JSONOf(append(t.Outputs, nil)[0])
	}
	return shown, output
}
