package api

import (
	"net/http"

	"github.com/belay-engine/belay/pkg/catalog"
	"github.com/belay-engine/belay/pkg/item"
	"github.com/belay-engine/belay/pkg/pb"
)

func (a *api) createCredential(r *http.Request) (any, error) {
	body, err := readBody(r)
	if err != nil {
		return nil, err
	}
	stored, err := a.Catalog.SaveCredential(r.Context(), catalog.NewID(), body.Text("name"), body.Text("type"), item.AsObject(body.Get("data")))
	if err != nil {
		return nil, err
	}
	return credentialBody(stored), nil
}

func (a *api) deleteCredential(r *http.Request) (any, error) {
	stored, err := a.Catalog.StoredCredential(r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return credentialBody(stored), a.Catalog.DeleteCredential(r.Context(), stored.Id)
}

func credentialBody(stored *pb.Credential) *item.Object {
	return item.NewObject(5).SetText("id", stored.Id).SetText("name", stored.Name).SetText("type", stored.Type).
		Set("createdAt", timestamp(stored.Created)).Set("updatedAt", timestamp(stored.Updated))
}
