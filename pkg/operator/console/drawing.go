package console

import (
	"context"
	"fmt"
	"math"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/operator/view"
)

// A node is as large as on n8n's canvas, so that the export's positions fit.
const (
	nodeSize   = 96
	sideMargin = 70
)

// drawing is a workflow version as n8n lays it out, with what an execution did in it.
type drawing struct {
	Left, Top, Width, Height float64
	Nodes                    []*drawnNode
	Wires                    []wire
	// Inspectable is true if the nodes have runs to open.
	Inspectable bool

	byName map[string]*drawnNode
}

type drawnNode struct {
	*workflow.Node
	state
	Kind, Symbol string
	Delegated    bool
	// Calls counts those to a sub-node, which has no runs.
	Runs, Calls int

	outputNames []string
}

type wire struct {
	Path, Class string
	// Label is the number of items that went along it, at X and Y.
	Label string
	X, Y  float64
}

// link is a wire's two ends.
type link struct {
	from, to      string
	output, input int
}

// draw takes nil for a version that is shown without an execution.
func (c *console) draw(ctx context.Context, versionID string, contents *view.Contents) (drawing, error) {
	definition, err := c.Catalog.Definition(ctx, versionID)
	if err != nil {
		return drawing{}, err
	}
	plan, _ := c.Catalog.Plan(ctx, versionID) // a version can be drawn even if it does not compile
	d := drawing{Inspectable: contents != nil, byName: map[string]*drawnNode{}}
	for _, n := range definition.Nodes {
		if n.Type != workflow.StickyNote {
			drawn := drawNode(n, plan)
			d.Nodes, d.byName[n.Name] = append(d.Nodes, drawn), drawn
		}
	}
	var counts map[link]int
	if contents != nil {
		d.mark(contents)
		counts = itemsAlong(contents.State)
	}
	d.connect(counts)
	d.frame()
	return d, nil
}

func drawNode(n *workflow.Node, plan *engine.Plan) *drawnNode {
	drawn := &drawnNode{Node: n, Kind: nodetype.Name(n), Symbol: symbolOf(n), state: state{Class: "plain"}}
	regular := nodetype.Outputs(n)
	if plan != nil && plan.Compiled(n.Name) != nil {
		program := plan.Compiled(n.Name).Program
		drawn.Delegated, regular = program.Delegated, max(program.Outputs, 1)
	}
	outputs := regular
	if n.OnError == workflow.ErrorOutput {
		outputs++
	}
	for output := range max(outputs, len(n.Outputs)) {
		drawn.outputNames = append(drawn.outputNames, view.OutputName(n, regular, output))
	}
	return drawn
}

// mark shows how each node has fared.
func (d drawing) mark(contents *view.Contents) {
	for _, drawn := range d.Nodes {
		runs := contents.State.Runs.Of(drawn.Name)
		drawn.state, drawn.Runs = state{"idle", "Did not run"}, len(runs)
		var all journal.Run
		for _, run := range runs {
			all.Error, all.Handled = run.Error, all.Handled+run.Handled
			drawn.state = stateOfRun(&all)
		}
	}
	if at := d.byName[contents.NodeUnderWay()]; at != nil {
		at.state = state{"open", "Under way"}
	}
	d.markSubNodes(contents.State)
}

func (d drawing) outputName(node string, output int) string {
	if n := d.byName[node]; n != nil && output < len(n.outputNames) {
		return n.outputNames[output]
	}
	return ""
}

// symbolOf names one of the icons in parts.html.
func symbolOf(n *workflow.Node) string {
	switch {
	case nodetype.Is(n, "httpRequest"):
		return "globe"
	case nodetype.Has(n, nodetype.Condition), nodetype.Is(n, "merge"):
		return "fork"
	case nodetype.Has(n, nodetype.Script):
		return "code"
	case nodetype.Is(n, "set"):
		return "pen"
	case nodetype.Has(n, nodetype.Clock):
		return "clock"
	case nodetype.Is(n, "stopAndError"):
		return "alert"
	case nodetype.Has(n, nodetype.Trigger):
		return "bolt"
	}
	return "box"
}

func itemsAlong(s *journal.State) map[link]int {
	counts := map[link]int{}
	for _, run := range s.Runs.All() {
		for input, source := range run.Sources {
			if source.Run >= 0 && !run.Redo {
				counts[link{s.Runs.All()[source.Run].Node, run.Node, source.Output, input}] += s.Runs.Count(source)
			}
		}
	}
	return counts
}

func (d *drawing) connect(counts map[link]int) {
	for _, from := range d.Nodes {
		for output, ends := range from.Outputs {
			for _, end := range ends {
				w := route(from.X+nodeSize, portY(from.Node, output, len(from.outputNames)), end.Node.X, portY(end.Node, end.Index, len(end.Node.Inputs)))
				if count := counts[link{from.Name, end.Node.Name, output, end.Index}]; count > 0 {
					if w.Class, w.Label = "success", counted(count, "item"); from.outputNames[output] == view.ErrorOutput {
						w.Class = "handled"
					}
				}
				d.Wires = append(d.Wires, w)
			}
		}
		for _, served := range from.Serves {
			d.Wires = append(d.Wires, wire{Class: "serves", Path: fmt.Sprintf("M%g %gL%g %g", from.X+nodeSize/2, from.Y, served.X+nodeSize/2, served.Y+nodeSize)})
		}
	}
}

func portY(n *workflow.Node, index, ports int) float64 {
	return n.Y + nodeSize*float64(index+1)/float64(max(ports, index+1)+1)
}

// loopDrop is how far below its ends a wire runs when it leads backwards.
const loopDrop = 120

func route(x1, y1, x2, y2 float64) wire {
	if x2 >= x1 {
		reach := max((x2-x1)/2, 30)
		return wire{Path: fmt.Sprintf("M%g %gC%g %g %g %g %g %g", x1, y1, x1+reach, y1, x2-reach, y2, x2, y2), X: (x1 + x2) / 2, Y: (y1 + y2) / 2}
	}
	below := max(y1, y2) + loopDrop
	path := fmt.Sprintf("M%g %gC%g %g %g %g %g %gH%gC%g %g %g %g %g %g", x1, y1, x1+60, y1, x1+60, below, x1, below, x2, x2-60, below, x2-60, y2, x2, y2)
	return wire{Path: path, X: (x1 + x2) / 2, Y: below}
}

func (d *drawing) frame() {
	if len(d.Nodes) == 0 {
		return
	}
	left, top, right, bottom := math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)
	for _, n := range d.Nodes {
		left, top, right, bottom = min(left, n.X), min(top, n.Y), max(right, n.X+nodeSize), max(bottom, n.Y+nodeSize+45)
	}
	for _, w := range d.Wires {
		if w.Class != "serves" {
			bottom = max(bottom, w.Y)
		}
	}
	d.Left, d.Top = left-sideMargin, top-24
	d.Width, d.Height = right+sideMargin-d.Left, bottom+16-d.Top
}
