package manual

import (
	"errors"
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
)

// chooseTrigger returns the name of the trigger to start at. To start at any
// other node, it returns the workflow with a Manual Trigger put before that node.
func chooseTrigger(e export, plan *engine.Plan, name string) (export, string, error) {
	var candidates []*workflow.Node
	for _, kind := range []node.Trigger{node.OnManual, node.OnParent, node.OnWebhook, node.OnSchedule, node.OnFailure} {
		for _, trigger := range plan.Triggers(kind) {
			candidates = append(candidates, trigger.Node)
		}
	}
	if name != "" {
		switch chosen := plan.Node(name); {
		case chosen == nil:
			return e, "", fmt.Errorf("there is no node %q to start at; its triggers are [%s]", name, namesOf(candidates))
		case slices.Contains(candidates, chosen):
			return e, name, nil
		default:
			return startBefore(e, chosen)
		}
	}
	if candidates != nil {
		return e, preferWired(candidates)[0].Name, nil
	}

	for _, n := range plan.Nodes {
		if n.Inputs == nil && n.Type != workflow.StickyNote && (!n.Disabled || n.Outputs != nil) {
			candidates = append(candidates, n)
		}
	}
	switch candidates = preferWired(candidates); len(candidates) {
	case 0:
		return e, "", errors.New("has no trigger, and no first node to start at")
	case 1:
		return startBefore(e, candidates[0])
	}
	return e, "", fmt.Errorf("has no trigger; pick one of %s with --trigger", namesOf(candidates))
}

// preferWired drops the nodes that were left aside on the canvas, unless there are no others.
func preferWired(nodes []*workflow.Node) []*workflow.Node {
	wired := slices.DeleteFunc(slices.Clone(nodes), func(n *workflow.Node) bool { return n.Outputs == nil })
	if len(wired) == 0 {
		return nodes
	}
	return wired
}

func namesOf(nodes []*workflow.Node) string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Name
	}
	return quoted(names)
}

func startBefore(e export, first *workflow.Node) (export, string, error) {
	name := "Input"
	for e.Node(name) != nil {
		name += "'"
	}
	trigger := item.NewObject(2).SetText("name", name).SetText("type", "n8n-nodes-base.manualTrigger")
	wires := item.NewObject(1).Set("main", item.Array{item.Array{item.NewObject(1).SetText("node", first.Name)}})
	e, err := e.tryEdit(func(source *item.Object) {
		source.Set("nodes", append(slices.Clone(item.AsArray(source.Get("nodes"))), trigger))
		source.Set("connections", item.AsObject(source.Get("connections")).Clone().Set(name, wires))
	})
	return e, name, err
}
