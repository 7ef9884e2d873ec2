package engine

import (
	"cmp"
	"slices"

	"github.com/belay-engine/belay/pkg/execution"
	"github.com/belay-engine/belay/pkg/workflow"
)

// schedule adds the steps that a finished run feeds. Under execution order v1
// they run next, top to bottom on the canvas; under the legacy order they run
// last, in the order of their wires.
func (a *Agenda) schedule(from *Node, run *execution.Run) {
	var fed []*Step
	for output, wires := range from.Outputs {
		source := execution.Source{Run: run.Seq, Output: output}
		if a.runs.Count(source) == 0 {
			continue
		}
		for _, wire := range wires {
			if step := a.feed(a.plan.Compiled(wire.Node.Name), wire.Index, source); step != nil {
				fed = append(fed, step)
			}
		}
	}
	if !a.plan.Settings.DepthFirst {
		slices.Reverse(fed)
		a.ready = slices.Insert(a.ready, 0, fed...)
		a.pullIn()
		return
	}
	slices.SortStableFunc(fed, func(x, y *Step) int {
		return cmp.Or(cmp.Compare(y.Node.Y, x.Node.Y), cmp.Compare(y.Node.X, x.Node.X))
	})
	a.ready = append(a.ready, fed...)
}

// feed gives a node's input its data, and returns the step if it now has all its inputs.
func (a *Agenda) feed(to *Node, input int, source execution.Source) *Step {
	if len(to.Inputs) == 1 {
		return &Step{Node: to, Sources: []execution.Source{source}}
	}
	at := slices.IndexFunc(a.waiting, func(step *Step) bool { return step.Node == to && step.lacks(input) })
	if at < 0 {
		at = len(a.waiting)
		nothing := slices.Repeat([]execution.Source{{Run: execution.NoData}}, len(to.Inputs))
		a.waiting = append(a.waiting, &Step{Node: to, Sources: nothing})
	}
	step := a.waiting[at]
	step.Sources[input] = source
	for input := range step.Sources {
		if step.lacks(input) {
			return nil
		}
	}
	a.waiting = slices.Delete(a.waiting, at, at+1)
	return step
}

func (s *Step) lacks(input int) bool {
	return input < len(s.Sources) && s.Sources[input].Run == execution.NoData
}

// releaseStarved readies one waiting step with the inputs that it has, once
// nothing else can run. It passes over a step that another waiting one may yet feed.
func (a *Agenda) releaseStarved() bool {
	for at, step := range a.waiting {
		starved := a.plan.Settings.DepthFirst && slices.ContainsFunc(step.Node.Program.Required, step.lacks)
		if starved || a.fedByWaiting(step) {
			continue
		}
		a.waiting = slices.Delete(a.waiting, at, at+1)
		a.ready = append(a.ready, step)
		return true
	}
	return false
}

func (a *Agenda) fedByWaiting(step *Step) bool {
	return slices.ContainsFunc(a.waiting, func(other *Step) bool {
		if other.Node == step.Node {
			return false
		}
		_, feeds := step.Node.OutputTowards(other.Node.Node)
		return feeds
	})
}

// pullIn is the legacy order's way to complete a waiting step: the branch
// behind each missing input starts by itself, on one empty item.
func (a *Agenda) pullIn() {
	for _, step := range a.waiting {
		for input, wires := range step.Node.Inputs {
			if !step.lacks(input) {
				continue
			}
			for _, wire := range wires {
				if first := a.firstUnrun(wire.Node); first != nil {
					a.ready = slices.Insert(a.ready, 0, &Step{Node: first, Sources: []execution.Source{{Run: execution.OneEmptyItem}}})
				}
			}
		}
	}
}

// firstUnrun walks back from a node to the start of its branch. It returns nil
// if the branch has run or is about to.
func (a *Agenda) firstUnrun(n *workflow.Node) *Node {
	var first *Node
	for seen := map[*workflow.Node]bool{}; !seen[n]; n = n.Inputs[0][0].Node {
		seen[n] = true
		isDue := func(step *Step) bool { return step.Node.Node == n }
		if slices.ContainsFunc(a.ready, isDue) || slices.ContainsFunc(a.waiting, isDue) {
			return nil
		}
		if runs := a.runs.Of(n.Name); len(runs) > 0 && runs[0].Seq < a.seen {
			break
		}
		first = a.plan.Compiled(n.Name)
		if len(n.Inputs) == 0 || len(n.Inputs[0]) == 0 {
			break
		}
	}
	return first
}
