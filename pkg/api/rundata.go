package api

import (
	"github.com/belay-engine/belay/pkg/execution"
	"github.com/belay-engine/belay/pkg/failure"
	"github.com/belay-engine/belay/pkg/item"
)

func resultData(state *execution.State) *item.Object {
	runData := item.NewObject(0)
	for _, run := range state.Runs.All() {
		runData.Set(run.Node, append(item.AsArray(runData.Get(run.Node)), runBody(run)))
	}
	result := item.NewObject(3)
	if cause := state.Mask.DecodeError(state.End.GetError()); cause != nil {
		result.Set("error", failure.Describe(cause, state.End.At))
	}
	return result.Set("runData", runData).SetText("lastNodeExecuted", state.Runs.Last().Node)
}

func runBody(run *execution.Run) *item.Object {
	body := item.NewObject(6).Set("startTime", item.Number(run.Started.UnixMilli())).Set("executionIndex", item.Number(run.Seq)).
		Set("executionTime", item.Number(run.Took.Milliseconds()))
	if run.Error != nil {
		return body.SetText("executionStatus", "error").Set("error", failure.Describe(run.Error, run.Started.Add(run.Took).UnixNano()))
	}
	main := make(item.Array, len(run.Outputs))
	for output, items := range run.Outputs {
		list := make(item.Array, len(items))
		for i, it := range items {
			list[i] = item.NewObject(1).Set("json", it.JSON)
		}
		main[output] = list
	}
	return body.SetText("executionStatus", "success").Set("data", item.NewObject(1).Set("main", main))
}
