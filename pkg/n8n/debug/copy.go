// Package debug lays out a copy of a workflow for n8n's editor, with the data of one of Belay's executions pinned.
//
// It works from what Belay's API shows of the execution, so it never holds a secret that history masks.
package debug

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

const (
	namePrefix = "Belay debug "
	// nameRoom is how many characters of the workflow's name fit in the 128 UTF-16 units that n8n allows.
	nameRoom = 45
)

// IsCopyName reports whether a workflow in n8n is named like a copy.
func IsCopyName(name string) bool { return strings.HasPrefix(name, namePrefix) }

// Copy is a workflow to create in n8n.
type Copy struct {
	Definition *item.Object `json:"-"`
	// Pinned names the nodes that give their recorded items, and Live those that reach outside when the copy is run.
	Pinned []string `json:"pinned"`
	Live   []string `json:"live,omitempty"`
	// Notes say where the pinned data falls short of what happened.
	Notes []string `json:"notes,omitempty"`
}

// New lays out the copy. A Manual Trigger takes the place of the trigger that fired, and the
// other triggers are disabled, so that nothing but a person in the editor can ever start it.
func New(id client.ID, details client.Details) (*Copy, error) {
	w, err := workflow.Read(details.WorkflowData)
	if err != nil {
		return nil, fmt.Errorf("reading the workflow of execution %s: %w", id, err)
	}
	runs := details.Data.ResultData.RunData
	start := slices.IndexFunc(w.Nodes, func(n *workflow.Node) bool { return len(runs[n.Name]) > 0 && runs[n.Name][0].ExecutionIndex == 0 })
	if start < 0 || runs[w.Nodes[start].Name][0].Data == nil {
		return nil, fmt.Errorf("execution %s has no data to pin: its trigger gave none", id)
	}

	c, nodes, pins := &Copy{}, item.Array{}, item.NewObject(len(runs))
	for i, source := range item.AsArray(w.Source.Get("nodes")) {
		n := w.Nodes[i]
		nodes = append(nodes, copyNode(n, item.AsObject(source), i == start))
		pinned, err := c.pin(n, runs[n.Name], i == start)
		if err != nil {
			return nil, fmt.Errorf("reading the items of node %q: %w", n.Name, err)
		}
		if pinned != nil {
			pins.Set(n.Name, pinned)
		} else if reachesOutside(n) && !n.IsSubNode() && !isSwitchedOff(n) {
			c.Live = append(c.Live, n.Name)
		}
	}
	c.Pinned = pins.Keys()
	c.Definition = item.NewObject(5).SetText("name", fmt.Sprintf("%s%s: %.*s", namePrefix, id, nameRoom, w.Name)).
		Set("nodes", nodes).Set("connections", w.Source.Get("connections")).Set("pinData", pins).
		Set("settings", only(item.AsObject(w.Source.Get("settings")), "executionOrder", "timezone"))
	return c, nil
}

// copyNode keeps the keys that n8n's API takes.
func copyNode(n *workflow.Node, source *item.Object, isStart bool) *item.Object {
	copied := item.NewObject(8).SetText("name", n.Name).Set("position", item.Array{item.Number(n.X), item.Number(n.Y)})
	if isStart {
		return copied.SetText("type", nodetype.Base+"manualTrigger").Set("typeVersion", item.Number(1)).Set("parameters", item.NewObject(0))
	}
	copied.SetText("type", n.Type).Set("typeVersion", item.Number(n.Version)).Set("parameters", n.Parameters.Clone())
	settings := only(source, "credentials", "notes", "notesInFlow", "executeOnce", "alwaysOutputData",
		"retryOnFail", "maxTries", "waitBetweenTries", "continueOnFail", "onError")
	for key, value := range settings.All() {
		copied.Set(key, value)
	}
	if isSwitchedOff(n) {
		copied.Set("disabled", item.Bool(true))
	}
	return copied
}

// isSwitchedOff includes Respond to Webhook, which has no caller in the copy and so only passes its items on.
func isSwitchedOff(n *workflow.Node) bool {
	return n.Disabled || nodetype.Has(n, nodetype.Trigger) || nodetype.Is(n, "respondToWebhook")
}

func only(from *item.Object, keys ...string) *item.Object {
	kept := item.NewObject(len(keys))
	for _, key := range keys {
		if value := from.Get(key); !item.IsMissing(value) {
			kept.Set(key, value)
		}
	}
	return kept
}
