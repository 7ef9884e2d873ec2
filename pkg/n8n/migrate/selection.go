package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/n8n"
	"github.com/belay-engine/belay/pkg/n8n/debug"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
)

// Selection picks the workflows that meet all of its conditions. The zero value picks all.
type Selection struct {
	IDs []string
	// Name is a part of a workflow's name or, with WholeName, all of it.
	Name      string
	WholeName bool
	// Tags must all be on a workflow.
	Tags []string
}

// IsEverything reports whether the selection has no condition.
func (s Selection) IsEverything() bool { return len(s.IDs)+len(s.Name)+len(s.Tags) == 0 }

// Picks reports whether a workflow is selected. Archived ones, and those that Belay made, never are.
func (s Selection) Picks(w n8n.Workflow) bool {
	if w.Archived || delegate.IsOwnName(w.Name) || debug.IsCopyName(w.Name) {
		return false
	}
	tags := tagsOf(w.Source)
	lacksTag := slices.ContainsFunc(s.Tags, func(tag string) bool { return !slices.Contains(tags, tag) })
	return (len(s.IDs) == 0 || slices.Contains(s.IDs, w.ID)) && s.fitsName(w.Name) && !lacksTag
}

func (s Selection) fitsName(name string) bool {
	if s.WholeName && s.Name != "" {
		return name == s.Name
	}
	return strings.Contains(strings.ToLower(name), strings.ToLower(s.Name))
}

// tagsOf returns the names of an export's tags, sorted.
func tagsOf(export *item.Object) (names []string) {
	for _, tag := range item.AsArray(export.Get("tags")) {
		names = append(names, item.AsObject(tag).Text("name"))
	}
	slices.Sort(names)
	return names
}

// Read lists all of n8n's workflows. It fails if one of the selection's ids picks none.
func (s Selection) Read(ctx context.Context, from *n8n.Client) ([]n8n.Workflow, error) {
	var all []n8n.Workflow
	for w, err := range from.Workflows(ctx, "") {
		if err != nil {
			return nil, fmt.Errorf("listing the workflows of n8n: %w", err)
		}
		all = append(all, w)
	}
	for _, id := range s.IDs {
		if !slices.ContainsFunc(all, func(w n8n.Workflow) bool { return w.ID == id && s.Picks(w) }) {
			return nil, fmt.Errorf("n8n has no workflow %q to select", id)
		}
	}
	return all, nil
}
