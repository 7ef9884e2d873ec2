package engine

import (
	"cmp"
	"slices"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

// delivery is one output of a run on its way to one input.
type delivery struct {
	to     *Node
	input  int
	source journal.Source
}

// schedule adds the steps that a finished run feeds. Under execution order v1
// they run next, top to bottom on the canvas; under the legacy order they run
// last, in the order of their wires.
func (a *Agenda) schedule(from *Node, run *journal.Run) {
	deliveries := a.deliveries(from, run)
	if a.plan.Settings.DepthFirst {
		// Bottom first: the top step ends up next, and of those that must wait the bottom one is the oldest.
		slices.SortStableFunc(deliveries, func(x, y delivery) int {
			return cmp.Or(cmp.Compare(y.to.Y, x.to.Y), cmp.Compare(y.to.X, x.to.X))
		})
		for _, d := range deliveries {
			if step := a.feed(d.to, d.input, d.source); step != nil {
				a.runNext(step)
			}
		}
		return
	}
	for _, d := range deliveries {
		wasWaiting := slices.ContainsFunc(a.waiting, func(step *Step) bool { return step.Node == d.to })
		if step := a.feed(d.to, d.input, d.source); step != nil {
			a.runLast(step)
		} else if !wasWaiting {
			a.pullIn(d, deliveries)
		}
	}
}

// deliveries lists the wires that carry something. Under the legacy order an
// empty output also counts as having arrived, at any input but the first.
func (a *Agenda) deliveries(from *Node, run *journal.Run) []delivery {
	var list []delivery
	for output, wires := range from.Outputs {
		if run.Released != nil && output >= from.Program.Outputs {
			break // these items have been down the error branch once
		}
		source := journal.Source{Run: run.Seq, Output: output}
		for _, wire := range wires {
			if a.runs.Count(source) > 0 || wire.Index > 0 && !a.plan.Settings.DepthFirst {
				list = append(list, delivery{a.plan.Compiled(wire.Node.Name), wire.Index, source})
			}
		}
	}
	return list
}

// feed gives a node's input its data, and returns the step if it now has all its inputs.
func (a *Agenda) feed(to *Node, input int, source journal.Source) *Step {
	if len(to.Inputs) == 1 {
		return &Step{Node: to, Sources: []journal.Source{source}}
	}
	at := slices.IndexFunc(a.waiting, func(step *Step) bool { return step.Node == to && step.lacks(input) })
	if at < 0 {
		at = len(a.waiting)
		nothing := slices.Repeat([]journal.Source{{Run: journal.NoData}}, len(to.Inputs))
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
	return input < len(s.Sources) && s.Sources[input].Run == journal.NoData
}

// releaseStarved readies one waiting step with the inputs that it has, once
// nothing else can run. It passes over a step that another waiting one may yet feed.
func (a *Agenda) releaseStarved() bool {
	if !a.plan.Settings.DepthFirst {
		return a.releaseStarvedLegacy()
	}
	for at, step := range a.waiting {
		if a.hasRequired(step) && !a.fedByWaiting(step) {
			a.release(at)
			return true
		}
	}
	return false
}

// hasRequired reports whether a waiting step may run on the inputs that it has.
func (a *Agenda) hasRequired(step *Step) bool {
	if !a.plan.Settings.DepthFirst {
		return !step.lacks(0)
	}
	return !slices.ContainsFunc(step.Node.Program.Required, step.lacks)
}

func (a *Agenda) release(at int) {
	a.runNext(a.waiting[at])
	a.waiting = slices.Delete(a.waiting, at, at+1)
}

// releaseStarvedLegacy drops the steps that lack their first input: the legacy order runs no node without it.
func (a *Agenda) releaseStarvedLegacy() bool {
	for {
		at := slices.IndexFunc(a.waiting, func(step *Step) bool { return !a.fedByWaiting(step) })
		if at < 0 {
			return false
		}
		if a.hasRequired(a.waiting[at]) {
			a.release(at)
			return true
		}
		a.waiting = slices.Delete(a.waiting, at, at+1)
	}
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

// pullIn is the legacy order's way to complete a step that has just begun to
// wait: the branch behind each other input starts by itself, on one empty item.
func (a *Agenda) pullIn(arrived delivery, deliveries []delivery) {
	for input, wires := range arrived.to.Inputs {
		if input == arrived.input {
			continue
		}
		for _, wire := range wires {
			if first := a.firstUnrun(wire.Node, deliveries); first != nil {
				a.runLast(&Step{Node: first, Sources: []journal.Source{{Run: journal.OneEmptyItem}}})
			}
		}
	}
}

// firstUnrun walks back from a node to the start of its branch. It returns nil
// if the branch has run or is about to, as when one of the deliveries goes to it.
func (a *Agenda) firstUnrun(n *workflow.Node, deliveries []delivery) *Node {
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
		if slices.ContainsFunc(deliveries, func(d delivery) bool { return d.to.Node == n }) {
			return nil
		}
		first = a.plan.Compiled(n.Name)
		if len(n.Inputs) == 0 || len(n.Inputs[0]) == 0 {
			break
		}
	}
	return first
}
