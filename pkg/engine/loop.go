package engine

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

// loop is a Loop Over Items that has run.
type loop struct {
	node *Node
	// circle holds the nodes from which items can come back, other than by way of an enclosing loop.
	circle map[*workflow.Node]bool
	cursor journal.Cursor
	latest *pass
	// underway counts the ready and held steps that may bring items back.
	underway int
	// returns are held until the done output is due, and entries until the loop is through with its present list.
	returns, entries []*Step
}

// pass is one batch of a loop, with all the runs that descend from it.
type pass struct {
	loop *loop
	// seq is that of the run which handed the batch out.
	seq int
	// outer is the pass of the enclosing loop, if any.
	outer *pass
	// exited is true once items have left the circle along a wire.
	exited bool
}

// of returns the pass of a loop that p is, or lies within, or nil.
func (p *pass) of(l *loop) *pass {
	for p != nil && p.loop != l {
		p = p.outer
	}
	return p
}

// loops follows which pass each run belongs to. The zero value has seen no loop, and costs nothing until one runs.
type loops struct {
	byNode map[*Node]*loop
	// passes holds, by a run's Seq, the innermost pass that its output belongs to.
	passes map[int]*pass
	// open holds the loops that have items to hand out or to collect, inner ones last.
	open []*loop
}

// passOf returns the innermost pass that a node's input belongs to, or nil.
func (ls *loops) passOf(n *Node, sources []journal.Source) *pass {
	if l := ls.byNode[n]; l != nil && !slices.ContainsFunc(sources, hasData) {
		return l.latest
	}
	var innermost *pass
	for _, source := range sources {
		if p := ls.passes[source.Run]; p != nil && (innermost == nil || p.seq > innermost.seq) {
			innermost = p
		}
	}
	return innermost
}

func hasData(source journal.Source) bool { return source.Run != journal.NoData }

// returnsTo lists the loops that a step may bring items back to.
func (ls *loops) returnsTo(step *Step) []*loop {
	if step.Redo != nil && !step.Redo.Onward {
		return nil
	}
	var list []*loop
	for p := ls.passOf(step.Node, step.Sources); p != nil; p = p.outer {
		if p.loop.circle[step.Node.Node] {
			list = append(list, p.loop)
		}
	}
	return list
}

// record takes a finished run into account.
func (ls *loops) record(n *Node, run *journal.Run) {
	within := ls.passOf(n, run.Sources)
	l := ls.byNode[n]
	if own := within.of(l); own != nil {
		within = own.outer
	}
	for p := within; p != nil && !run.Redo; p = p.outer {
		p.exited = p.exited || p.loop.circle[n.Node] && p.loop.exitsAt(n, run)
	}
	if cursor, ok := run.Cursor(); ok {
		within = ls.advance(n, run, cursor, within)
	} else if l != nil {
		l.latest.exited = true // the node itself failed, and would again
	}
	if within != nil {
		ls.passes[run.Seq] = within
	}
}

// advance records a run of a loop, and returns the pass that its output belongs to.
func (ls *loops) advance(n *Node, run *journal.Run, cursor journal.Cursor, outer *pass) *pass {
	if ls.byNode == nil {
		ls.byNode, ls.passes = map[*Node]*loop{}, map[int]*pass{}
	}
	l := ls.byNode[n]
	if l == nil {
		l = &loop{node: n, circle: circleOf(n, outer)}
		ls.byNode[n] = l
	}
	l.cursor = cursor
	l.latest = &pass{loop: l, seq: run.Seq, outer: outer, exited: !l.leadsBack(slices.Concat(n.Outputs...))}
	if l.unfinished() && !slices.Contains(ls.open, l) {
		ls.open = append(ls.open, l)
	}
	if cursor.Done {
		return outer
	}
	return l.latest
}

// unfinished reports whether the loop has more to give. A pass of stored format 1
// never has: the runs after it were chosen without the rules of this file.
func (l *loop) unfinished() bool {
	return l.cursor.Size > 0 && (l.cursor.Left > 0 || l.cursor.Collects && !l.cursor.Done)
}

// exitsAt reports whether a run gave items to an output that has wires, none of which leads back.
func (l *loop) exitsAt(n *Node, run *journal.Run) bool {
	for output, wires := range n.Outputs {
		carries := output < len(run.Outputs) && len(run.Outputs[output]) > 0
		if carries && len(wires) > 0 && !l.leadsBack(wires) {
			return true
		}
	}
	return false
}

func (l *loop) leadsBack(wires []workflow.Wire) bool {
	return slices.ContainsFunc(wires, func(wire workflow.Wire) bool { return l.circle[wire.Node] })
}

func circleOf(n *Node, outer *pass) map[*workflow.Node]bool {
	var enclosing []*workflow.Node
	for p := outer; p != nil; p = p.outer {
		enclosing = append(enclosing, p.loop.node.Node)
	}
	return upstream(n.Node, enclosing...)
}

// upstream returns a node and all that lead to it, other than through the barriers.
func upstream(n *workflow.Node, barriers ...*workflow.Node) map[*workflow.Node]bool {
	found := map[*workflow.Node]bool{n: true}
	for queue := []*workflow.Node{n}; len(queue) > 0; queue = queue[1:] {
		for _, wire := range slices.Concat(queue[0].Inputs...) {
			if !found[wire.Node] && !slices.Contains(barriers, wire.Node) {
				found[wire.Node] = true
				queue = append(queue, wire.Node)
			}
		}
	}
	return found
}
