package core

import (
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func executionData() node.Spec {
	return node.Spec{
		Type: "n8n-nodes-base.executionData", Name: "Execution Data", Versions: []float64{1, 1.1},
		Doc: "Saves up to ten fields with the execution, which the API shows as `customData` and which are its [labels](labels.md), and passes its items on.",
		Parameters: []node.Parameter{
			{Path: "operation", Doc: "What to do.", Default: item.String("save"), Choices: []string{"save"}},
			{Path: "dataToSave.values", Doc: "The keys and values."},
		},
		Compile: func(*node.Config) (node.Program, error) { return node.Program{Each: saveData}, nil },
	}
}

func saveData(c *node.Context) error {
	for _, pair := range item.AsArray(c.Value("dataToSave.values")) {
		c.World.SetCustomData(item.AsObject(pair).Text("key"), item.AsObject(pair).Text("value"))
	}
	c.Emit(c.Item())
	return nil
}
