package view

import (
	"slices"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// FailedItems returns the inputs that failed the execution, are kept, or have writes in doubt.
func (c *Contents) FailedItems() []client.FailedItem {
	failed, listed := []client.FailedItem{}, map[client.Place]bool{}
	add := func(run *journal.Run, index int, cause *pb.Error) {
		for i, input := range c.inputsOf(run, index) {
			place := client.Place{Node: run.Node, Run: run.Index, Item: max(index, 0) + i}
			if !listed[place] {
				listed[place], failed = true, append(failed, client.FailedItem{Place: place, JSON: JSON(input.JSON), Error: failureOf(cause)})
			}
		}
	}
	if last := c.State.LastOwnRun(); last != nil && last.Error != nil {
		for _, try := range c.State.EndedTries {
			isOwn := try.Slot.Node == last.Node && try.Slot.Path == "" // the node may have gone on from a sub-node's failure
			if isOwn && int(try.Slot.Run) == last.Index && try.Error != nil && !try.Retried {
				add(last, int(try.Slot.Item), try.Error)
			}
		}
		if len(failed) == 0 && !last.Redo {
			add(last, wholeInput, c.State.End.GetError())
		}
	}
	for _, op := range c.State.Operations() {
		if runs := c.State.Runs.Of(op.Slot.Node); op.InDoubt && int(op.Slot.Run) < len(runs) {
			add(runs[op.Slot.Run], int(op.Slot.Item), op.Error)
		}
	}
	for _, slot := range c.State.Kept() {
		add(c.State.Runs.Of(slot.Node)[slot.Run], int(slot.Item), c.State.KeptCause(slot))
	}
	slices.SortStableFunc(failed, func(a, b client.FailedItem) int { return a.Item - b.Item })
	return failed
}

const wholeInput = -1

// inputsOf returns what a run worked on for one of its slots: one item, or all if the node takes them together.
func (c *Contents) inputsOf(run *journal.Run, index int) []item.Item {
	together := index == wholeInput
	if c.plan != nil && c.plan.Compiled(run.Node) != nil {
		together = together || c.plan.Compiled(run.Node).Program.Each == nil
	}
	var inputs []item.Item
	for _, source := range run.Sources {
		if together {
			inputs = append(inputs, c.State.Runs.Input(source)...)
		} else if c.State.Runs.Count(source) > 0 {
			return c.State.Runs.InputRange(source, index, index+1)
		}
	}
	return inputs
}
