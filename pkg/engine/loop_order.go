package engine

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/journal"
)

// A loop hands out a batch each time that items come back, as in n8n. The rules
// here keep it from dropping or repeating work where that is not enough.

// holdBack sets the next step aside if its loop is not ready for it, and reports whether it did.
// New items wait for the present list, and the done output for all that may still come back.
func (a *Agenda) holdBack(step *Step) bool {
	l := a.loops.byNode[step.Node]
	if l == nil || step.Redo != nil {
		return false
	}
	step.Afresh = a.loops.passOf(step.Node, step.Sources).of(l) == nil
	switch {
	case !slices.Contains(a.loops.open, l):
		return false
	case step.Afresh:
		l.entries = append(l.entries, step)
	case l.cursor.Left == 0 && l.cursor.Collects && (l.underway > 1 || a.waitsWithin(l)):
		l.returns = append(l.returns, step)
	default:
		return false
	}
	a.ready = a.ready[:len(a.ready)-1]
	return true
}

// turnLoops moves on each loop to which nothing more can come back, and reports whether there was one.
func (a *Agenda) turnLoops() (turned bool) {
	for _, l := range slices.Backward(a.loops.open) {
		switch {
		case !l.unfinished():
			a.closeLoop(l)
		case l.underway > len(l.returns) || a.waitsWithin(l):
			continue
		case len(l.returns) > 0:
			a.runNext(l.joinReturns())
		case l.latest.exited:
			a.closeLoop(l)
		default: // the pass's items ran out
			a.runNext(&Step{Node: l.node, Sources: []journal.Source{{Run: journal.NoData}}})
		}
		turned = true
	}
	return turned
}

// joinReturns makes one step of the held returns, with a source for each.
func (l *loop) joinReturns() *Step {
	joined := &Step{Node: l.node}
	for _, step := range l.returns {
		joined.Sources = append(joined.Sources, step.Sources...)
		step.countUnderway(-1)
	}
	l.returns = nil
	return joined
}

func (a *Agenda) closeLoop(l *loop) {
	a.loops.open = slices.DeleteFunc(a.loops.open, func(other *loop) bool { return other == l })
	a.ready = append(a.ready, l.held()...)
	l.returns, l.entries = nil, nil
}

// held returns the steps that the loop has set aside, with the next one last.
func (l *loop) held() []*Step {
	steps := slices.Concat(l.returns, l.entries)
	slices.Reverse(steps)
	return steps
}

func (a *Agenda) waitsWithin(l *loop) bool {
	return slices.ContainsFunc(a.waiting, func(step *Step) bool { return a.isWithin(l, step) })
}

func (a *Agenda) isWithin(l *loop, step *Step) bool {
	return l.circle[step.Node.Node] && a.loops.passOf(step.Node, step.Sources).of(l) != nil
}

// unblockLoop is for when nothing can run and a loop is open. Steps in its circle
// then wait for each other by way of the loop, or for an input that will not come.
func (a *Agenda) unblockLoop() {
	for _, l := range slices.Backward(a.loops.open) {
		if !a.waitsWithin(l) {
			continue
		}
		if at := slices.IndexFunc(a.waiting, func(step *Step) bool { return a.isWithin(l, step) && a.canRunWithin(l, step) }); at >= 0 {
			a.release(at)
		} else {
			// Left there, they would be joined with the items of the next batch.
			a.waiting = slices.DeleteFunc(a.waiting, func(step *Step) bool { return a.isWithin(l, step) })
		}
		return
	}
	// Two loops each hold the other's items.
	a.closeLoop(a.loops.open[len(a.loops.open)-1])
}

// canRunWithin reports whether a waiting step has the inputs that it needs, and no other of this pass may yet feed it.
func (a *Agenda) canRunWithin(l *loop, step *Step) bool {
	if !a.hasRequired(step) {
		return false
	}
	feeders := upstream(step.Node.Node, l.node.Node)
	return !slices.ContainsFunc(a.waiting, func(other *Step) bool {
		return other.Node != step.Node && feeders[other.Node.Node] && a.isWithin(l, other) && a.hasRequired(other)
	})
}
