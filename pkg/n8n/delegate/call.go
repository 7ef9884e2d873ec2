package delegate

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// The codes of failures that are n8n's, and not the node's.
const (
	// Unavailable means that the call was not sent, or was turned away.
	Unavailable fault.Code = "n8n_unavailable"
	// Broken means that the helper did not answer as it should.
	Broken fault.Code = "n8n_failed"
)

// call is what a delegated node asks of n8n: for one item, for its whole input, or for several items whose calls have been joined.
type call struct {
	*Delegator
	*helper
	context *node.Context
	inputs  [][]item.Item
	// count is the number of items, over all inputs.
	count int
	// values holds those of the helper's reads, and readFailure why one has none, if one has none.
	values      item.Array
	readFailure error
	body        []byte
	// wakeURL is set if the node awaits an answer.
	wakeURL string
	// joined are the calls that this one is made of, if there are several.
	joined []*call
}

// runner returns the function of a delegated node.
func (d *Delegator) runner(h *helper, batch bool) func(*node.Context) error {
	return func(c *node.Context) error {
		if d == nil {
			return &fault.Error{Code: Unavailable, Message: "the node needs n8n, and BELAY_N8N_URL is not set", Permanent: true}
		}
		call := &call{Delegator: d, helper: h, context: c, inputs: [][]item.Item{{c.Item()}}}
		if h.tool != nil {
			call.inputs = h.tool.inputs(c)
		}
		if batch {
			call.inputs = make([][]item.Item, len(c.Inputs))
			for i := range call.inputs {
				call.inputs[i] = c.Input(i)
			}
		}
		return call.run()
	}
}

func (c *call) run() error {
	if err := c.encode(); err != nil {
		return err
	}
	if c.awaits {
		c.wakeURL = c.context.Host.WakeURL()
	}
	// Whoever has room in memory may be waiting for this call's place.
	c.context.Ctx = capacity.WithoutWaiting(c.context.Ctx)
	recorded, err := c.context.Do(node.Operation{
		Summary: fmt.Sprintf("%s in n8n", c.node.Type), Request: [][]byte{[]byte(c.copies), c.body}, Effect: c.effect,
		Host: c.callees.hostFor(c.context), Along: c.callees.along,
		Remote: c, Joins: c.joins, SeveralEffects: c.severalWrites, Pretend: c.pretend, Delegated: true,
	})
	if waybill := c.readWaybill(recorded); waybill != nil && err == nil {
		recorded, err = c.await(waybill)
	}
	if err != nil {
		return err
	}
	if recorded == nil && c.node.IsSubNode() {
		c.context.Emit(item.Empty())
		return nil
	}
	if recorded == nil {
		c.context.Emit(c.inputs[0]...)
		return nil
	}
	answer, err := c.readAnswer(recorded)
	if err != nil {
		return err
	}
	return c.emit(answer)
}

func (c *call) encode() error {
	for _, items := range c.inputs {
		c.count += len(items)
	}
	c.values, c.readFailure = evaluate(c.context, c.reads, c.count)
	if c.readFailure != nil && fault.From(c.readFailure).Fatal {
		return c.readFailure
	}
	return c.encodeBody()
}

func (c *call) encodeBody() error {
	inputs := make(item.Array, len(c.inputs))
	for i, items := range c.inputs {
		inputs[i] = encodeItems(items)
	}
	body := item.NewObject(3).Set("inputs", inputs).Set("reads", c.values)
	if c.runsBatchCopy() {
		body.Set(severalField, item.Bool(true))
	}
	if err := c.context.Afford(item.Footprint(body, c.context.Limits.ExecutionBytes)); err != nil {
		return err
	}
	c.body = item.AppendJSON(nil, body)
	if hasKeyHiddenFromScripts(c.body) {
		for i, items := range inputs {
			inputs[i] = item.String(item.JSON(items))
		}
		c.body = item.AppendJSON(nil, body)
	}
	return c.context.Interrupted()
}

// runsBatchCopy reports whether the call goes to the copy of the node that carries on after an item fails.
func (c *call) runsBatchCopy() bool { return c.joined != nil && c.hasBatchCopy }

// hasErrorOutput reports whether the node's last output in n8n holds the items that failed.
func (c *call) hasErrorOutput() bool { return c.carriesOn() || c.runsBatchCopy() }
