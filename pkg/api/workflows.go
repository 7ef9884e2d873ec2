package api

import (
	"net/http"

	"github.com/belay-engine/belay/pkg/catalog"
	"github.com/belay-engine/belay/pkg/item"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/workflow"
)

func (a *api) createWorkflow(r *http.Request) (any, error) {
	body, err := readBody(r)
	if err != nil {
		return nil, err
	}
	given, err := workflow.FromValue(body)
	if err != nil {
		return nil, badRequest("%v", err)
	}
	stored, err := a.Catalog.Save(r.Context(), catalog.NewID(), given, false)
	if err != nil {
		return nil, err
	}
	return a.workflowBody(r, stored)
}

func (a *api) publishWorkflow(r *http.Request) (any, error) {
	body, err := readBody(r)
	if err != nil {
		return nil, err
	}
	stored, err := a.Catalog.Publish(r.Context(), r.PathValue("id"), body.Text("versionId"))
	if err != nil {
		return nil, err
	}
	return a.workflowBody(r, stored)
}

func (a *api) deleteWorkflow(r *http.Request) (any, error) {
	stored, err := a.Catalog.Workflow(r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	if err := a.Catalog.DeleteWorkflow(r.Context(), stored.Id); err != nil {
		return nil, err
	}
	if err := a.History.DeleteAll(r.Context(), stored.Id); err != nil {
		return nil, err
	}
	return a.workflowBody(r, stored)
}

func (a *api) workflowBody(r *http.Request, stored *pb.Workflow) (*item.Object, error) {
	saved, err := a.Catalog.Definition(r.Context(), catalog.Saved(stored))
	if err != nil {
		return nil, err
	}
	return saved.Source.Clone().Set("active", item.Bool(stored.Published != "")).SetText("versionId", catalog.Saved(stored)).
		Set("createdAt", timestamp(stored.Created)).Set("updatedAt", timestamp(stored.Updated)), nil
}
