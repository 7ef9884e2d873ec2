// Package core holds the nodes that start, pause, nest and fail executions.
package core

import "github.com/belay-engine/belay/pkg/node"

// Specs returns the family's node types.
func Specs() []node.Spec {
	return []node.Spec{
		plain("manualTrigger", "Manual Trigger", node.OnManual, "Starts the workflow under `belay run`."),
		plain("start", "Start", node.OnManual, "The Manual Trigger of old workflows."),
		plain("errorTrigger", "Error Trigger", node.OnFailure, "Starts an [error workflow](error-handling.md#error-workflows)."),
		stopAndError(),
		wait(),
		executeWorkflow(),
		executeWorkflowTrigger(),
		executionData(),
		plain("noOp", "No Operation", node.NoTrigger, "Passes its items on."),
		plain("stickyNote", "Sticky Note", node.NoTrigger, "Never runs."),
	}
}

// plain describes a node that has no parameters and passes its items on.
func plain(name, title string, trigger node.Trigger, doc string) node.Spec {
	return node.Spec{
		Type: "n8n-nodes-base." + name, Name: title, Versions: []float64{1}, Doc: doc,
		Compile: func(*node.Config) (node.Program, error) { return node.Program{Trigger: trigger}, nil },
	}
}
