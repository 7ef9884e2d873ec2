package console

import (
	"context"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/operator/view"
)

// drawing is a workflow version as n8n lays it out, with what an execution did in it.
type drawing struct {
	Frame box
	Nodes []*drawnNode
	Wires []wire
	// Inspectable is true if the nodes have runs to open.
	Inspectable bool
	// Current names the node in focus.
	Current string

	byName map[string]*drawnNode
}

type drawnNode struct {
	*workflow.Node
	state
	// Left and Top are where it is drawn, which is its place in n8n unless that has no room.
	Left, Top    float64
	Kind, Symbol string
	Delegated    bool
	// Calls counts those to a sub-node, which has no runs.
	Runs, Calls int

	outputNames []string
}

// draw takes nil for a version that is shown without an execution.
func (c *console) draw(ctx context.Context, versionID string, ran *course) (drawing, error) {
	definition, err := c.Catalog.Definition(ctx, versionID)
	if err != nil {
		return drawing{}, err
	}
	plan, _ := c.Catalog.Plan(ctx, versionID) // a version can be drawn even if it does not compile
	d := drawing{Inspectable: ran != nil, byName: map[string]*drawnNode{}}
	for _, n := range definition.Nodes {
		if n.Type != workflow.StickyNote {
			drawn := drawNode(n, plan)
			d.Nodes, d.byName[n.Name] = append(d.Nodes, drawn), drawn
		}
	}
	var counts map[link]int
	if ran != nil {
		d.mark(ran)
		counts = itemsAlong(ran.journal.Runs, ran.runs)
	}
	spread(d.Nodes)
	d.connect(counts)
	d.Frame = d.frame()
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
func (d drawing) mark(ran *course) {
	for _, drawn := range d.Nodes {
		drawn.state, drawn.Runs = ran.stateOfNode(drawn.Name), len(ran.byNode[drawn.Name])
	}
	d.markSubNodes(ran.journal)
}

// A name of more than longestName letters keeps its last nameEnding, which fit on one line however wide they are.
const longestName, nameEnding = 40, 8

// cutName is a long name without its middle. The style sheet gives Start two lines, and End the third.
type cutName struct{ Start, End string }

// CutName is nil for a name that is shown whole, or that the browser cuts at its end.
func (n *drawnNode) CutName() *cutName {
	letters := []rune(n.Name)
	if len(letters) <= longestName {
		return nil
	}
	return &cutName{string(letters[:longestName-nameEnding-1]), string(letters[len(letters)-nameEnding:])}
}

// Caption is the line under a node's name.
func (n *drawnNode) Caption() string {
	switch {
	case n.Disabled:
		return "disabled"
	case n.Class == "handled", n.Class == "open", n.Class == "canceled", n.Class == "error":
		return n.Word
	case n.Calls > 0:
		return counted(n.Calls, "call")
	case n.Runs > 1:
		return counted(n.Runs, "run")
	}
	return n.Kind
}

// Badge marks a node that has come to an end, for those who cannot tell the colours apart.
func (n *drawnNode) Badge() string {
	return map[string]string{"success": "✓", "handled": "!", "error": "✕", "canceled": "–"}[n.Class]
}

func (d drawing) outputName(node string, output int) string {
	if n := d.byName[node]; n != nil && output < len(n.outputNames) {
		return n.outputNames[output]
	}
	return ""
}

// symbolOf names one of the icons in canvas.html.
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
