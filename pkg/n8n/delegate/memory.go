package delegate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// n8n keeps a Simple Memory, and an older Simple Vector Store, under the id of the workflow
// that it runs in. Left alone, each helper and each edit would have an empty one of its own.

const (
	vectorStoreType = nodetype.AI + "vectorStoreInMemory"
	// sharedStoreSince is the version from which the store's key is taken as it is, in any workflow.
	sharedStoreSince = 1.2
)

// withSharedStore gives an older Simple Vector Store the version and the key that reach its own workflow's store from any helper.
func withSharedStore(w *workflow.Workflow, n *workflow.Node) *workflow.Node {
	if n.Type != vectorStoreType || n.Version >= sharedStoreSince {
		return n
	}
	key, isExpression := strings.CutPrefix(cmp.Or(n.Parameters.Text("memoryKey"), "vector_store_key"), "=")
	if key = w.ID + "__" + key; isExpression {
		key = "=" + key
	}
	shared := *n
	shared.Version = sharedStoreSince
	shared.Parameters = n.Parameters.Clone().Set("memoryKey", object("mode", "id", "value", key).Set("__rl", item.Bool(true)))
	return &shared
}

// checkMemory refuses a member of a helper's family that would have only a part of what its workflow remembers.
func checkMemory(w *workflow.Workflow, family []*workflow.Node, member *workflow.Node) error {
	if member.Type == vectorStoreType+"Insert" || member.Type == vectorStoreType+"Load" {
		return fmt.Errorf("%w (use Simple Vector Store)", node.Unsupported("delegating %q, whose store no other helper could reach,", member.Name))
	}
	if !nodetype.IsSimpleMemory(member) {
		return nil
	}
	outside := func(n *workflow.Node) bool { return !n.Disabled && !slices.Contains(family, n) }
	if slices.ContainsFunc(member.Serves, outside) {
		return fmt.Errorf("%w (use Postgres Chat Memory)", node.Unsupported("sharing %q, a Simple Memory, with a delegated node", member.Name))
	}
	for _, other := range w.Nodes {
		if outside(other) && nodetype.IsSimpleMemory(other) && nodetype.MayShareSession(member, other) {
			refusal := node.Unsupported("delegating %q, which may share a session with %q,", member.Name, other.Name)
			return fmt.Errorf("%w (use Postgres Chat Memory for both, or begin their keys with different text)", refusal)
		}
	}
	return nil
}

// memoryHolder returns the helper of a slot under whose id n8n keeps its sessions, or the zero value.
func memoryHolder(workflows []owned, slot string) (oldest owned) {
	for _, w := range workflows {
		fits := w.role == helperRole && !w.Archived && strings.HasPrefix(w.digest, slot[:slotLength])
		if fits && (oldest.ID == "" || byAge(w, oldest) < 0) {
			oldest = w
		}
	}
	return oldest
}

// holdsMemory reports whether one of the needed helpers would take a workflow over for its sessions.
func holdsMemory(w owned, existing []owned, needed map[string]*blueprint) bool {
	for _, b := range needed {
		if b.remembers && memoryHolder(existing, b.slot).ID == w.ID {
			return true
		}
	}
	return false
}

// inheritMemory rewrites the holder of a node's sessions into its published helper.
// It gives false if there is nothing to take over. An earlier version that is still called gets a new helper.
func (d *Delegator) inheritMemory(ctx context.Context, b *blueprint, versions []owned) (inherited bool, err error) {
	holder, digest := memoryHolder(versions, b.slot), d.digestOf(b)
	if holder.ID == "" || holder.digest == digest || !d.isPublished(ctx, b) {
		return false, nil
	}
	// Publishing has made one to hear n8n's objections, and its webhook is in the way.
	for _, twin := range versions {
		if twin.digest != digest {
			continue
		}
		if busy, err := d.hasExecution(ctx, twin, []string{"running"}); busy {
			return false, err
		}
		if err := d.remove(ctx, []owned{twin}); err != nil {
			return false, err
		}
	}
	access, err := d.access(ctx, holder.ProjectID())
	if err == nil {
		_, err = d.api.Deactivate(ctx, holder.ID) // so that no crash leaves it active with the old definition under the new name
	}
	if err == nil {
		err = d.api.UpdateWorkflow(ctx, holder.ID, d.build(b, access))
	}
	if err != nil {
		return false, fmt.Errorf("rewriting the helper that holds its memory in n8n: %w", err)
	}
	return true, d.activate(ctx, b, holder.ID, false)
}

func (d *Delegator) isPublished(ctx context.Context, b *blueprint) bool {
	stored, err := d.catalog.Workflow(b.workflow.ID)
	if err != nil || stored.Published == "" {
		return false
	}
	needed, _ := d.needs(ctx, []string{stored.Published})
	return needed[d.digestOf(b)] != nil
}
