package view

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// Run is a node's run, with the tries that this execution recorded in it.
type Run struct {
	*journal.Run
	// Unfinished is true if the journal has no end of it. It then has no outputs.
	Unfinished bool
	// Kept is true if a replay took it over from the execution before.
	Kept bool
	// PerItem is false if the node takes all its items together. Its tries then count as those of item 0.
	PerItem bool
	// Items are those with a try that failed, in their order.
	Items []*TriedItem
}

// TriedItem is an item's tries, and those of the sub-nodes that worked for it, in the order in which they ended.
type TriedItem struct {
	Index int
	Tries []*Try
}

// Try is a try as the API gives it, with its whole failure.
type Try struct {
	client.Attempt
	Failure *fault.Error
	// Followed is true if the journal has the try that came after it.
	Followed bool
}

// Item returns nil for an item of which no try has failed.
func (r *Run) Item(index int) *TriedItem {
	at, found := slices.BinarySearchFunc(r.Items, index, func(it *TriedItem, index int) int { return cmp.Compare(it.Index, index) })
	if !found {
		return nil
	}
	return r.Items[at]
}

// Deciding returns the position of the try that says how the item has fared: the node's own last, or else a sub-node's that gave up.
func (it *TriedItem) Deciding() int {
	deciding := len(it.Tries) - 1
	for at, try := range slices.Backward(it.Tries) {
		if try.SubNode == "" {
			return at
		}
		if try.Failure != nil && !try.Followed {
			deciding = at
		}
	}
	return deciding
}

// Runs returns the execution's runs in order, with the one that is under way or was cut short at the end.
func (c *Contents) Runs() []*Run {
	list := runList{Contents: c, unfinished: map[string]*Run{}, redos: map[string][]*journal.Run{}}
	for _, run := range c.State.Runs.All() {
		list.add(run)
		if run.Redo || run.Undo != 0 && !run.IsUndoInput() && int(run.SlotRun) != run.Index {
			list.redos[run.Node] = append(list.redos[run.Node], run)
		}
	}
	if node, sources := c.stepUnderWay(); node != "" {
		list.unfinishedOf(node).Sources = sources
	}
	list.addTries()
	return list.runs
}

type runList struct {
	*Contents
	runs       []*Run
	unfinished map[string]*Run
	// redos are the runs that go on in the slots of an earlier one, by node.
	redos map[string][]*journal.Run
}

func (l *runList) add(run *journal.Run) *Run {
	added := &Run{Run: run, Kept: run.Seq < int(l.State.Start.Replay.GetKeptRuns()), PerItem: true}
	if l.plan != nil && l.plan.Compiled(run.Node) != nil {
		compiled := l.plan.Compiled(run.Node)
		added.PerItem = compiled.Program.Each != nil && !compiled.ExecuteOnce
	}
	l.runs = append(l.runs, added)
	return added
}

func (l *runList) unfinishedOf(node string) *Run {
	if l.unfinished[node] == nil {
		s := l.State
		started := time.Unix(0, cmp.Or(s.NodeStarted, s.Start.Started))
		if last := s.Runs.Last(); s.NodeStarted == 0 && last != nil && last.Started.Add(last.Took).After(started) {
			started = last.Started.Add(last.Took)
		}
		run := l.add(&journal.Run{Seq: len(l.runs), Index: len(s.Runs.Of(node)), Node: node, Started: started})
		run.Unfinished, l.unfinished[node] = true, run
	}
	return l.unfinished[node]
}

func (l *runList) addTries() {
	items, latest := map[*Run]map[int]*TriedItem{}, map[journal.Slot]*Try{}
	for _, recorded := range l.State.EndedTries {
		try := &Try{Attempt: tryOf(l.State.Start.Id, recorded), Failure: l.State.Mask.DecodeError(recorded.Error)}
		slot := journal.SlotOf(recorded.Slot)
		if before := latest[slot]; before != nil {
			before.Followed = true
		}
		latest[slot] = try
		run := l.runOf(recorded)
		if items[run] == nil {
			items[run] = map[int]*TriedItem{}
		}
		tried := cmp.Or(items[run][try.Item], &TriedItem{Index: try.Item})
		tried.Tries, items[run][try.Item] = append(tried.Tries, try), tried
	}
	for run, byIndex := range items {
		run.Items = slices.SortedFunc(maps.Values(byIndex), func(a, b *TriedItem) int { return cmp.Compare(a.Index, b.Index) })
	}
}

// runOf returns the run that a try was made in. Its slot names that run, unless a later one has taken the slot up.
func (l *runList) runOf(recorded *pb.Attempt) *Run {
	node, index := recorded.Slot.Node, int(recorded.Slot.Run)
	redos := l.redos[node]
	begun, _ := slices.BinarySearchFunc(redos, recorded.Started+1, func(run *journal.Run, at int64) int { return cmp.Compare(run.Started.UnixNano(), at) })
	if begun > 0 {
		index = max(index, redos[begun-1].Index)
	}
	own := l.State.Runs.Of(node)
	if index >= len(own) {
		return l.unfinishedOf(node)
	}
	run := l.runs[own[index].Seq]
	if run.Kept && !l.State.Start.Replay.GetUndo() { // only a replay that undoes has the earlier tries
		return l.unfinishedOf(node)
	}
	return run
}

// stepUnderWay returns the node that an open execution has got to, with its inputs if they are known. A node
// that makes no call leaves nothing in the journal until it ends, so this asks the engine what comes next.
func (c *Contents) stepUnderWay() (node string, sources []journal.Source) {
	s := c.State
	if s.End != nil || c.summary.Status == pb.Status_STATUS_NEW {
		return "", nil
	}
	if c.plan != nil && s.Unwind == nil {
		agenda, err := engine.NewAgenda(c.plan, s)
		if last := s.Runs.Last(); err != nil || last != nil && last.Error != nil {
			return "", nil
		}
		if next := agenda.Next(); next != nil {
			return next.Node.Name, next.Sources
		}
		return "", nil
	}
	if operations := s.Operations(); len(operations) > 0 {
		if slot := operations[len(operations)-1].Slot; int(slot.Run) == len(s.Runs.Of(slot.Node)) {
			return slot.Node, nil
		}
	}
	return "", nil
}
