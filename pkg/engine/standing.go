package engine

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// A replay after an undo passes writes that stand, and knows each by its item's place in its node's run.
// If the items have moved, one would be sent twice, and another taken for sent.

func runKey(node string, run uint32) string { return fmt.Sprint(run, " ", node) }

// noteStanding finds the runs that the replay makes again and whose writes stand.
func (c *carryOver) noteStanding() {
	counts := map[string]uint32{}
	for _, op := range c.state.Operations() {
		slot := journal.SlotOf(op.Slot)
		seq := seqOf(c.state, slot)
		if op.Undo != 0 || c.undone[slot.OfItem()] || seq < len(c.runs.All()) || !HasEffect(c.state, c.applyWord(op)) {
			continue
		}
		c.lastStanding = max(c.lastStanding, seq)
		key := runKey(slot.Node, slot.Run)
		if run := c.state.OwnRun(slot); run != nil {
			counts[key] = itemsInto(c.state.Runs, run.Sources)
		} else if count, known := c.state.Start.Replay.GetStandingItems()[key]; known {
			counts[key] = count
		}
	}
	c.Start.Replay.StandingItems = counts
}

func itemsInto(runs *journal.Runs, sources []journal.Source) (count uint32) {
	for _, source := range sources {
		count += uint32(runs.Count(source))
	}
	return count
}

// MovedItems returns the failure of work whose items no longer match the writes that stand, or nil.
func (w *Work) MovedItems(replay *pb.Replay, runs *journal.Runs) *fault.Error {
	if len(replay.GetStandingItems()) == 0 || w.Undo != nil || w.Redo != nil || !w.Node.takesEach() {
		return nil
	}
	before, stands := replay.StandingItems[runKey(w.Node.Name, w.Run)]
	if now := itemsInto(runs, w.Sources); stands && now != before {
		return fault.Fatal(fault.RequestChanged, "node %q made its writes for %d items, and now gets %d; the next replay lists those that it would repeat", w.Node.Name, before, now)
	}
	return nil
}
