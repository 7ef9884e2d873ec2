package delegate

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/node"
)

// blueprints returns what a version may use in n8n. Certain is false for what it only may come to need.
func blueprints(plan *engine.Plan) iter.Seq2[*blueprint, bool] {
	return func(yield func(b *blueprint, certain bool) bool) {
		for _, n := range plan.Nodes {
			program := plan.Compiled(n.Name).Program
			var b *blueprint
			if program.Delegated && program.Trigger != node.NoTrigger {
				b = newForwarder(plan.Workflow, n)
			} else if program.Delegated || mayFallBack(n, program) {
				if h, err := helperFor(plan.Workflow, n); err == nil {
					b = &h.blueprint
				}
			}
			if b != nil && !yield(b, b.role == forwarderRole || IsCalled(plan, plan.Compiled(n.Name))) {
				return
			}
		}
	}
}

// prepare sets up in n8n what a version needs, so that n8n's objections refuse the publishing.
func (d *Delegator) prepare(ctx context.Context, plan *engine.Plan) error {
	// Forwarders come last: events must not be diverted to a version that is then refused.
	for _, wanted := range []role{helperRole, forwarderRole} {
		for b, certain := range blueprints(plan) {
			if !certain || b.role != wanted {
				continue
			}
			if err := d.install(ctx, b); err != nil {
				d.unsettled.Store(true)
				return fmt.Errorf("node %q: %w", b.node.Name, err)
			}
		}
	}
	return nil
}

// own lists this installation's workflows whose digests start with a text.
func (d *Delegator) own(ctx context.Context, digestStart string) ([]owned, error) {
	var all []owned
	for w, err := range d.api.Workflows(ctx, d.markStart()+digestStart) {
		if err != nil {
			return nil, fmt.Errorf("listing the workflows of n8n: %w", err)
		}
		if found, ok := d.recognize(w); ok && strings.HasPrefix(found.digest, digestStart) {
			all = append(all, found)
		}
	}
	return all, nil
}

// install returns once a blueprint's workflow is active.
func (d *Delegator) install(ctx context.Context, b *blueprint) error {
	done := d.installing.DoChan(d.digestOf(b), func() (any, error) {
		// Others may be waiting for it, and a workflow must not be left half made.
		ctx := context.WithoutCancel(ctx)
		err := d.installOnce(ctx, b)
		if errors.Is(err, client.ErrConflict) { // another process was quicker
			err = d.installOnce(ctx, b)
		}
		return nil, err
	})
	select {
	case result := <-done:
		return result.Err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (d *Delegator) installOnce(ctx context.Context, b *blueprint) error {
	if b.role == forwarderRole {
		return d.installForwarder(ctx, b)
	}
	versions, err := d.own(ctx, b.slot[:slotLength])
	if err != nil {
		return err
	}
	if b.remembers {
		if inherited, err := d.inheritMemory(ctx, b, versions); inherited || err != nil {
			return err
		}
	}
	id := ""
	for _, w := range versions {
		switch same := w.digest == d.digestOf(b); {
		case same && w.Active:
			return nil
		case same && !w.Archived:
			id = w.ID
		}
	}
	fresh := id == ""
	if fresh {
		if id, err = d.create(ctx, b); err != nil {
			return err
		}
	}
	return d.activate(ctx, b, id, fresh)
}

// activate turns a blueprint's workflow on. A fresh one that n8n objects to is deleted.
func (d *Delegator) activate(ctx context.Context, b *blueprint, id string, fresh bool) error {
	_, err := d.api.Activate(ctx, id)
	if err == nil {
		return nil
	}
	if fresh && (errors.Is(err, client.ErrInvalid) || errors.Is(err, client.ErrConflict)) {
		_ = d.api.DeleteWorkflow(ctx, id) // or else a sweep will
	}
	return fmt.Errorf("activating its %s in n8n: %w", b.role, err)
}
