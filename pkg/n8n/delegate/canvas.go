package delegate

import (
	"maps"
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// canvas is a workflow for n8n, as it is put together.
type canvas struct {
	nodes       item.Array
	connections *item.Object
	settings    *item.Object
}

// gridStep is the distance between nodes.
const gridStep = 240

func newCanvas(w *workflow.Workflow) *canvas {
	// Belay's history has the data, so n8n keeps only failures, which Belay reads there.
	c := &canvas{
		connections: item.NewObject(0),
		settings:    object("executionOrder", "v1", "saveDataSuccessExecution", "none", "saveDataErrorExecution", "all"),
	}
	if zone := w.Settings.Timezone; zone != nil {
		c.settings.SetText("timezone", zone.String())
	}
	c.add(noteNode, "stickyNote", 1, object("content",
		"Belay made this workflow, and removes it when it is no longer needed. To change it, change the original and publish that in Belay."), 0, -1)
	return c
}

// object makes an object of names and texts in turn.
func object(fields ...string) *item.Object {
	made := item.NewObject(len(fields) / 2)
	for i := 0; i < len(fields); i += 2 {
		made.SetText(fields[i], fields[i+1])
	}
	return made
}

func (c *canvas) place(n *item.Object, column, row int) *item.Object {
	c.nodes = append(c.nodes, n.Set("position", item.Array{item.Number(column * gridStep), item.Number(row * gridStep)}))
	return n
}

// add adds a node of one of n8n's base types.
func (c *canvas) add(name, kind string, version float64, parameters *item.Object, column, row int) *item.Object {
	return c.place(object("name", name, "type", nodetype.Base+kind).Set("typeVersion", item.Number(version)).Set("parameters", parameters), column, row)
}

func (c *canvas) script(name, code string, column, row int) {
	c.add(name, "code", 2, object("jsCode", code), column, row)
}

// assign adds a Set node, which gives an item with one field, a list.
func (c *canvas) assign(name, field, expression string, column, row int) *item.Object {
	assignments := item.NewObject(1).Set("assignments", item.Array{object("name", field, "type", "array", "value", expression)})
	return c.add(name, "set", 3.4, item.NewObject(1).Set("assignments", assignments), column, row)
}

// branch adds an If node, whose first output takes the items for which an expression is true.
func (c *canvas) branch(name, expression string, column, row int) {
	isTrue := object("leftValue", expression).Set("operator", object("type", "boolean", "operation", "true").Set("singleValue", item.Bool(true)))
	conditions := object("combinator", "and").Set("options", object("typeValidation", "strict")).Set("conditions", item.Array{isTrue})
	c.add(name, "if", 2, item.NewObject(1).Set("conditions", conditions), column, row)
}

// copyNode adds one of the user's nodes, without the settings that Belay applies itself.
func (c *canvas) copyNode(n *workflow.Node, parameters item.Value, column, row int) *item.Object {
	credentials := item.NewObject(len(n.Credentials))
	for _, credentialType := range slices.Sorted(maps.Keys(n.Credentials)) {
		ref := n.Credentials[credentialType]
		credentials.Set(credentialType, object("id", ref.ID, "name", ref.Name))
	}
	copied := object("name", n.Name, "type", n.Type).Set("typeVersion", item.Number(n.Version))
	return c.place(copied.Set("parameters", item.AsObject(parameters).Clone()).Set("credentials", credentials), column, row)
}

// wire connects an output to an input.
func (c *canvas) wire(from string, output int, to string, input int) {
	outputs := item.AsArray(item.At(c.connections, from, "main"))
	for len(outputs) <= output {
		outputs = append(outputs, item.Array{})
	}
	outputs[output] = append(item.AsArray(outputs[output]), object("node", to, "type", "main").Set("index", item.Number(input)))
	c.connections.Set(from, item.AsObject(c.connections.Get(from)).Clone().Set("main", outputs))
}

// wireInSeries connects each node's first output to the next node.
func (c *canvas) wireInSeries(names ...string) {
	for i, name := range names[1:] {
		c.wire(names[i], 0, name, 0)
	}
}

// copyAttachments copies the connections of sub-nodes, in their order, as far as both ends were copied.
func (c *canvas) copyAttachments(w *workflow.Workflow, copied func(name string) bool) {
	for from, kinds := range item.AsObject(w.Source.Get("connections")).All() {
		if !copied(from) {
			continue
		}
		for kind, outputs := range item.AsObject(kinds).All() {
			var kept item.Array
			for _, wires := range item.AsArray(outputs) {
				inside := item.Array{}
				for _, wire := range item.AsArray(wires) {
					if copied(item.AsObject(wire).Text("node")) {
						inside = append(inside, wire)
					}
				}
				kept = append(kept, inside)
			}
			if kind != "main" {
				c.connections.Set(from, item.AsObject(c.connections.Get(from)).Clone().Set(kind, kept))
			}
		}
	}
}

// shareAttachments attaches a node's sub-nodes to a second node too.
func (c *canvas) shareAttachments(of, with string) {
	for _, kinds := range c.connections.All() {
		for _, outputs := range item.AsObject(kinds).All() {
			for i, wires := range item.AsArray(outputs) {
				for _, wire := range item.AsArray(wires) {
					if item.AsObject(wire).Text("node") == of {
						item.AsArray(outputs)[i] = append(item.AsArray(item.AsArray(outputs)[i]), item.AsObject(wire).Clone().SetText("node", with))
					}
				}
			}
		}
	}
}

// attachTool connects a tool to a node that is not the user's.
func (c *canvas) attachTool(tool, to string) {
	const kind = string(node.AsTool)
	wire := object("node", to, "type", kind).Set("index", item.Number(0))
	c.connections.Set(tool, item.NewObject(1).Set(kind, item.Array{item.Array{wire}}))
}

func (c *canvas) definition() *item.Object {
	return item.NewObject(5).Set("nodes", c.nodes).Set("connections", c.connections).Set("settings", c.settings)
}
