package tool

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/nodes/core"
)

func workflowSpec() node.Spec {
	return node.Spec{
		Type: nodetype.AI + "toolWorkflow", Name: "Call n8n Workflow Tool", Versions: []float64{1, 1.1, 1.2, 1.3, 2, 2.1, 2.2},
		Doc: "Runs another workflow as [Execute Workflow](#execute-workflow) does, and gives the model its items; before version 2.1, only the first. " +
			"Unless its inputs ask for arguments with `$fromAI`, the model's text comes as `query`.",
		Parameters: append([]node.Parameter{
			{Path: "name", Doc: "The tool's name. Later versions take the node's.", Before: 2.2},
			{Path: "description", Doc: "What the model is told."},
			{Path: "source", Doc: "Where the workflow comes from.", Default: item.String("database"), Choices: []string{"database", "parameter"}},
			{Path: "workflowId", Doc: "The workflow's id.", When: node.When{"source": {"database"}}},
			{Path: "workflowJson", Doc: "The workflow's JSON.", When: node.When{"source": {"parameter"}}},
			{Path: "workflowInputs", Doc: "Values for the inputs that the sub-workflow declares.", Since: 2},
			{Path: "fields.values", Doc: "Further fields of the sub-workflow's item.", Before: 2},
		}, inputParameters(2)...),
		Compile: compileWorkflow,
	}
}

func compileWorkflow(config *node.Config) (node.Program, error) {
	schema, err := inputSchemaOf(config, false)
	if arguments := config.Param("workflowInputs.value").Arguments(); arguments != nil {
		schema, err = schemaOf(arguments)
	}
	if err != nil {
		return node.Program{}, err
	}
	givesAll := config.Node.Version >= 2.1
	tell := func(items []item.Item, stepwise bool) string {
		switch {
		case stepwise:
			return item.JSON(item.JSONOf(items))
		case givesAll:
			return indented(item.JSONOf(items))
		}
		return indented(items[0].JSON)
	}
	service, err := serviceFor(nameOf(config, 2.2), config.Param("description"), cmp.Or(schema, textSchema()), tell)
	each := func(c *node.Context) error {
		child, err := core.ChildOf(c, []item.Item{childInput(c, schema != nil)})
		if err != nil {
			return err
		}
		items, err := c.Host.RunChild(child)
		if !givesAll {
			items = items[:min(len(items), 1)]
		}
		c.Emit(items...)
		return err
	}
	return node.Program{Service: service, Each: each, Children: core.KnownChildren(config)}, err
}

// childInput is the sub-workflow's item, before its declared inputs are set.
func childInput(c *node.Context, hasSchema bool) item.Item {
	arguments, _ := c.Request.(node.Arguments)
	if arguments.Stepwise && item.AsObject(c.Config.Param("workflowInputs.value").Raw()).Len() > 0 {
		return item.Item{JSON: c.Item().JSON}
	}
	json := item.NewObject(1).Set("query", queryOf(c.Arguments, hasSchema))
	for _, extra := range item.AsArray(c.Value("fields.values")) {
		extra := item.AsObject(extra)
		kind := cmp.Or(extra.Text("type"), "stringValue")
		value, err := field.Convert(extra.Get(kind), strings.TrimSuffix(kind, "Value"), c.Dates())
		if err != nil {
			c.Fail(fmt.Errorf("field %q: %w", extra.Text("name"), err))
		}
		json.Set(extra.Text("name"), value)
	}
	return item.Item{JSON: json}
}

func indented(value item.Value) string {
	var text bytes.Buffer
	_ = json.Indent(&text, item.AppendJSON(nil, value), "", "  ") // it is given valid JSON
	return text.String()
}
