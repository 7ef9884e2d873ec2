package script

import (
	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func functionItem() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.functionItem",
		Name:     "Function Item",
		Versions: []float64{1},
		Doc:      "The forerunner of Code, run once for each item. What it returns replaces the item's JSON; the item keeps its files.",
		Parameters: []node.Parameter{{
			Path:    "functionCode",
			Doc:     "The body of an async function in which `item` is the item's JSON.",
			Default: item.String("item.myNewField = 1;\nreturn item;"),
		}},
		Compile: func(config *node.Config) (node.Program, error) {
			script := expr.CompileScript(SourceOf(config, "functionCode"), expr.FunctionItem)
			return node.Program{Script: FactsOf(script), Each: func(c *node.Context) error { return runFunctionItem(c, script) }}, nil
		},
	}
}

func runFunctionItem(c *node.Context, script *expr.Script) error {
	returned, err := Run(c, script)
	if err != nil {
		return err
	}
	json := item.At(returned, "json")
	if item.IsMissing(json) {
		return refuse("the code must return the item's data, not %s", item.TypeName(json))
	}
	files, err := c.ReturnedFiles(item.AsObject(item.At(returned, "binary")))
	if err == nil {
		c.Emit(item.Item{JSON: json, Files: files})
	}
	return err
}
