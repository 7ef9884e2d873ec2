package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/store/history"
)

const excludePinnedData = "excludePinnedData"

func (a *api) listWorkflows(r *http.Request) (page client.Page[client.Workflow], err error) {
	active, byState, badState := queryFlag(r, "active")
	_, _, badFlag := queryFlag(r, excludePinnedData)
	if err := cmp.Or(badState, badFlag); err != nil {
		return page, err
	}
	name, tags := strings.ToLower(r.URL.Query().Get("name")), r.URL.Query().Get("tags")
	matching := slices.DeleteFunc(a.Catalog.Workflows(), func(w *pb.Workflow) bool {
		inState := !byState || active == (w.Published != "")
		return !inState || !strings.Contains(strings.ToLower(w.Name), name) || !a.hasTags(w, tags)
	})
	var unreadable error
	page, err = pageOf(r, matching, func(w *pb.Workflow) client.Workflow {
		body, err := a.describing(r)(w, nil)
		unreadable = cmp.Or(unreadable, err)
		return body
	})
	return page, cmp.Or(err, unreadable)
}

// hasTags reports whether a workflow has every one of the names, which have commas between them.
func (a *api) hasTags(w *pb.Workflow, names string) bool {
	if names == "" {
		return true
	}
	own := a.Catalog.TagNames(w)
	return !slices.ContainsFunc(strings.Split(names, ","), func(name string) bool { return !slices.Contains(own, strings.TrimSpace(name)) })
}

// readWorkflow takes any export that has the required keys.
func readWorkflow(r *http.Request, required ...string) (*workflow.Workflow, error) {
	data, err := readBody(r, workflow.MaxBytes)
	if err != nil {
		return nil, err
	}
	given, err := workflow.Read(data)
	if err != nil {
		return nil, badRequest("the body: %v", err)
	}
	for _, key := range required {
		if item.IsMissing(given.Source.Get(key)) {
			return nil, badRequest("the body must have %q", key)
		}
	}
	return given, inProject{given.Source.Text("projectId")}.check()
}

func (a *api) createWorkflow(r *http.Request) (client.Workflow, error) {
	given, err := readWorkflow(r, "connections")
	if err != nil {
		return client.Workflow{}, err
	}
	tags, _, err := catalog.ExportedTags(given)
	if err != nil {
		return client.Workflow{}, err
	}
	stored, err := a.Catalog.Save(r.Context(), catalog.NewID(), given, false)
	if err == nil && len(tags) > 0 {
		stored, err = a.Catalog.TagWorkflowByName(r.Context(), stored.Id, tags)
	}
	return a.describing(r)(stored, err)
}

func (a *api) getWorkflow(r *http.Request) (client.Workflow, error) {
	return a.describing(r)(a.Catalog.Workflow(r.PathValue("id")))
}

func (a *api) updateWorkflow(r *http.Request) (client.Workflow, error) {
	// A partial body would silently drop what it leaves out.
	given, badBody := readWorkflow(r, "name", "connections", "settings")
	publish, chosen, badFlag := queryFlag(r, "publishIfActive")
	stored, missing := a.Catalog.Workflow(r.PathValue("id"))
	if err := cmp.Or(badBody, badFlag, missing); err != nil {
		return client.Workflow{}, err
	}
	saved, err := a.Catalog.Definition(r.Context(), catalog.Saved(stored))
	if err != nil {
		return client.Workflow{}, err
	}
	for _, key := range catalog.OptionalKeys() {
		if !given.Source.Has(key) {
			given.Source.Set(key, saved.Source.Get(key))
		}
	}
	isDraft := chosen && !publish
	return a.describing(r)(a.Catalog.Save(r.Context(), stored.Id, given, stored.Published != "" && !isDraft))
}

func (a *api) archiveWorkflow(r *http.Request) (client.Workflow, error) {
	return a.describing(r)(a.Catalog.Archive(r.Context(), r.PathValue("id")))
}

