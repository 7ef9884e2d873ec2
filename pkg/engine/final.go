package engine

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/pb"
)

// finality tells which failures a later write went ahead on. Those stay as they were, through every replay.
type finality struct {
	plan  *Plan
	state *journal.State
	// runs are those that count.
	runs *journal.Runs
	// settled returns an operation as it stands once an operator's word is applied. It may be nil.
	settled func(*pb.Operation) *pb.Operation
	// undone holds the items whose writes were undone, and so stand in for nothing.
	undone map[journal.Slot]bool

	pasts map[journal.Slot]Past
	// stoodIn holds the seq of each run whose error output led to a write. It is nil until it is needed.
	stoodIn map[int]bool
}

func newFinality(plan *Plan, state *journal.State, runs *journal.Runs) finality {
	return finality{plan: plan, state: state, runs: runs}
}

func (f *finality) isFinal(op *pb.Operation) bool {
	slot := journal.SlotOf(op.Slot)
	for {
		if f.past(slot).IsFinal(f.state.Operation(slot)) {
			return true
		}
		caller, nested := slot.Caller()
		if !nested {
			return op.InDoubt && f.hasStandIn(slot)
		}
		if f.state.Operation(caller).GetState() == pb.Operation_STATE_SUCCEEDED {
			return true
		}
		slot = caller
	}
}

func (f *finality) past(slot journal.Slot) Past {
	past, known := f.pasts[slot.First()]
	if known {
		return past
	}
	operations := f.state.ItemOperations(slot.First())
	for i := 0; f.settled != nil && i < len(operations); i++ {
		operations[i] = f.settled(operations[i])
	}
	if f.pasts == nil {
		f.pasts = map[journal.Slot]Past{}
	}
	past = pastOf(f.state, operations)
	f.pasts[slot.First()] = past
	return past
}

// hasStandIn reports whether a node's error output led to a write, unless a rule keeps the item for a replay all the same.
func (f *finality) hasStandIn(slot journal.Slot) bool {
	runs := f.runs.Of(slot.Node)
	if int(slot.Run) >= len(runs) || f.state.IsKept(slot) {
		return false
	}
	return f.ledToStandIn(runs[slot.Run])
}

func (f *finality) ledToStandIn(run *journal.Run) bool {
	if f.stoodIn == nil {
		f.findStandIns()
	}
	return f.stoodIn[run.Seq]
}

func (f *finality) findStandIns() {
	f.stoodIn = map[int]bool{}
	leadsToWrite := map[int]bool{}
	for _, op := range f.state.Operations() {
		runs := f.state.Runs.Of(op.Slot.Node)
		if f.settled != nil {
			op = f.settled(op)
		}
		if int(op.Slot.Run) < len(runs) && HasEffect(f.state, op) && !f.undone[journal.SlotOf(op.Slot).OfItem()] {
			leadsToWrite[runs[op.Slot.Run].Seq] = true
		}
	}
	all := f.state.Runs.All()
	for _, run := range slices.Backward(all) {
		for _, source := range run.Sources {
			if !leadsToWrite[run.Seq] || source.Run < 0 {
				continue
			}
			leadsToWrite[source.Run] = true
			if n := f.plan.Compiled(all[source.Run].Node); n != nil && n.OnError == workflow.ErrorOutput && source.Output >= n.Program.Outputs {
				f.stoodIn[source.Run] = true
			}
		}
	}
}
