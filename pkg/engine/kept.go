package engine

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/pb"
)

// Keeps reports whether a failure that the node handles gives a dead letter, under a rule's choice or none.
func (n *Node) Keeps(choice policy.Keep) bool {
	if choice == policy.KeepAll || choice == policy.KeepNone {
		return choice == policy.KeepAll
	}
	return n.OnError == workflow.ErrorOutput && n.leadsNowhere(n.Program.Outputs)
}

func (n *Node) leadsNowhere(output int) bool {
	return len(n.Outputs) <= output || len(n.Outputs[output]) == 0
}

// Keeps reports whether a unit's failure gives a dead letter if it is handled.
func (w *Work) Keeps(choice policy.Keep, state *journal.State, unit int) bool {
	operations := state.OperationsUnder(w.Slot(unit))
	if w.Undo != nil {
		// Nothing looks at this failure, and nothing else has taken the write back.
		unseen := w.Node.OnError == workflow.Continue && w.Node.leadsNowhere(0) && choice != policy.KeepNone
		if unseen && !hasTakenEffect(state, w.Undo) || slices.ContainsFunc(operations, (*pb.Operation).GetInDoubt) {
			return true
		}
	}
	// An awaited sub-workflow has no letter of its own, so what it leaves to an operator is in its parent's.
	return w.Redo.GetOnward() || w.Node.Keeps(choice) || slices.ContainsFunc(operations, (*pb.Operation).GetNeedsLetter)
}

// kept lists the handled failures that give a dead letter, or returns nil.
func (w *Work) kept(mask *journal.Mask) (kept *pb.Kept) {
	for unit, result := range w.Results {
		if result.Err == nil || !result.Keep {
			continue
		}
		if kept == nil {
			kept = journal.NewKept(w.Run, result.Err, mask)
		}
		kept.Items = append(kept.Items, w.Units[unit])
	}
	return kept
}

// unkeepable returns a handled failure that needs a dead letter where no item can be kept, so that only the run's
// own failure gives one. That is any in an undo, and in a repair a sub-workflow that was stopped to be replayed.
func (w *Work) unkeepable() *fault.Error {
	if w.Undo == nil && !w.IsRepair() {
		return nil
	}
	for _, result := range w.Results {
		if result.Err != nil && result.Keep && (w.Undo != nil || result.Err.Code == fault.Halted) {
			return result.Err
		}
	}
	return nil
}

// addReleases makes a replay do every kept item again, oldest first, after what
// was still due. They replace those that an interrupted replay did not reach.
func addReleases(ready []*pb.Step, state *journal.State) []*pb.Step {
	var releases []*pb.Step
	var step *pb.Step
	for _, slot := range state.Kept() {
		if step == nil || step.Node != slot.Node || step.Redo.Run != slot.Run {
			sources := journal.EncodeSources(state.Runs.Of(slot.Node)[slot.Run].Sources)
			step = &pb.Step{Node: slot.Node, Sources: sources, Redo: &pb.Redo{Run: slot.Run, Onward: true}}
			releases = append(releases, step)
		}
		step.Redo.Items = append(step.Redo.Items, slot.Item)
	}
	slices.Reverse(releases)
	return append(releases, slices.DeleteFunc(ready, func(due *pb.Step) bool { return due.Redo.GetOnward() })...)
}
