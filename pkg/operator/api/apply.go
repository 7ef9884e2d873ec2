package api

import (
	"net/http"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

// maxApplyBytes bounds a whole set of exports.
const maxApplyBytes = 8 * workflow.MaxBytes

func (a *api) applyWorkflows(r *http.Request) (body client.Changes, err error) {
	request, err := decodeBody[client.ApplyRequest](r, maxApplyBytes)
	if err != nil {
		return body, err
	}
	exports := make([]*workflow.Workflow, len(request.Workflows))
	for i, export := range request.Workflows {
		if exports[i], err = workflow.Read(export); err != nil {
			return body, badRequest("workflow %d: %v", i+1, err)
		}
	}
	deployment, err := a.Catalog.Stage(r.Context(), exports, request.Publish)
	if err == nil {
		err = deployment.StageVariables(request.Variables)
	}
	if err != nil {
		return body, err
	}
	if body, err = changesBody(deployment.Changes); err != nil || request.DryRun {
		return body, err
	}
	return body, deployment.Commit(r.Context())
}

func (a *api) importCredentials(r *http.Request) (body client.Changes, err error) {
	request, err := decodeStrictly[client.ImportRequest](r)
	if err != nil {
		return body, err
	}
	exports := make([]credential.Exported, len(request.Credentials))
	for i, given := range request.Credentials {
		data, err := objectOf("data", given.Data)
		if err != nil || given.Name == "" {
			return body, badRequest("credential %d needs a name, and an object as its data", i+1)
		}
		exports[i] = credential.Exported{ID: given.ID, Name: given.Name, Type: given.Type, Data: data}
	}
	changes, err := a.Catalog.Import(r.Context(), exports, request.DryRun)
	if err != nil {
		return body, err
	}
	return changesBody(changes)
}

// changesBody refuses if any change has a problem.
func changesBody(changes []*catalog.Change) (client.Changes, error) {
	var refused *client.Error
	for i, change := range changes {
		if change.Problem == nil {
			continue
		}
		if refused == nil {
			refused = refusal(http.StatusBadRequest, "nothing was changed: %q: %v", change.Name, change.Problem)
		}
		refused.Problems = append(refused.Problems, client.Problem{Index: i, Message: change.Problem.Error()})
	}
	if refused != nil {
		return client.Changes{}, refused
	}
	return client.Changes{Changes: view.Each(changes, func(c *catalog.Change) client.Change {
		return client.Change{ID: c.ID, Name: c.Name, Action: string(c.Action), Published: c.Published, Notes: c.Notes}
	})}, nil
}
