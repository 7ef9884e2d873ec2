package flow

import (
	"errors"
	"math"
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
)

func loopSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.splitInBatches",
		Name:     "Loop Over Items",
		Versions: []float64{1, 2, 3},
		Doc: "Sends a list through a loop, one batch at a time. Each time that items come back along the loop's wire, it sends the next batch. " +
			"After the last, it sends all that came back to its done output.\n\n" +
			"In version 3 the first output is done and the second is the loop, and in version 2 it is the other way round. Version 1 has no done output: " +
			"once it has nothing left it records an empty run, where n8n records none. " +
			"`context` holds `currentRunIndex`, `maxRunIndex`, `noItemsLeft`, `itemsLeft` and `done`, but not n8n's copies of the items. " +
			"A batch size below 1 is an error, where n8n drops every item.\n\n" +
			"If every item of a batch is dropped on the way, by an empty answer, a filter or an output with no wire, the next batch follows all the same. " +
			"If nothing comes back and items have left along a wire, the loop ends there, and the execution says how many items were left. " +
			"Items that do not come from one of the loop's own batches start it afresh, once it is through with its present list, so an inner loop needs no Reset. " +
			"The done output waits for every branch that leads back, and runs once for each list.",
		Parameters: []node.Parameter{
			{Path: "batchSize", Since: 3, Default: item.Number(1), Doc: "Items in a batch."},
			{Path: "batchSize", Before: 3, Default: item.Number(10), Doc: "Items in a batch."},
			{Path: "options.reset", Default: item.Bool(false), Doc: "Start afresh with the items that have just arrived."},
		},
		Compile: func(config *node.Config) (node.Program, error) {
			switch config.Node.Version {
			case 1:
				return node.Program{All: loop{batches: 0, done: noOutput}.pass}, nil
			case 2:
				return node.Program{Outputs: 2, All: loop{batches: 0, done: 1}.pass}, nil
			}
			return node.Program{Outputs: 2, All: loop{batches: 1, done: 0}.pass}, nil
		},
	}
}

const noOutput = -1

// loop holds the outputs of one version of the node.
type loop struct{ batches, done int }

func (l loop) pass(c *node.Context) error {
	runs := c.Runs.Of(c.Node.Name)
	at, started := lastCursor(runs)
	// When a pass ran out there is no item for the parameters' expressions to read.
	ranOut := started && len(c.Items()) == 0
	if !ranOut {
		at.Size = c.Int("batchSize")
	}
	if at.Size < 1 {
		return errors.New("the batch size must be at least 1")
	}
	list := c.Sources
	if !started || c.Afresh || !ranOut && c.Bool("options.reset") {
		at = journal.Cursor{FirstRun: len(runs), Size: at.Size, Passes: (countOf(c, list) + at.Size - 1) / at.Size}
	} else {
		list = runs[at.FirstRun].Sources
		at.Pass++
	}
	batch := itemsOf(c, list, at.Offset, at.Offset+at.Size)
	c.EmitTo(l.batches, batch...)

	at.Offset += len(batch)
	at.Left = countOf(c, list) - at.Offset
	if at.Collects = l.done != noOutput; at.Collects && len(batch) == 0 {
		l.emitDone(c, at, runs)
		at.Done = true
	}
	c.Note = at.Note()
	return nil
}

// emitDone gives all that came back. An item that a replay brings back later goes on alone.
func (l loop) emitDone(c *node.Context, at journal.Cursor, runs []*journal.Run) {
	if !at.Done && at.FirstRun < len(runs) {
		for _, run := range runs[at.FirstRun+1:] {
			c.EmitTo(l.done, itemsOf(c, run.Sources, 0, math.MaxInt)...)
		}
	}
	c.EmitTo(l.done, itemsOf(c, c.Sources, 0, math.MaxInt)...)
}

// itemsOf returns the sources' items from start up to end, as if they were one list.
func itemsOf(c *node.Context, sources []journal.Source, start, end int) []item.Item {
	var items []item.Item
	for _, source := range sources {
		count := arrived(c, source)
		items = append(items, c.Runs.InputRange(source, max(start, 0), min(end, count))...)
		start, end = start-count, end-count
	}
	return items
}

func countOf(c *node.Context, sources []journal.Source) int {
	count := 0
	for _, source := range sources {
		count += arrived(c, source)
	}
	return count
}

// arrived is how many of a source's items the node takes.
func arrived(c *node.Context, source journal.Source) int {
	if c.Node.ExecuteOnce {
		return min(c.Runs.Count(source), 1)
	}
	return c.Runs.Count(source)
}

// lastCursor passes over runs that failed and left no note.
func lastCursor(runs []*journal.Run) (journal.Cursor, bool) {
	for _, run := range slices.Backward(runs) {
		if cursor, ok := run.Cursor(); ok {
			return cursor, true
		}
	}
	return journal.Cursor{}, false
}
