package engine

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// UndoInputs finds what each write gave, for its undo.
type UndoInputs struct {
	Plan  *Plan
	State *journal.State

	// of is the run whose results byParent holds, by the input item that each came from.
	of       *journal.Run
	byParent map[item.Ref][]item.Item
	all      []item.Item
	// redos holds the runs that did some items of an earlier one again. It is nil until it is needed.
	redos []*journal.Run
}

// Check returns why an undo cannot begin, or nil.
func (u *UndoInputs) Check(undo *pb.Undo) *fault.Error {
	slot := journal.SlotOf(undo.Slot)
	switch {
	case u.State.OwnRun(slot) == nil || u.Plan.Compiled(slot.Node) == nil:
		return fault.New(fault.UndoFailed, "an earlier execution made the write, and this one has not got to node %q", slot.Node)
	case undo.Child != 0:
		return nil
	}
	if err := u.Plan.CheckBranchStart(undo.Branch); err != nil {
		return fault.New(fault.UndoFailed, "%v", err)
	}
	return nil
}

// Recorded returns the items that the journal holds as the result of an undo's write.
// If it holds none, the node has to work them out again from its operations.
func (u *UndoInputs) Recorded(undo *pb.Undo) (result []item.Item, found bool) {
	slot := journal.SlotOf(undo.Slot)
	if outputs, finished := u.State.Outcome(slot); finished {
		return u.FromOutputs(undo, outputs), true
	}
	run, n := u.State.OwnRun(slot), u.Plan.Compiled(slot.Node)
	u.index(run, n)
	if result = u.all; n.takesEach() {
		result = u.byParent[u.inputsOf(undo)[0].From[0]]
	}
	if len(result) == 0 && run.Error == nil && run.Handled == 0 {
		return u.FromOutputs(undo, nil), true
	}
	return result, len(result) > 0
}

// index takes in the later runs that did some of the run's items again, and leaves failures out.
func (u *UndoInputs) index(first *journal.Run, n *Node) {
	if u.of == first {
		return
	}
	u.of, u.byParent, u.all = first, map[item.Ref][]item.Item{}, nil
	if u.redos == nil {
		u.redos = slices.DeleteFunc(slices.Clone(u.State.Runs.All()[:u.State.OwnRuns()]), func(run *journal.Run) bool { return !run.Redo })
	}
	for _, run := range append([]*journal.Run{first}, u.redos...) {
		if run.Node != first.Node || !slices.Equal(run.Sources, first.Sources) {
			continue
		}
		for _, it := range slices.Concat(run.Outputs[:min(len(run.Outputs), n.Program.Outputs)]...) {
			if run.Handled > 0 && isErrorShaped(it.Object()) {
				continue
			}
			if u.all = append(u.all, it); len(it.From) > 0 {
				u.byParent[it.From[0]] = append(u.byParent[it.From[0]], it)
			}
		}
	}
}

// FromOutputs gives a node's outputs for an undo's item their lineage. For none it gives one empty item.
func (u *UndoInputs) FromOutputs(undo *pb.Undo, outputs [][]item.Item) []item.Item {
	inputs, result := u.inputsOf(undo), slices.Concat(outputs...)
	if len(result) == 0 {
		return []item.Item{{JSON: item.NewObject(0), From: item.FromAll(inputs...)}}
	}
	for i := range result {
		if result[i].From == nil {
			result[i].From = pair(inputs, i, len(result))
		}
	}
	return result
}

// WithoutResult decides on a write that succeeded in a node that then failed. Only an operator who has seen its letter has its branch run on an empty item.
func (u *UndoInputs) WithoutResult(undo *pb.Undo) ([]item.Item, *fault.Error) {
	if u.State.Start.Replay.GetUndo() {
		return u.FromOutputs(undo, nil), nil
	}
	return nil, fault.New(fault.UndoFailed, "the write succeeded, but node %q failed before it gave a result", undo.Slot.Node)
}

func (n *Node) takesEach() bool { return n.Program.Each != nil && !n.ExecuteOnce }

// inputsOf returns the items that an undo's write was made for. It costs no more than those.
func (u *UndoInputs) inputsOf(undo *pb.Undo) (inputs []item.Item) {
	slot, n := journal.SlotOf(undo.Slot), u.Plan.Compiled(undo.Slot.Node)
	for _, source := range u.State.OwnRun(slot).Sources {
		if n.Program.Each == nil && !n.ExecuteOnce {
			inputs = append(inputs, u.State.Runs.Input(source)...)
		} else if one := u.State.Runs.InputRange(source, int(slot.Item), int(slot.Item)+1); one != nil {
			return one
		}
	}
	return inputs
}
