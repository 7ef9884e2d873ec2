package delegate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
)

// originKey is where a forwarder's static data notes the cursor that the original had when the forwarder was made.
const originKey = "belay:origin"

// installForwarder turns a forwarder on in place of any other for its trigger. Only the latest
// knows where the trigger has got to, so an earlier one is never turned on again.
func (d *Delegator) installForwarder(ctx context.Context, b *blueprint) error {
	original, err := d.mayForward(ctx, b.workflow)
	if err != nil {
		return err
	}
	versions, err := d.own(ctx, b.slot[:slotLength])
	if err != nil {
		return err
	}
	latest := latestForwarder(versions, b.slot)
	fits := latest.digest == d.digestOf(b) && !latest.Archived
	for _, w := range versions {
		// Two versions of a trigger would forward each event twice.
		if stays := fits && w.ID == latest.ID; w.Active && w.role == forwarderRole && !stays {
			if _, err := d.api.Deactivate(ctx, w.ID); err != nil {
				return fmt.Errorf("deactivating %q in n8n: %w", w.Name, err)
			}
		}
	}
	if fits && latest.Active {
		return nil
	}
	staticData, inherited, err := d.startingPoint(ctx, b, original, latest.ID)
	if err != nil {
		return err
	}
	if fits && inherited {
		return d.activate(ctx, b, latest.ID, false)
	}
	successor := *b
	successor.definition = b.definition.Clone().Set("staticData", staticData)
	id, err := d.create(ctx, &successor)
	if err != nil {
		return err
	}
	first, err := d.yieldToFirst(ctx, b, id, versions)
	if err != nil {
		return err
	}
	return d.activate(ctx, b, first, first == id)
}

// latestForwarder returns the forwarder of a slot that ran last, or the zero value.
func latestForwarder(workflows []owned, slot string) (latest owned) {
	for _, w := range workflows {
		isLater := w.Active && !latest.Active || w.Active == latest.Active && byAge(w, latest) > 0
		if w.role == forwarderRole && strings.HasPrefix(w.digest, slot[:slotLength]) && isLater {
			latest = w
		}
	}
	return latest
}

func byAge(a, b owned) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) }

// startingPoint returns the static data for a trigger to go on from, and whether that is its predecessor's.
// It is, unless the original has run since. The original is nil if n8n has none, and the id is empty if there is no predecessor.
func (d *Delegator) startingPoint(ctx context.Context, b *blueprint, original *item.Object, predecessorID string) (_ *item.Object, inherited bool, _ error) {
	key := "node:" + b.node.Name
	cursor := item.At(original, "staticData", key)
	origin := digest(item.JSON(cursor))
	staticData := object(originKey, origin)
	if predecessorID != "" {
		// It is read once it is off, since until then its cursor moves.
		predecessor, err := d.api.Workflow(ctx, predecessorID)
		if err != nil {
			return nil, false, fmt.Errorf("reading where its last forwarder left off: %w", err)
		}
		left := item.AsObject(predecessor.Source.Get("staticData"))
		if inherited = cursor == nil || cmp.Or(left.Text(originKey), origin) == origin; inherited {
			cursor = left.Get(key)
		}
	} else if cursor == nil {
		cursor = item.At(b.workflow.Source, "staticData", key)
	}
	if cursor != nil {
		staticData.Set(key, cursor)
	}
	return staticData, inherited, nil
}

// yieldToFirst returns the id of the first forwarder that any process has made for a blueprint
// since a listing, and deletes this process's if that is another. n8n would let both poll.
func (d *Delegator) yieldToFirst(ctx context.Context, b *blueprint, id string, listed []owned) (string, error) {
	made, err := d.own(ctx, d.digestOf(b))
	if err != nil {
		return "", err
	}
	made = slices.DeleteFunc(made, func(w owned) bool {
		return slices.ContainsFunc(listed, func(earlier owned) bool { return earlier.ID == w.ID })
	})
	if len(made) == 0 {
		return id, nil
	}
	first := slices.MinFunc(made, byAge).ID
	if first == id {
		return id, nil
	}
	if err := d.api.DeleteWorkflow(ctx, id); err != nil && !errors.Is(err, client.ErrNotFound) {
		return "", fmt.Errorf("deleting a second copy of its forwarder in n8n: %w", err)
	}
	return first, nil
}

// holdsCursor reports whether a workflow is the forwarder from which one of the needed ones would go on.
func holdsCursor(w owned, existing []owned, needed map[string]*blueprint) bool {
	for _, b := range needed {
		if b.role == forwarderRole && strings.HasPrefix(w.digest, b.slot[:slotLength]) {
			return latestForwarder(existing, b.slot).ID == w.ID
		}
	}
	return false
}

// isFormerToken reports whether a token from an earlier API key belongs to a forwarder of the slot that is
// delivering just now. So the events that it held when the key changed arrive, and the token is good for nothing after that.
func (d *Delegator) isFormerToken(ctx context.Context, slot, token string) bool {
	if len(token) != len(d.token) {
		return false
	}
	versions, _ := d.own(ctx, slot[:slotLength]) // a forwarder that is turned away tries again
	for _, w := range versions {
		sendsIt := slices.ContainsFunc(item.AsArray(w.Source.Get("nodes")), func(n item.Value) bool {
			return item.AsObject(n).Text("name") == deliverNode && item.Text(item.At(n, "credentials", accessType, "name")) == accessName(token)
		})
		if !sendsIt {
			continue
		}
		for _, err := range d.api.Executions(ctx, w.ID, "running") {
			return err == nil
		}
	}
	return false
}
