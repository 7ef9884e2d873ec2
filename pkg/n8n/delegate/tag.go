package delegate

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/n8n"
)

// tag lets people tell one of Belay's workflows from theirs in n8n's list. Nothing depends on it, so a key that may not set tags still works.
func (d *Delegator) tag(ctx context.Context, w n8n.Workflow, r role) {
	name := "Belay " + string(r)
	if slices.ContainsFunc(w.Tags, func(tag n8n.Tag) bool { return tag.Name == name }) {
		return
	}
	tag, err := d.tagNamed(ctx, name)
	if errors.Is(err, client.ErrConflict) { // another process was quicker
		tag, err = d.tagNamed(ctx, name)
	}
	if err == nil {
		err = d.api.SetTags(ctx, w.ID, append(slices.Clip(w.Tags), tag))
	}
	if err != nil && ctx.Err() == nil {
		d.untagged.Do(func() { slog.Warn("Belay's workflows in n8n could not be tagged", "tag", name, "error", err) })
	}
}

func (d *Delegator) tagNamed(ctx context.Context, name string) (n8n.Tag, error) {
	for tag, err := range d.api.Tags(ctx) {
		if err != nil || tag.Name == name {
			return tag, err
		}
	}
	return d.api.CreateTag(ctx, name)
}
