package api

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

func variableBody(stored *pb.Variable) client.Variable {
	return client.Variable{ID: stored.GetId(), Key: stored.GetKey(), Value: stored.GetValue(), Type: "string"}
}

func (a *api) listVariables(r *http.Request) (client.Page[client.Variable], error) {
	variables := a.Catalog.StoredVariables()
	switch state := r.URL.Query().Get("state"); state {
	case "":
	case "empty":
		variables = slices.DeleteFunc(variables, func(v *pb.Variable) bool { return v.Value != "" })
	default:
		return client.Page[client.Variable]{}, badRequest("state can only be empty, not %q", state)
	}
	return pageOf(r, variables, variableBody)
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

type variableChange struct {
	client.Variable
	inProject
	Value *string `json:"value"`
}

func (a *api) saveVariable(r *http.Request, id string) (client.Variable, error) {
	given, err := decodeStrictly[variableChange](r)
	if err = cmp.Or(err, given.check()); err != nil {
		return client.Variable{}, err
	}
	if given.Value == nil {
		return client.Variable{}, badRequest("a variable needs a value, which may be empty")
	}
	if cmp.Or(given.Type, "string") != "string" {
		return client.Variable{}, badRequest("a variable's type can only be string, not %q", given.Type)
	}
	stored, err := a.Catalog.SaveVariable(r.Context(), id, given.Key, *given.Value)
	return variableBody(stored), err
}

func (a *api) deleteVariable(r *http.Request) (client.Variable, error) {
	stored, err := a.Catalog.Variable(r.PathValue("id"))
	if err != nil {
		return client.Variable{}, err
	}
	return variableBody(stored), a.Catalog.DeleteVariable(r.Context(), stored.Id)
}
