package core

import (
	"errors"
	"fmt"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func executeWorkflow() node.Spec {
	return node.Spec{
		Type: "n8n-nodes-base.executeWorkflow", Name: "Execute Workflow", Versions: []float64{1, 1.1, 1.2, 1.3, 1.4},
		Doc: "Runs another workflow as an execution of its own: its published version, or else its saved one. " +
			"A retry or a replay resumes the sub-workflow where it failed. Only the items on the first output of its last node come back, and they keep their lineage.",
		Parameters: []node.Parameter{
			{Path: "source", Doc: "Where the workflow comes from.", Default: item.String("database"), Choices: []string{"database", "parameter"}},
			{Path: "workflowId", Doc: "The workflow's id.", When: node.When{"source": {"database"}}},
			{Path: "workflowJson", Doc: "The workflow's JSON.", When: node.When{"source": {"parameter"}}},
			{Path: "workflowInputs", Doc: "Values for the inputs that the sub-workflow declares.", Since: 1.2},
			{Path: "mode", Doc: "One run for all items, or one for each, in order.", Default: item.String("once"), Choices: []string{"once", "each"}},
			{Path: "options.waitForSubWorkflow", Doc: "If false, the items pass on at once.", Default: item.Bool(true)},
		},
		Compile: func(config *node.Config) (node.Program, error) {
			program := node.Program{Children: KnownChildren(config)}
			if config.Literal("mode") == "each" {
				program.Each = func(c *node.Context) error { return runChild(c, []item.Item{c.Item()}) }
			} else {
				program.All = func(c *node.Context) error { return runChild(c, c.Batch()) }
			}
			return program, nil
		},
	}
}

// KnownChildren returns the id of the workflow that a node runs, if its export tells.
func KnownChildren(config *node.Config) []string {
	id := config.Param("workflowId")
	if item.AsObject(id.Raw()) != nil {
		id = config.Param("workflowId.value")
	}
	if config.Literal("source") != "database" || id.Dynamic() || item.Text(id.Raw()) == "" {
		return nil
	}
	return []string{strings.TrimPrefix(item.Text(id.Raw()), "=")}
}

func runChild(c *node.Context, inputs []item.Item) error {
	child, err := ChildOf(c, inputs)
	if err != nil {
		return err
	}
	child.Detached = !c.Bool("options.waitForSubWorkflow")
	outputs, err := c.Host.RunChild(child)
	if child.Detached {
		outputs = inputs
	}
	c.Emit(outputs...)
	return err
}

// ChildOf reads the parameters that name a sub-workflow and set its inputs.
func ChildOf(c *node.Context, inputs []item.Item) (child node.Child, err error) {
	if c.Text("source") == "parameter" {
		definition := c.JSON("workflowJson")
		if definition == nil {
			return child, errors.New("parameter workflowJson is empty")
		}
		child.Definition = item.AppendJSON(nil, definition)
	} else {
		id := c.Value("workflowId")
		if locator, ok := id.(*item.Object); ok {
			id = locator.Get("value")
		}
		if child.WorkflowID = item.Text(id); child.WorkflowID == "" {
			return child, errors.New("no workflow is selected")
		}
	}
	child.Items = mapInputs(c, inputs)
	return child, nil
}

// mapInputs gives each item the values that the node sets for the sub-workflow's declared inputs.
func mapInputs(c *node.Context, inputs []item.Item) []item.Item {
	if c.Node.Version < 1.2 || c.Config.Param("workflowInputs.value") == nil {
		return inputs
	}
	kinds := map[string]string{}
	for _, column := range item.AsArray(c.Config.Param("workflowInputs.schema").Raw()) {
		kinds[item.AsObject(column).Text("id")] = item.AsObject(column).Text("type")
	}
	first := c.Index
	defer func() { c.Index = first }()
	mapped := make([]item.Item, len(inputs))
	for i, input := range inputs {
		c.Index = first + i
		json := input.Object().Clone()
		for name, value := range item.AsObject(c.Value("workflowInputs.value")).All() {
			checked, err := checkInput(c, kinds[name], value)
			if err != nil {
				c.Fail(fmt.Errorf("input %q, item %d: %w", name, c.Index, err))
			}
			json.Set(name, checked)
		}
		mapped[i] = item.Item{JSON: json, Files: input.Files, From: input.From}
	}
	return mapped
}

// checkInput returns undefined for null, so that the sub-workflow's item lacks the field, as in n8n.
func checkInput(c *node.Context, kind string, value item.Value) (item.Value, error) {
	switch {
	case item.IsMissing(value):
		return nil, nil
	case kind == "", kind == item.TypeName(value), kind == "string" && !c.Bool("workflowInputs.convertFieldsToString"):
		return value, nil
	case c.Bool("workflowInputs.attemptToConvertTypes"):
		return field.Convert(value, kind, c.Dates())
	}
	return nil, field.Mismatch(value, kind)
}
