package migrate

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

// Change is one way in which n8n's version of a workflow differs from Belay's. It never quotes a value, which may be a secret.
type Change struct {
	Node string `json:"node,omitempty"`
	What string `json:"what"`
}

// savedVersion is the latest version of a workflow in Belay, as an export.
func savedVersion(w client.Workflow) *item.Object {
	tags := item.Array{}
	for _, tag := range w.Tags {
		tags = append(tags, item.NewObject(1).SetText("name", tag.Name))
	}
	return item.NewObject(5).SetText("name", w.Name).Set("tags", tags).
		Set("nodes", parse(w.Nodes)).Set("connections", parse(w.Connections)).Set("settings", parse(w.Settings))
}

// runningVersion is the version that Belay runs: the published one or else, for its callers, the latest.
func runningVersion(w client.Workflow) *item.Object {
	if v := w.ActiveVersion; v != nil {
		w.Nodes, w.Connections, w.Settings = v.Nodes, v.Connections, v.Settings
	}
	return savedVersion(w)
}

// parse reads what the server has encoded. It gives nil for nothing.
func parse(encoded json.RawMessage) item.Value {
	value, _ := item.ParseStored(string(encoded))
	return value
}

// changesFrom compares n8n's version with an earlier export. Static and pinned data are no part of it.
func (e *Entry) changesFrom(before *item.Object) (changes []Change) {
	after := e.workflow.Source
	if stored, err := catalog.Normalize(e.workflow, e.ID); err == nil { // or else Belay refuses it, and says why
		after = stored.Source
	}
	add := func(format string, args ...any) {
		changes = append(changes, Change{What: fmt.Sprintf(format, args...)})
	}
	if before.Text("name") != e.Name {
		add("renamed from %q", before.Text("name"))
	}
	changes = append(changes, nodeChanges(item.AsArray(before.Get("nodes")), item.AsArray(after.Get("nodes")))...)
	for _, from := range changedKeys(before.Get("connections"), after.Get("connections")) {
		if e.workflow.Node(from) != nil && !slices.ContainsFunc(changes, func(c Change) bool { return c.Node == from && c.What == added }) {
			changes = append(changes, Change{from, "its connections changed"})
		}
	}
	settings := changedKeys(before.Get("settings"), after.Get("settings"))
	if settings = slices.DeleteFunc(settings, func(key string) bool { return key == workflow.ForwardSetting }); len(settings) > 0 {
		add("settings changed: %s", strings.Join(settings, ", "))
	}
	if tags := tagsOf(e.workflow.Source); e.workflow.Source.Has("tags") && !slices.Equal(tagsOf(before), tags) {
		add("its tags become %q", tags)
	}
	return changes
}

const added = "added"

// nodeChanges pairs nodes by name, and what is left by id, which the editor keeps when it renames one.
func nodeChanges(before, after item.Array) (changes []Change) {
	left := slices.Clone(before)
	take := func(n item.Value, key string) *item.Object {
		at := slices.IndexFunc(left, func(old item.Value) bool { return item.At(old, key) == item.At(n, key) })
		if at < 0 {
			return nil
		}
		old := item.AsObject(left[at])
		left = slices.Delete(left, at, at+1)
		return old
	}
	olds := make([]*item.Object, len(after))
	for i, n := range after {
		olds[i] = take(n, "name")
	}
	for i, n := range after {
		if olds[i] == nil {
			olds[i] = take(n, "id")
		}
		if what := nodeChange(olds[i], item.AsObject(n)); what != "" {
			changes = append(changes, Change{item.AsObject(n).Text("name"), what})
		}
	}
	for _, old := range left {
		changes = append(changes, Change{item.AsObject(old).Text("name"), "removed"})
	}
	return changes
}

func nodeChange(before, after *item.Object) string {
	if before == nil {
		return added
	}
	var parts, fields []string
	for _, key := range changedKeys(before, after) {
		switch key {
		case "name":
			parts = append(parts, fmt.Sprintf("renamed from %q", before.Text("name")))
		case "position": // it decides the order of branches
			parts = append(parts, "moved")
		case "parameters":
			fields = append(fields, changedKeys(before.Get(key), after.Get(key))...)
		default:
			fields = append(fields, key)
		}
	}
	if fields != nil {
		parts = append(parts, "changed "+strings.Join(fields, ", "))
	}
	return strings.Join(parts, "; ")
}

// changedKeys returns the keys under which two objects differ.
func changedKeys(before, after item.Value) []string {
	a, b := item.AsObject(before), item.AsObject(after)
	keys := slices.Concat(b.Keys(), slices.DeleteFunc(a.Keys(), b.Has))
	// The order of keys counts, as it shows in what a node sends.
	return slices.DeleteFunc(keys, func(key string) bool { return item.JSON(a.Get(key)) == item.JSON(b.Get(key)) })
}
