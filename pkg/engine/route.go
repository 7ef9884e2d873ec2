package engine

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

// Result is how a node's function ended, for one item or for the whole input.
type Result struct {
	// Inputs are the items that it worked on.
	Inputs  []item.Item
	Outputs [][]item.Item
	Err     *fault.Error
	// Keep is true if a failure gives a dead letter even when it is handled.
	Keep bool
}

// Stops reports whether a failure that is not retried ends the execution.
func (n *Node) Stops(failure *fault.Error) bool { return failure.Fatal || n.OnError == workflow.Stop }

// Route fills in a run from its results: lineage, On Error and Always Output Data.
func (n *Node) Route(run *journal.Run, results []Result, runs *journal.Runs) {
	for _, result := range results {
		if result.Err != nil && n.Stops(result.Err) && (run.Error == nil || result.Err.Fatal && !run.Error.Fatal) {
			run.Error = result.Err
		}
	}
	if run.Error != nil {
		return
	}
	run.Outputs = make([][]item.Item, n.Program.Outputs, n.Program.Outputs+1)
	if n.OnError == workflow.ErrorOutput {
		run.Outputs = append(run.Outputs, nil)
	}
	makeRoom(run.Outputs, results)
	succeeded := false
	for _, result := range results {
		if result.Err != nil {
			n.routeFailure(run, result)
		} else if n.routeSuccess(run, result, runs) {
			succeeded = true
		}
	}
	run.AllFailed = run.Handled > 0 && !succeeded
	// An empty item after a failure would make that failure look like success.
	if n.AlwaysOutputData && len(run.Outputs[0]) == 0 && run.Handled == 0 {
		empty := item.Empty()
		for _, result := range results {
			empty.From = append(empty.From, item.FromAll(result.Inputs...)...)
		}
		run.Outputs[0] = []item.Item{empty}
	}
}

// makeRoom spares a long output from being copied again and again as it grows.
func makeRoom(outputs [][]item.Item, results []Result) {
	for output := range outputs {
		count := 0
		for _, result := range results {
			if output < len(result.Outputs) {
				count += len(result.Outputs[output])
			}
		}
		outputs[output] = slices.Grow(outputs[output], count)
	}
}

func (n *Node) routeFailure(run *journal.Run, result Result) {
	inputs := result.Inputs
	if n.Program.FailsAsOne && n.OnError == workflow.Continue || len(inputs) == 0 {
		inputs = []item.Item{{From: item.FromAll(inputs...)}}
	}
	for _, input := range inputs {
		switch rejects := n.Program.Rejects; {
		case n.OnError == workflow.ErrorOutput:
			input.JSON = n.describeFailure(input.Object().Clone(), input, result.Err)
			run.Outputs[n.Program.Outputs] = append(run.Outputs[n.Program.Outputs], input)
		case run.Released != nil: // the next nodes have seen this failure once
		case rejects > 0:
			for len(run.Outputs) <= rejects {
				run.Outputs = append(run.Outputs, nil)
			}
			run.Outputs[rejects] = append(run.Outputs[rejects], input)
		default:
			run.Outputs[0] = append(run.Outputs[0], input.With(n.describeFailure(item.NewObject(1), input, result.Err)))
		}
	}
	run.Handled += len(inputs)
}

// describeFailure adds an input item's failure to an object that the caller owns.
func (n *Node) describeFailure(json *item.Object, input item.Item, failure *fault.Error) *item.Object {
	json.Set("error", failure.Value())
	if n.Program.Details != nil && len(input.From) > 0 {
		if details := n.Program.Details(failure, int(input.From[0].Index)); details != nil {
			json.Set("details", details)
		}
	}
	return json
}

// routeSuccess reports whether the result was more than errors in the shape of items.
func (n *Node) routeSuccess(run *journal.Run, result Result, runs *journal.Runs) bool {
	emitted, diverted := 0, 0
	for output, items := range result.Outputs {
		// Items past the node's outputs, such as Filter's discards, are kept
		// for the record unless that place belongs to the error output.
		if output >= n.Program.Outputs && n.OnError == workflow.ErrorOutput {
			break
		}
		for len(run.Outputs) <= output {
			run.Outputs = append(run.Outputs, nil)
		}
		for i, it := range items {
			if it.JSON == nil {
				it.JSON = item.NewObject(0)
			}
			if it.From == nil {
				it.From = pair(result.Inputs, i, len(items))
			}
			to := output
			if n.OnError == workflow.ErrorOutput && isErrorShaped(it.Object()) {
				it, to = overParent(it, runs), n.Program.Outputs
				diverted++
			}
			run.Outputs[to] = append(run.Outputs[to], it)
		}
		emitted += len(items)
	}
	run.Handled += diverted
	return diverted == 0 || diverted < emitted
}

// pair is n8n's lineage for an item that names none: one input parents every
// output, equal counts pair by position, and one output pairs with the first input.
func pair(inputs []item.Item, index, outputs int) []item.Ref {
	switch {
	case len(inputs) == outputs:
		return inputs[index].From
	case len(inputs) == 1 || outputs == 1 && len(inputs) > 0:
		return inputs[0].From
	}
	return nil
}

func isErrorShaped(json *item.Object) bool {
	if json.Len() > 3 || !item.Truthy(json.Get("error")) {
		return false
	}
	for key := range json.All() {
		if key != "error" && key != "message" && key != "details" {
			return false
		}
	}
	return true
}

func overParent(it item.Item, runs *journal.Runs) item.Item {
	if len(it.From) == 0 {
		return it
	}
	merged := runs.At(it.From[0]).Object().Clone()
	for key, value := range it.Object().All() {
		merged.Set(key, value)
	}
	it.JSON = merged
	return it
}
