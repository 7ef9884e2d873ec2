package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// listedVersions is how many of a workflow's versions can be published by id or rolled back to.
const listedVersions = 200

// Workflow returns a deployed workflow, or fails with ErrNotFound.
func (c *Catalog) Workflow(id string) (*pb.Workflow, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if w := c.workflows[id]; w != nil {
		return w, nil
	}
	return nil, noWorkflow(id)
}

func noWorkflow(id string) error { return refuse(ErrNotFound, "there is no workflow %q", id) }

// Workflows returns every workflow, in the order of their ids.
func (c *Catalog) Workflows() []*pb.Workflow {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return sorted(c.workflows)
}

// Saved returns the id of a workflow's latest version.
func Saved(w *pb.Workflow) string { return w.Versions[len(w.Versions)-1].Id }

// Runnable implements runner.Catalog.
func (c *Catalog) Runnable(ctx context.Context, workflowID string) (*engine.Plan, error) {
	w, err := c.Workflow(workflowID)
	if err = cmp.Or(err, checkNotArchived(w)); err != nil {
		return nil, err
	}
	plan, err := c.Plan(ctx, cmp.Or(w.Published, Saved(w)))
	if _, broken := errors.AsType[engine.Problems](err); broken {
		err = fmt.Errorf("workflow %q cannot run: %w", w.Name, err)
	}
	return plan, err
}

type authorKey struct{}

// WithAuthor names the author of the versions that are saved under a context.
func WithAuthor(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, authorKey{}, name)
}

// Save adds a version, and creates the workflow if need be. With publish, the
// version is published in the same change, or else nothing is saved.
func (c *Catalog) Save(ctx context.Context, id string, given *workflow.Workflow, publish bool) (*pb.Workflow, error) {
	if err := checkID("workflow", id); err != nil {
		return nil, err
	}
	given, err := c.keepForwarding(ctx, id, given)
	if err != nil {
		return nil, err
	}
	w, err := Normalize(given, id)
	if err != nil {
		return nil, refuse(ErrInvalid, "%v", err)
	}
	versionID := uuid.NewString()
	if publish {
		plan, err := c.types.all.Load().Compile(w, versionID)
		if err = c.checkPublishable(ctx, plan, err); err != nil {
			return nil, err
		}
	}
	return c.addVersion(ctx, versionID, w, publish)
}

// addVersion takes a normalized workflow, and checks nothing.
func (c *Catalog) addVersion(ctx context.Context, versionID string, w *workflow.Workflow, publish bool) (*pb.Workflow, error) {
	if err := c.store(ctx, versionID, w); err != nil {
		return nil, fmt.Errorf("storing the workflow's version: %w", err)
	}
	return change(ctx, c, workflowKey+w.ID, &pb.Workflow{}, func(stored *pb.Workflow) error {
		if err := checkNotArchived(stored); err != nil {
			return err
		}
		author, _ := ctx.Value(authorKey{}).(string)
		now := time.Now().UnixNano()
		stored.Id, stored.Name, stored.Created, stored.Updated = w.ID, w.Name, cmp.Or(stored.Created, now), now
		stored.Versions = last(append(stored.Versions, &pb.Version{Id: versionID, Created: now, Author: author}), listedVersions)
		if stored.VersionCounter++; publish {
			setPublished(stored, versionID)
		}
		return nil
	})
}

func last[T any](list []T, count int) []T { return list[max(len(list)-count, 0):] }

func setPublished(w *pb.Workflow, versionID string) {
	if w.Published == versionID {
		return
	}
	if w.Published != "" {
		w.PublishedBefore = last(append(w.PublishedBefore, w.Published), listedVersions)
	}
	w.Published, w.PublishedAt = versionID, time.Now().UnixNano()
}

func (c *Catalog) changeWorkflow(ctx context.Context, id string, edit func(*pb.Workflow) error) (*pb.Workflow, error) {
	if checkID("workflow", id) != nil {
		return nil, noWorkflow(id)
	}
	return change(ctx, c, workflowKey+id, &pb.Workflow{}, func(stored *pb.Workflow) error {
		if stored.Id == "" {
			return noWorkflow(id)
		}
		return edit(stored)
	})
}

// Listed returns a workflow's version, or nil if it is not among the latest.
func Listed(w *pb.Workflow, versionID string) *pb.Version {
	if at := slices.IndexFunc(w.Versions, func(v *pb.Version) bool { return v.Id == versionID }); at >= 0 {
		return w.Versions[at]
	}
	return nil
}

// Release is a version to publish, with what the history is to say of it. An empty id means the saved version.
type Release struct{ VersionID, Name, Description string }