func (a *api) unarchiveWorkflow(r *http.Request) (client.Workflow, error) {
	return a.describing(r)(a.Catalog.Unarchive(r.Context(), r.PathValue("id")))
}

func (a *api) publishWorkflow(r *http.Request) (client.Workflow, error) {
	request, err := decodeSelecting[client.PublishRequest](r)
	if err != nil {
		return client.Workflow{}, err
	}
	return a.describing(r)(a.Catalog.Publish(r.Context(), r.PathValue("id"), catalog.Release(request)))
}

func (a *api) unpublishWorkflow(r *http.Request) (client.Workflow, error) {
	return a.describing(r)(a.Catalog.Unpublish(r.Context(), r.PathValue("id")))
}

func (a *api) rollBackWorkflow(r *http.Request) (client.Workflow, error) {
	return a.describing(r)(a.Catalog.Rollback(r.Context(), r.PathValue("id")))
}

// deleteWorkflow lets running executions finish, and makes dead letters of those that wait.
func (a *api) deleteWorkflow(r *http.Request) (client.Workflow, error) {
	ctx := r.Context()
	body, err := a.getWorkflow(r)
	if err != nil {
		return body, err
	}
	if err := a.Catalog.DeleteWorkflow(ctx, body.ID); err != nil {
		return body, err
	}
	waiting, err := a.Stoppable(ctx, history.Filter{WorkflowID: body.ID, Statuses: []pb.Status{pb.Status_STATUS_WAITING}})
	if err != nil {
		return body, err
	}
	if err := a.StopAll(ctx, waiting, engine.Stop{Keep: true}); err != nil {
		return body, err
	}
	a.AwaitStopped(ctx, waiting...)
	return body, a.History.DeleteAll(ctx, body.ID)
}

// describing turns what the catalog returns into the request's answer.
func (a *api) describing(r *http.Request) func(*pb.Workflow, error) (client.Workflow, error) {
	return func(stored *pb.Workflow, err error) (client.Workflow, error) {
		withoutPins, _, badFlag := queryFlag(r, excludePinnedData)
		if err := cmp.Or(badFlag, err); err != nil {
			return client.Workflow{}, err
		}
		body, err := a.workflowBody(r.Context(), stored)
		if withoutPins {
			body.PinData = nil
		}
		return body, err
	}
}

func (a *api) workflowBody(ctx context.Context, stored *pb.Workflow) (client.Workflow, error) {
	saved, err := a.Catalog.Definition(ctx, catalog.Saved(stored))
	if err != nil {
		return client.Workflow{}, err
	}
	source := saved.Source
	body := client.Workflow{
		ID: stored.Id, Name: stored.Name, Description: view.JSON(source.Get("description")),
		VersionID: catalog.Saved(stored), VersionCounter: int(stored.VersionCounter), CreatedAt: view.Time(stored.Created), UpdatedAt: view.Time(stored.Updated),
		Nodes: view.JSON(source.Get("nodes")), Connections: view.JSON(source.Get("connections")), Settings: view.JSON(source.Get("settings")),
		StaticData: view.JSON(source.Get("staticData")), PinData: view.JSON(source.Get("pinData")), Tags: a.tagsOf(stored), IsArchived: stored.Archived,
	}
	if plan, err := a.Catalog.Plan(ctx, body.VersionID); err == nil {
		body.DelegatedNodes = plan.Delegated()
	}
	if stored.Published == "" {
		return body, nil
	}
	if plan, err := a.Catalog.Plan(ctx, stored.Published); err == nil {
		body.TriggerCount = len(plan.Triggers(node.OnWebhook)) + len(plan.Triggers(node.OnSchedule))
	}
	published, err := a.versionBody(ctx, stored, stored.Published)
	body.Active, body.ActiveVersionID, body.ActiveVersion = true, &published.VersionID, &published
	return body, err
}
