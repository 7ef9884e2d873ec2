package view

import (
	"cmp"
	"encoding/base64"
	"slices"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
)

func resultData(state *journal.State) client.ResultData {
	children := subExecutions(state)
	result := client.ResultData{RunData: client.RunData{}}
	for _, run := range state.Runs.All() {
		if run.IsUndoInput() {
			continue
		}
		body := nodeRun(state.Runs, run)
		body.SubExecutions = children[client.Place{Node: run.Node, Run: run.Index}]
		result.RunData[run.Node], result.LastNodeExecuted = append(result.RunData[run.Node], body), run.Node
	}
	for _, left := range state.Leftovers() {
		result.RunData[left.Run.Node][left.Run.Index].Hints = []client.Hint{{Message: left.String()}}
	}
	result.LastNodeExecuted = cmp.Or(state.Unwind.GetNode(), result.LastNodeExecuted)
	if cause := state.Mask.DecodeError(state.End.GetError()); cause != nil {
		result.Error = JSON(fault.Describe(cause, state.End.At))
	}
	return result
}

// subExecutions lists the sub-workflows that each node's run has started. The places name no item.
func subExecutions(state *journal.State) map[client.Place][]client.ID {
	children := map[client.Place][]client.ID{}
	for _, op := range state.Operations() {
		if op.Child != 0 {
			run := client.Place{Node: op.Slot.Node, Run: int(op.Slot.Run)}
			children[run] = append(children[run], client.ID(op.Child))
		}
	}
	return children
}

func nodeRun(runs *journal.Runs, run *journal.Run) client.NodeRun {
	body := client.NodeRun{
		StartTime: run.Started.UnixMilli(), ExecutionIndex: run.Seq, ExecutionTime: run.Took.Milliseconds(), ExecutionStatus: client.Success, Logs: run.Logs,
		Hints: []client.Hint{},
		Source: Each(run.Sources, func(source journal.Source) *client.Source {
			if source.Run < 0 {
				return nil
			}
			earlier := runs.All()[source.Run]
			if earlier.IsUndoInput() {
				earlier = runs.Of(earlier.Node)[earlier.SlotRun]
			}
			return &client.Source{PreviousNode: earlier.Node, PreviousNodeOutput: source.Output, PreviousNodeRun: earlier.Index}
		}),
	}
	if run.Error != nil {
		body.ExecutionStatus, body.Error = client.Failed, JSON(fault.Describe(run.Error, run.Started.Add(run.Took).UnixNano()))
		return body
	}
	body.Data = &client.Outputs{Main: Each(run.Outputs, func(items []item.Item) []client.Item {
		bodies := Each(items, func(it item.Item) client.Item { return itemOf(run, it) })
		for i := 0; run.Seq == 0 && i < len(bodies); i++ { // n8n pairs a trigger's items with themselves
			bodies[i].PairedItem = client.Pairings{{Item: i}}
		}
		return bodies
	})}
	return body
}

func itemOf(run *journal.Run, it item.Item) client.Item {
	body := client.Item{JSON: JSON(it.JSON), PairedItem: Each(it.From, func(parent item.Ref) client.Pairing {
		input := slices.Index(run.Sources, journal.Source{Run: int(parent.Run), Output: int(parent.Output)})
		return client.Pairing{Item: int(parent.Index), Input: max(input, 0)}
	})}
	if len(it.Files) > 0 {
		files := item.NewObject(len(it.Files))
		for _, file := range it.Files {
			files.Set(file.Property, file.Meta.Clone().SetText("data", base64.StdEncoding.EncodeToString(file.Data)))
		}
		body.Binary = JSON(files)
	}
	return body
}
