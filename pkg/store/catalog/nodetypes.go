package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// nodeTypes are the types that this process was built with, and stand-ins for those that workers have registered.
type nodeTypes struct {
	own engine.Types
	// registered is guarded by the catalog's mu.
	registered map[string]*pb.NodeType
	// all is replaced and never changed, so its address tells whether a plan is up to date.
	all atomic.Pointer[engine.Types]
}

func (t *nodeTypes) apply(change streams.Change) error {
	if t.registered == nil {
		t.registered = map[string]*pb.NodeType{}
	}
	if err := update(t.registered, change.Key, change, &pb.NodeType{}); err != nil {
		return err
	}
	all := engine.Types{}
	for _, registered := range t.registered {
		all[registered.Type] = standIn(registered)
	}
	maps.Copy(all, t.own)
	t.all.Store(&all)
	return nil
}

// standIn is enough of a type to publish a workflow, and to hand its executions to the type's queue.
func standIn(registered *pb.NodeType) *node.Spec {
	lacking := func(*node.Context) error {
		return fmt.Errorf("a worker of the queue %q was built without the node type %s", registered.Queue, registered.Type)
	}
	return &node.Spec{
		Type: registered.Type, Versions: registered.Versions, Queue: registered.Queue,
		Compile: func(*node.Config) (node.Program, error) { return node.Program{Each: lacking}, nil },
	}
}

// RegisterTypes tells the fleet of this process's node types that live on the given queues.
// Versions add up, so that an old worker that restarts during a rollout takes none away.
func (c *Catalog) RegisterTypes(ctx context.Context, queues []string) error {
	for _, spec := range c.types.own {
		if !slices.Contains(queues, spec.Queue) {
			continue
		}
		sum := sha256.Sum256([]byte(spec.Type)) // a type's name may hold what a key cannot
		_, err := change(ctx, c, nodeTypeKey+hex.EncodeToString(sum[:12]), &pb.NodeType{}, func(stored *pb.NodeType) error {
			stored.Type, stored.Queue = spec.Type, spec.Queue
			stored.Versions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(stored.Versions, spec.Versions))))
			return nil
		})
		if err != nil {
			return fmt.Errorf("registering the node type %s: %w", spec.Type, err)
		}
	}
	return nil
}
