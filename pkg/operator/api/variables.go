package api

import (
	"net/http"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

func variableBody(stored *pb.Variable) client.Variable {
	return client.Variable{ID: stored.GetId(), Key: stored.GetKey(), Value: stored.GetValue(), Type: "string"}
}

func (a *api) listVariables(r *http.Request) (client.Page[client.Variable], error) {
	return pageOf(r, a.Catalog.StoredVariables(), variableBody)
}

func (a *api) createVariable(r *http.Request) (client.Variable, error) {
	return a.saveVariable(r, catalog.NewID())
}

func (a *api) updateVariable(r *http.Request) (client.Variable, error) {
	stored, err := a.Catalog.Variable(r.PathValue("id"))
	if err != nil {
		return client.Variable{}, err
	}
	return a.saveVariable(r, stored.Id)
}

func (a *api) saveVariable(r *http.Request, id string) (client.Variable, error) {
	given, err := decode[client.Variable](r)
	if err != nil {
		return client.Variable{}, err
	}
	stored, err := a.Catalog.SaveVariable(r.Context(), id, given.Key, given.Value)
	return variableBody(stored), err
}

func (a *api) deleteVariable(r *http.Request) (client.Variable, error) {
	stored, err := a.Catalog.Variable(r.PathValue("id"))
	if err != nil {
		return client.Variable{}, err
	}
	return variableBody(stored), a.Catalog.DeleteVariable(r.Context(), stored.Id)
}
