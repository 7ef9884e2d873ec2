package delegate

import (
	"cmp"
	"context"
	"slices"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
)

// answer is what the node gave in n8n.
type answer struct {
	outputs [][]given
	// failed holds the items of the error output.
	failed []given
	// passedOn is true if the outputs may be the node's input, which n8n passes on when the node fails as a whole.
	passedOn bool
	// execution is the id of n8n's record, and link its address in the editor.
	execution, link string
}

// given is an item of an answer, with its lineage traced to the node's input.
type given struct {
	item.Item
	// places are those of the call's items that it descends from.
	places []int
	// cause is the error that n8n attached to it, if any.
	cause item.Value
}

// mostOutputs is the bound that js/collect.js keeps.
const mostOutputs = 1000

func (c *call) readAnswer(body []byte) (a answer, err error) {
	items, err := unpack(c.context.Ctx, body)
	if err != nil {
		return a, c.inDoubt("the helper's answer cannot be read: %v", err)
	}
	head := items[0].Object()
	count := index(head.Get("outputs"))
	if count < 0 || count > mostOutputs {
		return a, c.inDoubt("the helper's answer does not count the node's outputs")
	}
	if a.execution = head.Text("execution"); a.execution != "" {
		a.link = c.api.ExecutionURL(head.Text("workflow"), a.execution)
	}
	a.passedOn = item.Truthy(head.Get("passedOn"))
	a.outputs = make([][]given, count)
	for _, it := range items[1:] {
		output := index(it.Object().Get("output"))
		if output < 0 || output >= count {
			return a, c.inDoubt("the helper's answer has an item on no output")
		}
		a.outputs[output] = append(a.outputs[output], c.unwrap(it))
	}
	if c.hasErrorOutput() && count >= 2 {
		a.outputs, a.failed = a.outputs[:count-1], a.outputs[count-1]
	}
	return a, nil
}

func (c *call) unwrap(it item.Item) given {
	wrapper := it.Object()
	g := given{Item: it, cause: wrapper.Get("error")}
	g.JSON = wrapper.Get("json")
	if c.tool != nil {
		g.JSON = c.tool.result(g.JSON)
	}
	c.trace(&g, wrapper.Get("pairedItem"))
	if indexes, isShare := wrapper.Get(indexesField).(item.Array); isShare {
		g.From = []item.Ref{}
		for _, at := range indexes {
			if all := c.context.Inputs[0]; index(at) >= 0 && index(at) < len(all) {
				g.From = append(g.From, all[index(at)].From...)
			}
		}
	}
	return g
}

// index returns a number, or -1.
func index(value item.Value) int {
	if number, ok := value.(item.Number); ok {
		return int(number)
	}
	return -1
}

// trace reads n8n's pairedItem: an index, an item with its input, or a list of those.
func (c *call) trace(g *given, paired item.Value) {
	if list, ok := paired.(item.Array); ok {
		for _, one := range list {
			c.trace(g, one)
		}
		return
	}
	input, at := max(index(item.At(paired, "input")), 0), max(index(paired), index(item.At(paired, "item")))
	if input < len(c.inputs) && at >= 0 && at < len(c.inputs[input]) {
		g.From, g.places = append(g.From, c.inputs[input][at].From...), append(g.places, at)
	}
}

func (a answer) hasOutput() bool {
	return slices.ContainsFunc(a.outputs, func(items []given) bool { return len(items) > 0 })
}

// outcomes returns the outcome of each part of the call, from the helper's answer.
func (c *call) outcomes(ctx context.Context, body []byte, waybill *node.Waybill) ([]node.Outcome, error) {
	if c.readWaybill(body) != nil {
		return []node.Outcome{{Result: body}}, nil
	}
	a, err := c.readAnswer(body)
	if err != nil {
		return nil, err
	}
	waybill.Record = cmp.Or(a.execution, waybill.Record)
	if a.passedOn {
		if err := c.recordedFailure(ctx, waybill); err != nil {
			return nil, err
		}
	}
	if c.joined != nil {
		return c.share(a)
	}
	if failure := c.totalFailure(a); failure != nil {
		return nil, linked(failure, a.link)
	}
	return []node.Outcome{{Result: body}}, nil
}

// totalFailure is the failure of a call in which nothing succeeded, and that a retry may therefore send again.
func (c *call) totalFailure(a answer) *fault.Error {
	if message := c.tool.failureIn(a); message != "" {
		return c.nodeFailure(message, nil)
	}
	if len(a.failed) < c.count || len(a.failed) == 0 || a.hasOutput() {
		return nil
	}
	if c.count > 1 && !c.runs.Retry.Enabled() {
		return nil // no retry follows, and so each item keeps its own error
	}
	return c.itemFailure(a.failed[0])
}

func (c *call) emit(a answer) error {
	if c.runs.OnError == workflow.ErrorOutput && len(a.outputs) > c.outputs {
		return fault.Fatal(Broken, "the node has %d outputs in n8n, and Belay took it to have %d; connect its error output", len(a.outputs), c.outputs)
	}
	for output, items := range a.outputs {
		c.context.EmitTo(output)
		for _, g := range items {
			c.context.EmitTo(output, g.Item)
		}
	}
	// The engine routes an item that holds only an error as On Error says.
	for _, g := range a.failed {
		bare := item.NewObject(3)
		for key, value := range g.Object().All() {
			if key == "error" || key == "message" || key == "details" {
				bare.Set(key, value)
			}
		}
		if !item.Truthy(bare.Get("error")) {
			bare.SetText("error", cmp.Or(g.message(), unexplained))
		}
		c.context.Emit(item.Item{JSON: bare, Files: g.Files, From: g.From})
	}
	if a.failed != nil && c.runs.OnError == workflow.Continue {
		// They left n8n by another output, and go back to their places.
		slices.SortStableFunc(c.context.Outputs[0], func(a, b item.Item) int { return cmp.Compare(place(a), place(b)) })
	}
	return nil
}

func place(it item.Item) int32 {
	if len(it.From) == 0 {
		return 0
	}
	return it.From[0].Index
}
