package catalog

import (
	"context"
	"errors"
	"sync"

	"github.com/cenkalti/backoff/v4"
	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/singleflight"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// spareVersions is how many versions stay compiled beyond two for each workflow.
const spareVersions = 256

// versions caches compiled versions. A version never changes, but its plan does when a node type is registered.
type versions struct {
	mu      sync.RWMutex
	byID    map[string]*version
	loading singleflight.Group
}

type version struct {
	workflow *workflow.Workflow
	plan     *engine.Plan
	// problems is why there is no plan.
	problems error
	// types are those that it was compiled with.
	types *engine.Types
}

// store writes a version. Versions are never removed, even with their
// workflow: open executions and dead letters go on needing them.
func (c *Catalog) store(ctx context.Context, versionID string, w *workflow.Workflow) error {
	if _, err := c.streams.Versions.PutBytes(ctx, versionID, item.AppendJSON(nil, w.Source)); err != nil {
		return err
	}
	c.remember(versionID, w)
	return nil
}

func (c *Catalog) remember(versionID string, w *workflow.Workflow) *version {
	v := &version{workflow: w, types: c.types.all.Load()}
	v.plan, v.problems = v.types.Compile(w, versionID)
	c.mu.RLock()
	room := 2*len(c.workflows) + spareVersions
	c.mu.RUnlock()

	c.versions.mu.Lock()
	defer c.versions.mu.Unlock()
	if c.versions.byID == nil {
		c.versions.byID = map[string]*version{}
	}
	for other := range c.versions.byID { // in no particular order, which is good enough for a cache this roomy
		if len(c.versions.byID) < room {
			break
		}
		delete(c.versions.byID, other)
	}
	c.versions.byID[versionID] = v
	return v
}

func (c *Catalog) cached(versionID string) *version {
	c.versions.mu.RLock()
	defer c.versions.mu.RUnlock()
	return c.versions.byID[versionID]
}

func (c *Catalog) version(ctx context.Context, versionID string) (*version, error) {
	if v := c.cached(versionID); v != nil {
		return c.current(versionID, v), nil
	}
	var v *version
	err := streams.Persist(ctx, "reading a workflow version", func() error {
		loaded, err, _ := c.versions.loading.Do(versionID, func() (any, error) { return c.load(ctx, versionID) })
		v, _ = loaded.(*version)
		return err
	})
	if err != nil {
		return nil, err
	}
	return c.current(versionID, v), nil
}

// current compiles a version again if the node types have changed since.
func (c *Catalog) current(versionID string, v *version) *version {
	if v.types == c.types.all.Load() {
		return v
	}
	return c.remember(versionID, v.workflow)
}

func (c *Catalog) load(ctx context.Context, versionID string) (*version, error) {
	source, err := c.streams.Versions.GetBytes(ctx, versionID)
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return nil, backoff.Permanent(refuse(ErrNotFound, "there is no workflow version %s", versionID))
	}
	if err != nil {
		return nil, err
	}
	value, err := item.ParseStored(string(source))
	if err != nil {
		return nil, backoff.Permanent(err)
	}
	w, err := workflow.FromValue(value)
	if err != nil {
		return nil, backoff.Permanent(err)
	}
	return c.remember(versionID, w), nil
}

// Definition returns a version, whether or not Belay can run it.
func (c *Catalog) Definition(ctx context.Context, versionID string) (*workflow.Workflow, error) {
	v, err := c.version(ctx, versionID)
	if err != nil {
		return nil, err
	}
	return v.workflow, nil
}

// Plan returns a version compiled. If Belay cannot run it, the error is an engine.Problems.
func (c *Catalog) Plan(ctx context.Context, versionID string) (*engine.Plan, error) {
	v, err := c.version(ctx, versionID)
	if err != nil {
		return nil, err
	}
	return v.plan, v.problems
}

// Inline implements runner.Catalog. The version's id derives from its content, so it is stored once.
func (c *Catalog) Inline(ctx context.Context, definition []byte) (*engine.Plan, error) {
	versionID := inlineID(definition)
	if c.cached(versionID) == nil {
		w, err := ReadInline(definition)
		if err != nil {
			return nil, err
		}
		err = streams.Persist(ctx, "storing a workflow version", func() error {
			if _, err := c.streams.Versions.GetInfo(ctx, versionID); !errors.Is(err, jetstream.ErrObjectNotFound) {
				return err
			}
			return c.store(ctx, versionID, w)
		})
		if err != nil {
			return nil, err
		}
	}
	return c.Plan(ctx, versionID)
}

func inlineID(definition []byte) string { return uuid.NewSHA1(uuid.NameSpaceOID, definition).String() }

// ReadInline reads a workflow that a node gives as JSON.
func ReadInline(definition []byte) (*workflow.Workflow, error) {
	w, err := workflow.Read(definition)
	if err != nil {
		return nil, err
	}
	return Normalize(w, "inline-"+inlineID(definition))
}

// keepForwarding gives an export the ForwardSetting of the workflow's latest version, unless it has its own. n8n's editor cannot write one.
func (c *Catalog) keepForwarding(ctx context.Context, id string, export *workflow.Workflow) (*workflow.Workflow, error) {
	stored, missing := c.Workflow(id)
	settings := item.AsObject(export.Source.Get("settings"))
	if missing != nil || settings.Has(workflow.ForwardSetting) {
		return export, nil //nolint:nilerr // a new workflow has nothing to keep
	}
	saved, err := c.Definition(ctx, Saved(stored))
	if err != nil || item.At(saved.Source, "settings", workflow.ForwardSetting) != item.Bool(true) {
		return export, err
	}
	return workflow.FromValue(export.Source.Clone().Set("settings", settings.Clone().Set(workflow.ForwardSetting, item.Bool(true))))
}

// OptionalKeys are the parts of an export that a version holds only if it is given them.
func OptionalKeys() []string { return []string{"description", "pinData", "staticData"} }

// Normalize returns the part of an export that makes a version, under the given
// id. The ids that it adds to nodes derive from their names, so the same export
// always gives the same version.
func Normalize(w *workflow.Workflow, id string) (*workflow.Workflow, error) {
	nodes := make(item.Array, len(w.Nodes))
	for i, element := range item.AsArray(w.Source.Get("nodes")) {
		source, n := item.AsObject(element).Clone(), w.Nodes[i]
		derived := uuid.NewSHA1(uuid.NameSpaceOID, []byte(id+"\x00"+n.Name)).String()
		if n.ID == "" {
			source.SetText("id", derived)
		}
		if n.WebhookID == "" && n.Type == "n8n-nodes-base.webhook" {
			source.SetText("webhookId", derived)
		}
		nodes[i] = source
	}
	source := item.NewObject(8).SetText("id", id).SetText("name", w.Name).Set("nodes", nodes).
		Set("connections", item.AsObject(w.Source.Get("connections")).Clone()).Set("settings", item.AsObject(w.Source.Get("settings")).Clone())
	for _, key := range OptionalKeys() {
		if value := w.Source.Get(key); !item.IsMissing(value) {
			source.Set(key, value)
		}
	}
	return workflow.FromValue(source)
}
