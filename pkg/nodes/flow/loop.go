package flow

import (
	"errors"
	"slices"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
)

func loopSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.splitInBatches",
		Name:     "Loop Over Items",
		Versions: []float64{1, 2, 3},
		Doc: "Hands out its first input a batch at a time, one for each time that items come back, and then sends all that came back to its done output. " +
			"Version 3 has done first and the loop second, version 2 the other way round, and version 1 has no done output: " +
			"once it has nothing left it records an empty run, where n8n records none. " +
			"`context` holds `currentRunIndex`, `maxRunIndex`, `noItemsLeft` and `done`, but not n8n's copies of the items. " +
			"A batch size below 1 is an error, where n8n drops every item.",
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

// cursor is a loop's place. It holds no items, so a pass costs only its batch.
type cursor struct {
	// firstRun is the run of this node whose input is being handed out.
	firstRun int
	offset   int
	pass     int
	passes   int
}

func (l loop) pass(c *node.Context) error {
	size := c.Int("batchSize")
	if size < 1 {
		return errors.New("the batch size must be at least 1")
	}
	runs := c.Runs.Of(c.Node.Name)
	at, started := lastCursor(runs)
	var source journal.Source
	if started && !c.Bool("options.reset") {
		source = runs[at.firstRun].Sources[0]
		at.pass++
	} else {
		source = c.Sources[0]
		at = cursor{firstRun: len(runs), passes: (len(c.Batch()) + size - 1) / size}
	}
	total := arrived(c, source)
	batch := c.Runs.InputRange(source, at.offset, min(at.offset+size, total))
	at.offset += len(batch)

	c.Note = at.note().Set("noItemsLeft", item.Bool(at.offset >= total))
	c.EmitTo(l.batches, batch...)
	if l.done == noOutput {
		return nil
	}
	c.Note.Set("done", item.Bool(len(batch) == 0))
	if len(batch) == 0 && at.firstRun < len(runs) {
		for _, run := range runs[at.firstRun+1:] {
			c.EmitTo(l.done, c.Runs.InputRange(run.Sources[0], 0, arrived(c, run.Sources[0]))...)
		}
		c.EmitTo(l.done, c.Batch()...)
	}
	return nil
}

// arrived is how many of a source's items the node takes.
func arrived(c *node.Context, source journal.Source) int {
	if c.Node.ExecuteOnce {
		return min(c.Runs.Count(source), 1)
	}
	return c.Runs.Count(source)
}

// lastCursor passes over runs that failed and left no note.
func lastCursor(runs []*journal.Run) (cursor, bool) {
	for _, run := range slices.Backward(runs) {
		if note := run.Note; note.Has("offset") {
			read := func(key string) int { return int(field.Number(note.Get(key))) }
			return cursor{firstRun: read("firstRun"), offset: read("offset"), pass: read("currentRunIndex"), passes: read("maxRunIndex")}, true
		}
	}
	return cursor{}, false
}

func (at cursor) note() *item.Object {
	return item.NewObject(6).
		Set("currentRunIndex", item.Number(at.pass)).
		Set("maxRunIndex", item.Number(at.passes)).
		Set("firstRun", item.Number(at.firstRun)).
		Set("offset", item.Number(at.offset))
}
