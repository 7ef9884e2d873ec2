package delegate

import (
	"cmp"
	"slices"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

const (
	// severalField, in a call, sends its items to the copy of the node that carries on after a failure.
	severalField = "several"
	// indexesField, in an item's share of an answer, names the items of the node's whole input that an output descends from.
	indexesField = "indexes"
)

// join returns one call for the items of several, so that the node gets them together, as it would in n8n.
func (c *call) join(parts []node.Remote) *call {
	if len(parts) == 1 {
		return c
	}
	batch := &call{Delegator: c.Delegator, helper: c.helper, context: c.context, inputs: make([][]item.Item, 1), count: len(parts)}
	batch.values = slices.Clone(c.values)
	for i, read := range c.reads {
		if read.perItem {
			batch.values[i] = item.Array{}
		}
	}
	for _, remote := range parts {
		part, isAsked := remote.(*call)
		if !isAsked { // it only keeps the others in their places
			part = c
		}
		batch.joined, batch.inputs[0] = append(batch.joined, part), append(batch.inputs[0], part.inputs[0]...)
		batch.readFailure = cmp.Or(batch.readFailure, part.readFailure)
		for i, read := range c.reads {
			if read.perItem {
				batch.values[i] = append(item.AsArray(batch.values[i]), item.AsArray(part.values[i])...)
			}
		}
	}
	return batch
}

// share divides the answer to a joined call among its items.
func (c *call) share(a answer) ([]node.Outcome, error) {
	if c.runsBatchCopy() && !c.carriesOn() {
		c.findDisguisedFailures(&a)
	}
	if c.failedAsAWhole(a) {
		return nil, linked(c.partWay(c.itemFailure(a.failed[0])), a.link)
	}
	c.pairByPosition(a)
	failures, traced := c.failuresByItem(a)
	if !traced && (!c.carriesOn() || !a.hasOutput()) {
		return nil, linked(c.partWay(c.itemFailure(a.failed[0])), a.link)
	}
	outcomes, shares := make([]node.Outcome, c.count), make([][]item.Item, c.count)
	for at, failure := range failures {
		if failure != nil {
			outcomes[at].Err = linked(failure, a.link)
		}
	}
	outputs := a.outputs
	if c.carriesOn() {
		// An error that has not made its item fail goes on with the outputs, and is not retried.
		hasFailed := func(g given) bool { return len(g.places) > 0 && failures[g.places[0]] != nil }
		outputs = append(slices.Clip(outputs), slices.DeleteFunc(a.failed, hasFailed))
	}
	for output, items := range outputs {
		// Items go on in the order of their shares, so no output goes to an earlier share than the one before it.
		owner := slices.Index(failures, nil)
		for _, g := range items {
			if len(g.places) > 0 && failures[g.places[0]] == nil {
				owner = max(owner, g.places[0])
			}
			if owner >= 0 && (len(g.places) != 1 || failures[g.places[0]] == nil) {
				shares[owner] = append(shares[owner], c.wrap(g, output))
			}
		}
	}
	for at, items := range shares {
		if failures[at] == nil {
			outcomes[at].Result = pack(len(outputs), items)
		}
	}
	return outcomes, nil
}

// failedAsAWhole recognizes the one error that a node gives for all its items, which n8n pairs with the first.
func (c *call) failedAsAWhole(a answer) bool {
	if len(a.failed) != 1 || a.hasOutput() {
		return false
	}
	places := a.failed[0].places
	return len(places) != 1 || places[0] == 0
}

// errorFields are the keys under which nodes that carry on describe a failure.
var errorFields = []string{"error", "message", "details", "description", "reason", "name", "stack", "code", "status", "statusCode", "httpCode"}

// holdsOnlyAnError reports whether an item of a joined call's answer would be taken for a failure.
func holdsOnlyAnError(it item.Item) bool {
	for key := range it.Object().All() {
		if !slices.Contains(errorFields, key) {
			return false
		}
	}
	return item.Truthy(it.Object().Get("error"))
}

// findDisguisedFailures moves to the failures what some nodes give for one, and n8n takes
// for a success: an error with more than its message, or the item itself with an error added.
func (c *call) findDisguisedFailures(a *answer) {
	for output, items := range a.outputs {
		a.outputs[output] = slices.DeleteFunc(items, func(g given) bool {
			disguised := holdsOnlyAnError(g.Item) || c.isSentItemWithError(g)
			if disguised {
				a.failed = append(a.failed, g)
			}
			return disguised
		})
	}
}

func (c *call) isSentItemWithError(g given) bool {
	if len(g.places) != 1 || !item.Truthy(g.Object().Get("error")) {
		return false
	}
	rest := g.Object().Clone()
	rest.Delete("error")
	return item.Equal(c.inputs[0][g.places[0]].Object(), rest)
}

// pairByPosition gives items that name no origin the one that n8n would, if there is one for each item that did not fail.
func (c *call) pairByPosition(a answer) {
	left := make([]bool, c.count)
	for at := range left {
		left[at] = true
	}
	var unpaired []*given
	lists := 0
	for _, items := range append(slices.Clip(a.outputs), a.failed) {
		before := len(unpaired)
		for i := range items {
			for _, at := range items[i].places {
				left[at] = false
			}
			if len(items[i].places) == 0 {
				unpaired = append(unpaired, &items[i])
			}
		}
		if len(unpaired) > before {
			lists++
		}
	}
	var places []int
	for at, isLeft := range left {
		if isLeft {
			places = append(places, at)
		}
	}
	matches := len(places) == len(unpaired) || len(unpaired) == 1 && len(places) == c.count
	for i := 0; matches && lists == 1 && i < len(unpaired); i++ {
		unpaired[i].places = places[i : i+1]
	}
}

// failuresByItem returns each item's failure, or nil. Traced is false if an error does not tell its item.
func (c *call) failuresByItem(a answer) (failures []*fault.Error, traced bool) {
	gave := make([]bool, c.count)
	for _, g := range slices.Concat(a.outputs...) {
		if len(g.places) == 1 {
			gave[g.places[0]] = true
		}
	}
	failures, traced = make([]*fault.Error, c.count), true
	for _, g := range a.failed {
		// An error that names several items, beside outputs, does not say which of them have had their effect.
		traced = traced && (len(g.places) == 1 || len(g.places) > 1 && !a.hasOutput())
		for _, at := range g.places {
			switch {
			case failures[at] != nil, len(g.places) > 1 && a.hasOutput():
			case !gave[at]:
				failures[at] = c.joined[at].itemFailure(g)
			case !c.carriesOn(): // it has had a part of its effect
				failures[at] = c.partWay(c.joined[at].itemFailure(g))
			}
		}
	}
	return failures, traced
}

// wrap gives an item the form that js/collect.js does, with a lineage that holds outside this call.
func (c *call) wrap(g given, output int) item.Item {
	indexes := item.Array{}
	for _, at := range g.places {
		indexes = append(indexes, item.Number(c.joined[at].context.Index))
	}
	wrapper := item.NewObject(3).Set("output", item.Number(output)).Set("json", g.JSON).Set(indexesField, indexes)
	return item.Item{JSON: wrapper, Files: g.Files}
}

// pack is a helper's answer for some wrapped items.
func pack(outputs int, wrapped []item.Item) []byte {
	head := item.Item{JSON: item.NewObject(1).Set("outputs", item.Number(outputs))}
	return item.AppendJSON(nil, item.NewObject(1).Set("items", encodeItems(append([]item.Item{head}, wrapped...))))
}
