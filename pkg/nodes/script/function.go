package script

import (
	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func function() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.function",
		Name:     "Function",
		Versions: []float64{1},
		Doc:      "The forerunner of Code, run once for all items. It also has `getWorkflowStaticData` and `getBinaryDataAsync`.",
		Parameters: []node.Parameter{{
			Path:    "functionCode",
			Doc:     "The body of an async function that has `items` and returns items.",
			Default: item.String("for (item of items) item.json.myNewField = 1;\nreturn items;"),
		}},
		Compile: func(config *node.Config) (node.Program, error) {
			script := expr.CompileScript(SourceOf(config, "functionCode"), expr.Function)
			return node.Program{Script: FactsOf(script), FailsAsOne: true, All: func(c *node.Context) error {
				returned, err := Run(c, script)
				if err != nil {
					return err
				}
				return emitAll(c, returned)
			}}, nil
		},
	}
}
