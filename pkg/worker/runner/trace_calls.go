package runner

import (
	"cmp"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/telemetry"
)

// A turn or a tool's call can outlive its worker. So it is given its span's id when it begins, which its
// children name as their parent, and whoever sees it end exports the span.

// tracedCalls bounds the calls that an agent or an LLM chain makes for one item.
const tracedCalls = 2 * tracedEach

// placeInTrace gives a turn or a tool's call a span, if the bounds allow one.
func (c *subCall) placeInTrace(op *pb.Operation) {
	o := c.ops
	_, isTool := c.Request.(node.Arguments)
	callerIsTraced := c.slot.Path == "" || o.span.within.IsValid()
	switch {
	case c.isUnderWay():
		op.SpanId = c.recorded.SpanId
	case !op.ModelTurn && !isTool, !callerIsTraced:
	case o.step.isTraced() && o.unit < tracedEach && c.slot.Call < tracedCalls && o.span.take():
		op.SpanId = telemetry.NewSpanID()
	}
}

// spanFor returns the span that the sub-node's work lies under. It is not valid if the call has none.
func (c *subCall) spanFor(op *pb.Operation) trace.SpanContext {
	if op.SpanId == nil {
		return trace.SpanContext{}
	}
	return c.ops.tracing.execution.WithSpanID(trace.SpanID(op.SpanId))
}

// measure counts a call that has ended, and exports its span.
func (c *subCall) measure(op *pb.Operation, shown *pb.SubCall) {
	c.ops.env.Metrics.Called(shown, op.ModelTurn)
	c.ops.step.exportCall(op, shown)
}

func (s *step) exportCall(op *pb.Operation, shown *pb.SubCall) {
	if op.SpanId == nil || !s.isTraced() {
		return
	}
	caller, _ := s.callerOf(journal.SlotOf(op.Slot))
	s.env.Tracer.Called(caller, trace.SpanID(op.SpanId), shown, op.ModelTurn, s.recorder.hide)
}

// callerOf returns the span that the call in a slot lies under, and the one above that if it is an agent's own.
func (s *step) callerOf(slot journal.Slot) (caller, aboveAgent trace.SpanContext) {
	above, n := telemetry.RunSpan(s.tracing.execution, s.Seq), s.Node
	if outer, nested := slot.Caller(); nested {
		op := s.recorder.operation(outer)
		if n = s.plan.Compiled(op.SubNode); op.SpanId != nil {
			above = above.WithSpanID(trace.SpanID(op.SpanId))
		}
	}
	if n == nil || !nodetype.IsAgent(n.Node) {
		return above, trace.SpanContext{}
	}
	return telemetry.AgentSpan(above, slot.Item), above
}

// traceAgents exports what a finished run's calls still lack: the spans of those that were cut short, and one for each agent's work on an item.
func (s *step) traceAgents(run *journal.Run) {
	if s.Node.Program.Service == nil && len(s.Node.SubNodes) == 0 || !s.isTraced() {
		return
	}
	ended := run.Started.Add(run.Took).UnixNano()
	for unit := range min(len(s.Units), tracedEach) {
		for _, op := range s.state.OperationsUnder(s.Slot(unit)) {
			if isWaiting(op) && op.SpanId != nil && op.Began >= s.started.UnixNano() {
				cause := s.recorder.encodeError(cmp.Or(s.Results[unit].Err, run.Error))
				s.exportCall(op, &pb.SubCall{Slot: op.Slot, Node: op.SubNode, Started: op.Began, Took: ended - op.Began, Error: cause})
			}
		}
	}
	for _, agent := range s.agentWork() {
		s.exportAgent(agent, run)
	}
}

// agentWork is the calls that one agent has made for one item, or for one call of itself as a tool.
type agentWork struct {
	first journal.Slot
	calls []*pb.SubCall
}

// agentWork returns that of the run's traced items.
func (s *step) agentWork() (all []agentWork) {
	for _, call := range s.state.SubCalls {
		first := journal.SlotOf(call.Slot).First()
		inRun := first.Node == s.Node.Name && first.Run == s.Run && call.Started >= s.started.UnixNano()
		if !inRun || !slices.Contains(s.Units[:min(len(s.Units), tracedEach)], first.Item) {
			continue
		}
		at := slices.IndexFunc(all, func(work agentWork) bool { return work.first == first })
		if at < 0 {
			at, all = len(all), append(all, agentWork{first: first})
		}
		all[at].calls = append(all[at].calls, call)
	}
	return all
}

func (s *step) exportAgent(work agentWork, run *journal.Run) {
	if !slices.ContainsFunc(s.state.ItemOperations(work.first), func(op *pb.Operation) bool { return op.SpanId != nil }) {
		return
	}
	own, above := s.callerOf(work.first)
	if !above.IsValid() {
		return
	}
	last := work.calls[len(work.calls)-1]
	agent := telemetry.Agent{Name: s.Node.Name, Item: work.first.Item, Calls: work.calls, Ended: time.Unix(0, last.Started+last.Took)}
	if outer, nested := work.first.Caller(); nested {
		op := s.state.Operation(outer)
		agent.Name, agent.Error = op.SubNode, op.Error
	} else {
		agent.Error = s.recorder.encodeError(s.Results[slices.Index(s.Units, work.first.Item)].Err)
	}
	if slices.ContainsFunc(s.state.ItemOperations(work.first), isWaiting) {
		agent.Ended, agent.Error = run.Started.Add(run.Took), cmp.Or(agent.Error, s.recorder.encodeError(run.Error))
	}
	s.tracing.takeSpare() // its calls name it, so it is exported even if that was the last
	s.env.Tracer.Invoked(above, own.SpanID(), agent, s.recorder.hide)
}

func isWaiting(op *pb.Operation) bool { return op.State == pb.Operation_STATE_WAITING }
