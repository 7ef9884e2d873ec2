package flow

import (
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func filterSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.filter",
		Name:     "Filter",
		Versions: []float64{1, 2, 2.1, 2.2, 2.3},
		Doc:      "Keeps the items for which the conditions hold. The run's data lists the discarded items as a second output.",
		Parameters: []node.Parameter{
			{Path: "conditions", Since: 2, Doc: typedConditionsDoc},
			{Path: "conditions", Before: 2, Doc: untypedConditionsDoc},
			{Path: "combineConditions", Before: 2, Default: item.String("AND"), Choices: []string{"AND", "OR"}, Doc: "How the conditions join."},
		},
		Compile: func(config *node.Config) (node.Program, error) {
			each, err := compileBranch(config, "combineConditions", "OR")
			return node.Program{Each: each, Rejects: 1}, err
		},
	}
}