// longestLabel bounds a version's name and description together, in bytes, since all the listed ones share an entry.
const longestLabel = 2500

// Publish makes a version the one that triggers run.
func (c *Catalog) Publish(ctx context.Context, id string, release Release) (*pb.Workflow, error) {
	if len(release.Name)+len(release.Description) > longestLabel {
		return nil, refuse(ErrInvalid, "a version's name and description have at most %d bytes together", longestLabel)
	}
	return c.changeWorkflow(ctx, id, func(w *pb.Workflow) error {
		if err := checkNotArchived(w); err != nil {
			return err
		}
		chosen := cmp.Or(release.VersionID, Saved(w))
		v := Listed(w, chosen)
		if v == nil && chosen != w.Published {
			return refuse(ErrNotFound, "workflow %q has no version %s", id, chosen)
		}
		if v != nil && release.Name+release.Description != "" {
			v.Name, v.Description, v.Updated = cmp.Or(release.Name, v.Name), cmp.Or(release.Description, v.Description), time.Now().UnixNano()
		}
		setPublished(w, chosen)
		return c.checkVersion(ctx, chosen)
	})
}

// Rollback publishes the version that was published before the present one.
func (c *Catalog) Rollback(ctx context.Context, id string) (*pb.Workflow, error) {
	return c.changeWorkflow(ctx, id, func(w *pb.Workflow) error {
		if err := checkNotArchived(w); err != nil {
			return err
		}
		earlier := len(w.PublishedBefore) - 1
		if earlier < 0 {
			return refuse(ErrConflict, "no earlier version of workflow %q was published", id)
		}
		w.Published, w.PublishedBefore, w.PublishedAt = w.PublishedBefore[earlier], w.PublishedBefore[:earlier], time.Now().UnixNano()
		return c.checkVersion(ctx, w.Published)
	})
}

// Unpublish turns a workflow's triggers off. Its open executions go on.
func (c *Catalog) Unpublish(ctx context.Context, id string) (*pb.Workflow, error) {
	return c.changeWorkflow(ctx, id, func(w *pb.Workflow) error {
		setPublished(w, "")
		return nil
	})
}

// DeleteWorkflow removes a workflow, and its sessions of Simple Memory.
func (c *Catalog) DeleteWorkflow(ctx context.Context, id string) error {
	if _, err := c.Workflow(id); err != nil {
		return err
	}
	if err := c.remove(ctx, workflowKey+id); err != nil {
		return err
	}
	return c.streams.DropConversations(ctx, id)
}

func (c *Catalog) checkVersion(ctx context.Context, versionID string) error {
	v, err := c.version(ctx, versionID)
	if err != nil {
		return err
	}
	return c.checkPublishable(ctx, v.plan, v.problems)
}

func (c *Catalog) checkPublishable(ctx context.Context, plan *engine.Plan, problems error) error {
	if problems != nil {
		return refuse(ErrInvalid, "%v", problems)
	}
	if !canStart(plan) {
		return refuse(ErrInvalid, "%v", errNoTrigger)
	}
	if err := checkErrorWorkflow(ctx, plan, c.Runnable); err != nil {
		return err
	}
	published, err := c.Published(ctx)
	if err != nil {
		return err
	}
	if err := published.checkRoutes(plan); err != nil {
		return err
	}
	return c.prepare(ctx, plan)
}

func (c *Catalog) prepare(ctx context.Context, plan *engine.Plan) error {
	if c.Prepare == nil {
		return nil
	}
	if err := c.Prepare(ctx, plan); err != nil {
		return refuse(ErrInvalid, "workflow %q: %v", plan.Name, err)
	}
	return nil
}

var errNoTrigger = errors.New("the workflow has no trigger that could start it, such as a Webhook or a Schedule Trigger")

func canStart(plan *engine.Plan) bool {
	return plan.Entry(node.OnWebhook, node.OnSchedule, node.OnFailure, node.OnParent) != nil
}

func checkErrorWorkflow(ctx context.Context, plan *engine.Plan, runnable func(context.Context, string) (*engine.Plan, error)) (err error) {
	named, id := plan, plan.Settings.ErrorWorkflow
	if id == "" {
		return nil
	}
	if id != plan.ID {
		if named, err = runnable(ctx, id); err != nil {
			return refuse(ErrInvalid, "settings.errorWorkflow: %v", err)
		}
	}
	if !named.HandlesFailures() {
		return refuse(ErrInvalid, "settings.errorWorkflow: workflow %q has no Error Trigger", named.Name)
	}
	return nil
}
