package delegate

import (
	"math"
	"slices"
	"strconv"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
)

// StoodIn is Spec for a test, which answers each call in n8n's place.
func StoodIn() node.Spec { return (&Delegator{places: newPlaces(math.MaxInt32)}).Spec() }

// pretend is Send for a test. It builds what n8n would give, and reads that as Send does.
func (c *call) pretend(_ string, reply node.Reply) ([]byte, error) {
	given, output := reply.Elements(), reply.Output
	switch {
	case reply.Lost != nil:
		return nil, c.networkFailure(reply.Lost)
	case reply.Failed() && c.runs.OnError == workflow.Stop:
		cause := item.NewObject(2).SetText("message", reply.Message).SetText("httpCode", strconv.Itoa(reply.Status))
		return nil, c.executionFailure(item.NewObject(2).Set("error", cause).SetText("lastNodeExecuted", c.runs.Name))
	case reply.Failed():
		given, output = slices.Repeat(item.Array{item.NewObject(1).SetText("error", reply.Message)}, c.count), c.outputs
	case reply.Body == nil:
		for _, it := range c.inputs[0] {
			given = append(given, it.JSON)
		}
	}
	body := c.packed(given, output)
	answer, err := c.readAnswer(body)
	if err != nil {
		return nil, err
	}
	if failure := c.totalFailure(answer); failure != nil {
		return nil, failure
	}
	return body, nil
}

// packed is the helper's answer for some items on one output. As many as were sent descend each from its own.
func (c *call) packed(given item.Array, output int) []byte {
	outputs := c.outputs
	if c.runs.OnError != workflow.Stop {
		outputs++
	}
	var items []item.Item
	for i, value := range given {
		wrapper := item.NewObject(3).Set("output", item.Number(output)).Set("json", value)
		if len(given) == c.count {
			wrapper.Set("pairedItem", item.Number(i))
		}
		items = append(items, item.Item{JSON: wrapper})
	}
	return pack(outputs, items)
}
