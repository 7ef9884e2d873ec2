package delegate

import (
	"cmp"
	"slices"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

// answer is what the node gave in n8n, with its lineage traced to the call's items.
type answer struct {
	outputs [][]item.Item
	// failed holds the items of the error output.
	failed []item.Item
}

// mostOutputs is the bound that js/collect.js keeps.
const mostOutputs = 1000

func (c *call) readAnswer(body []byte) (answer, error) {
	items, err := unpack(c.context.Ctx, body)
	if err != nil {
		return answer{}, c.inDoubt("the helper's answer cannot be read: %v", err)
	}
	count := index(items[0].Object().Get("outputs"))
	if count < 0 || count > mostOutputs {
		return answer{}, c.inDoubt("the helper's answer does not count the node's outputs")
	}
	outputs := make([][]item.Item, count)
	for _, it := range items[1:] {
		wrapper := it.Object()
		output := index(wrapper.Get("output"))
		if output < 0 || output >= count {
			return answer{}, c.inDoubt("the helper's answer has an item on no output")
		}
		it.JSON, it.From = wrapper.Get("json"), c.lineage(wrapper.Get("pairedItem"))
		if c.tool != nil {
			it.JSON = c.tool.result(it.JSON)
		}
		outputs[output] = append(outputs[output], it)
	}
	if c.runs.OnError == workflow.Stop || count < 2 {
		return answer{outputs: outputs}, nil
	}
	return answer{outputs[:count-1], outputs[count-1]}, nil
}

// index returns a number, or -1.
func index(value item.Value) int {
	if number, ok := value.(item.Number); ok {
		return int(number)
	}
	return -1
}

// lineage reads n8n's pairedItem: an index, an item with its input, or a list of those.
func (c *call) lineage(paired item.Value) []item.Ref {
	if list, ok := paired.(item.Array); ok {
		var from []item.Ref
		for _, one := range list {
			from = append(from, c.lineage(one)...)
		}
		return from
	}
	input, at := max(index(item.At(paired, "input")), 0), max(index(paired), index(item.At(paired, "item")))
	if input >= len(c.inputs) || at < 0 || at >= len(c.inputs[input]) {
		return nil
	}
	return c.inputs[input][at].From
}

// totalFailure is the failure of a call in which nothing succeeded, and that a retry may therefore send again.
func (c *call) totalFailure(a answer) error {
	if message := c.tool.failureIn(a); message != "" {
		return c.nodeFailure(message, "")
	}
	if len(a.failed) < c.count || len(a.failed) == 0 || slices.ContainsFunc(a.outputs, func(items []item.Item) bool { return len(items) > 0 }) {
		return nil
	}
	if c.count > 1 && !c.runs.Retry.Enabled() {
		return nil // no retry follows, and so each item keeps its own error
	}
	failed := a.failed[0].Object()
	failure := c.nodeFailure(cmp.Or(item.Text(item.At(failed, "error", "message")), failed.Text("message"), failed.Text("error")), "")
	if described := item.AsObject(failed.Get("error")); described != nil && failure.Code != fault.Expression {
		failure.Detail = described
	}
	return failure
}

func (c *call) emit(a answer) error {
	if c.runs.OnError == workflow.ErrorOutput && len(a.outputs) > c.outputs {
		return fault.Fatal(Broken, "the node has %d outputs in n8n, and Belay took it to have %d; connect its error output", len(a.outputs), c.outputs)
	}
	for output, items := range a.outputs {
		c.context.EmitTo(output, items...)
	}
	// The engine routes an item that holds only an error as On Error says.
	for _, it := range a.failed {
		bare := item.NewObject(3)
		for key, value := range it.Object().All() {
			if key == "error" || key == "message" || key == "details" {
				bare.Set(key, value)
			}
		}
		if !item.Truthy(bare.Get("error")) {
			bare.SetText("error", cmp.Or(bare.Text("message"), unexplained))
		}
		it.JSON = bare
		c.context.Emit(it)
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
