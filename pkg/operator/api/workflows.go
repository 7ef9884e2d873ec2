package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/store/history"
)

func (a *api) listWorkflows(r *http.Request) (page client.Page[client.Workflow], err error) {
	active, byState, err := queryFlag(r, "active")
	if err != nil {
		return page, err
	}
	name := strings.ToLower(r.URL.Query().Get("name"))
	matching := slices.DeleteFunc(a.Catalog.Workflows(), func(w *pb.Workflow) bool {
		return byState && active != (w.Published != "") || !strings.Contains(strings.ToLower(w.Name), name)
	})
	var unreadable error
	page, err = pageOf(r, matching, func(w *pb.Workflow) client.Workflow {
		body, err := a.workflowBody(r.Context(), w)
		unreadable = cmp.Or(unreadable, err)
		return body
	})
	return page, cmp.Or(err, unreadable)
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
	return given, nil
}

func (a *api) createWorkflow(r *http.Request) (client.Workflow, error) {
	given, err := readWorkflow(r, "connections")
	if err != nil {
		return client.Workflow{}, err
	}
	return a.describing(r)(a.Catalog.Save(r.Context(), catalog.NewID(), given, false))
}

func (a *api) getWorkflow(r *http.Request) (client.Workflow, error) {
	return a.describing(r)(a.Catalog.Workflow(r.PathValue("id")))
}

func (a *api) updateWorkflow(r *http.Request) (client.Workflow, error) {
	// A partial body would silently drop what it leaves out.
	given, err := readWorkflow(r, "name", "connections", "settings")
	if err != nil {
		return client.Workflow{}, err
	}
	stored, err := a.Catalog.Workflow(r.PathValue("id"))
	if err != nil {
		return client.Workflow{}, err
	}
	return a.describing(r)(a.Catalog.Save(r.Context(), stored.Id, given, stored.Published != ""))
}

func (a *api) publishWorkflow(r *http.Request) (client.Workflow, error) {
	request, err := decode[client.PublishRequest](r)
	if err != nil {
		return client.Workflow{}, err
	}
	return a.describing(r)(a.Catalog.Publish(r.Context(), r.PathValue("id"), request.VersionID))
}

func (a *api) unpublishWorkflow(r *http.Request) (client.Workflow, error) {
	return a.describing(r)(a.Catalog.Unpublish(r.Context(), r.PathValue("id")))
}

func (a *api) rollBackWorkflow(r *http.Request) (client.Workflow, error) {
	return a.describing(r)(a.Catalog.Rollback(r.Context(), r.PathValue("id")))
}

// deleteWorkflow lets running executions finish, and cancels those that wait.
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
	if err := a.StopAll(ctx, waiting, false); err != nil {
		return body, err
	}
	a.AwaitStopped(ctx, waiting...)
	return body, a.History.DeleteAll(ctx, body.ID)
}

// describing turns what the catalog returns into the request's answer.
func (a *api) describing(r *http.Request) func(*pb.Workflow, error) (client.Workflow, error) {
	return func(stored *pb.Workflow, err error) (client.Workflow, error) {
		if err != nil {
			return client.Workflow{}, err
		}
		return a.workflowBody(r.Context(), stored)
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
		StaticData: view.JSON(source.Get("staticData")), PinData: view.JSON(source.Get("pinData")),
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

func (a *api) listVersions(r *http.Request) (client.Page[client.Version], error) {
	stored, err := a.Catalog.Workflow(r.PathValue("id"))
	if err != nil {
		return client.Page[client.Version]{}, err
	}
	newestFirst := slices.Clone(stored.Versions)
	slices.Reverse(newestFirst)
	return pageOf(r, newestFirst, func(v *pb.Version) client.Version { return versionRow(stored, v.Id) })
}

func (a *api) getVersion(r *http.Request) (client.Version, error) {
	stored, err := a.Catalog.Workflow(r.PathValue("id"))
	if err != nil {
		return client.Version{}, err
	}
	return a.versionBody(r.Context(), stored, r.PathValue("versionId"))
}

func versionRow(stored *pb.Workflow, versionID string) client.Version {
	row := client.Version{VersionID: versionID, WorkflowID: stored.Id, Active: versionID == stored.Published}
	if at := slices.IndexFunc(stored.Versions, func(v *pb.Version) bool { return v.Id == versionID }); at >= 0 {
		row.CreatedAt = view.Time(stored.Versions[at].Created)
	}
	return row
}

func (a *api) versionBody(ctx context.Context, stored *pb.Workflow, versionID string) (client.Version, error) {
	body := versionRow(stored, versionID)
	version, err := a.Catalog.Definition(ctx, versionID)
	if err != nil {
		return body, err
	}
	if version.ID != stored.Id {
		return body, refusal(http.StatusNotFound, "workflow %q has no version %s", stored.Id, versionID)
	}
	source := version.Source
	body.Nodes, body.Connections, body.Settings = view.JSON(source.Get("nodes")), view.JSON(source.Get("connections")), view.JSON(source.Get("settings"))
	return body, nil
}
