package core

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

const defaultExample = `{"aField": "", "aNumber": 0, "thisFieldAcceptsAnyType": null, "anArray": []}`

func executeWorkflowTrigger() node.Spec {
	return node.Spec{
		Type: "n8n-nodes-base.executeWorkflowTrigger", Name: "Execute Workflow Trigger", Versions: []float64{1, 1.1, 1.2},
		Doc: "Starts a sub-workflow. If it declares inputs, each item has exactly those, with null for any that is missing. " +
			"From version 1.2, the parent gets the items of every run of the last node.",
		Parameters: []node.Parameter{
			{Path: "inputSource", Doc: "How inputs are declared.", Default: item.String("workflowInputs"), Choices: []string{"workflowInputs", "jsonExample", "passthrough"}, Since: 1.1},
			{Path: "workflowInputs.values", Doc: "The inputs' names and types.", Since: 1.1},
			{Path: "jsonExample", Doc: "An object whose keys are the inputs.", Default: item.String(defaultExample), Since: 1.1},
			{Path: "returnOutput", Doc: "Which runs of the last node the parent gets.", Default: item.String("lastRunOnly"), Choices: []string{"lastRunOnly", "allRuns"}, Before: 1.2},
		},
		Compile: func(config *node.Config) (node.Program, error) {
			program := node.Program{Trigger: node.OnParent}
			program.ReturnsAllRuns = config.Node.Version >= 1.2 || config.Literal("returnOutput") == "allRuns"
			names, err := declaredInputs(config)
			if names != nil {
				program.All = func(c *node.Context) error { return keepDeclared(c, names) }
			}
			return program, err
		},
	}
}

func declaredInputs(config *node.Config) (names []string, err error) {
	switch source := config.Literal("inputSource"); {
	case config.Node.Version < 1.1:
	case source == "workflowInputs":
		for _, input := range item.AsArray(config.Param("workflowInputs.values").Raw()) {
			names = append(names, item.AsObject(input).Text("name"))
		}
	case source == "jsonExample":
		example, err := item.Parse(config.Literal("jsonExample"))
		if err != nil {
			return nil, fmt.Errorf("jsonExample: %w", err)
		}
		names = item.AsObject(example).Keys()
	}
	return names, nil
}

func keepDeclared(c *node.Context, names []string) error {
	for _, input := range c.Batch() {
		json := item.NewObject(len(names))
		for _, name := range names {
			// An input that the parent mapped to undefined stays out.
			if value := input.Object().Get(name); value != nil || !input.Object().Has(name) {
				json.Set(name, field.OrNull(value))
			}
		}
		c.Emit(input.With(json))
	}
	return nil
}
