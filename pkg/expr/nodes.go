package expr

import (
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

// The defaults of an output and of a run: the output that leads to the current node, and the latest run.
const (
	connectedOutput = -1
	latestRun       = -1
)

// inputRun stands for the current node's input in place of a run's number.
const inputRun = -1

// list is the address of one output of one run, or of the input.
type list struct{ run, output int }

func (s *Scope) itemsOf(l list) []item.Item {
	if l.run == inputRun {
		return s.Items()
	}
	if runs := s.Runs.All(); l.run >= 0 && l.run < len(runs) && l.output >= 0 && l.output < len(runs[l.run].Outputs) {
		return runs[l.run].Outputs[l.output]
	}
	return nil
}

func (s *Scope) nodeNamed(name string) (*workflow.Node, error) {
	if n := s.Workflow.Node(name); n != nil {
		return n, nil
	}
	return nil, failure("there is no node named %q", name)
}

func (s *Scope) runsOf(name string) []*journal.Run { return s.Viewpoint.Sees(s.Runs.Of(name)) }

// hasRun counts a sub-node once the node that called it has finished.
func (s *Scope) hasRun(name string) bool {
	return len(s.runsOf(name)) > 0 || len(s.Viewpoint.Sees(s.Runs.Calling(name))) > 0
}

func (s *Scope) runOf(name string, index int) (*journal.Run, error) {
	runs := s.runsOf(name)
	switch {
	case len(runs) == 0:
		if _, err := s.nodeNamed(name); err != nil {
			return nil, err
		}
		if s.hasRun(name) {
			return nil, failure("node %q is a sub-node, whose results go only to the node that calls it", name)
		}
		return nil, failure("node %q has not run", name)
	case index == latestRun:
		return runs[len(runs)-1], nil
	case index < 0 || index >= len(runs):
		return nil, failure("node %q has no run %d", name, index)
	}
	return runs[index], nil
}

// listOf finds the items that a node sent to an output.
func (s *Scope) listOf(name string, output, runIndex int) (list, error) {
	run, err := s.runOf(name, runIndex)
	if err != nil {
		return list{}, err
	}
	n := s.Workflow.Node(name)
	if output == connectedOutput {
		if output = 0; len(n.Outputs) > 1 {
			output, _ = s.Node.OutputTowards(n)
		}
	}
	if output < 0 || output >= max(len(run.Outputs), len(n.Outputs), 1) {
		return list{}, failure("node %q has no output %d", name, output)
	}
	return list{run.Seq, output}, nil
}

// ancestorOf finds the item of a node that the input item at an index descends from.
func (s *Scope) ancestorOf(name string, index int) (item.Ref, error) {
	if len(s.Runs.Of(name)) == 0 {
		_, err := s.runOf(name, latestRun)
		return item.Ref{}, err
	}
	items := s.Items()
	if index < 0 || index >= len(items) {
		return item.Ref{}, failure("there is no input item %d to trace back to node %q", index, name)
	}
	return s.Runs.Ancestor(items[index], name)
}

// positionIn finds the item of a node at an index, as $node does. An undo's item has lost its place among several, so lineage stands in.
func (s *Scope) positionIn(name string, index int) (item.Ref, error) {
	l, err := s.listOf(name, connectedOutput, latestRun)
	if err != nil {
		return item.Ref{}, err
	}
	if s.Viewpoint.IsBeforeUndo(s.Runs.All()[l.run]) && len(s.itemsOf(l)) != 1 {
		return s.ancestorOf(name, index)
	}
	if count := len(s.itemsOf(l)); index < 0 || index >= count {
		return item.Ref{}, failure("$node[%q] goes by position, and that node has %d items, so none at index %d; use $(%[1]q).item or first()", name, count, index)
	}
	return item.Ref{Run: int32(l.run), Output: int32(l.output), Index: int32(index)}, nil
}

// noteOf is a node's `context`.
func (s *Scope) noteOf(name string) *item.Object {
	if runs := s.runsOf(name); len(runs) > 0 && runs[len(runs)-1].Note != nil {
		return runs[len(runs)-1].Note
	}
	return item.NewObject(0)
}

// previousRun is the run that fed the input, if any.
func (s *Scope) previousRun() (run *journal.Run, output int) {
	for _, source := range s.Sources {
		if source.Run >= 0 {
			return s.Runs.All()[source.Run], source.Output
		}
	}
	return nil, 0
}

// view is an item as JavaScript sees it, but for its files' data.
func view(it item.Item, paired int) item.Value {
	object := item.NewObject(3).Set("json", it.JSON)
	if len(it.Files) > 0 {
		object.Set("binary", fileViews(it.Files))
	}
	return object.Set("pairedItem", item.NewObject(1).Set("item", item.Number(paired)))
}

func fileViews(files item.Files) *item.Object {
	views := item.NewObject(len(files))
	for _, file := range files {
		views.Set(file.Property, file.Meta)
	}
	return views
}
