package api

import (
	"net/http"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/operator/access"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
)

func keyBody(stored *pb.ApiKey) client.Key {
	return client.Key{Name: stored.GetName(), Role: stored.GetRole(), CreatedAt: view.Time(stored.GetCreated()), CreatedBy: stored.GetCreatedBy()}
}

func (a *api) listKeys(r *http.Request) (client.Page[client.Key], error) {
	return pageOf(r, a.Catalog.APIKeys(), keyBody)
}

func (a *api) createKey(r *http.Request) (body client.Key, err error) {
	request, err := decodeStrictly[client.KeyRequest](r)
	if err != nil {
		return body, err
	}
	role, err := access.ParseRole(request.Role)
	if err != nil {
		return body, badRequest("%v", err)
	}
	caller, _ := access.CallerOf(r.Context())
	secret, stored, err := a.keys.Create(r.Context(), caller, request.Name, role)
	body = keyBody(stored)
	body.Secret = secret
	return body, err
}

func (a *api) revokeKey(r *http.Request) (client.Key, error) {
	if r.PathValue("id") == access.RootName {
		return client.Key{}, badRequest("%s cannot be revoked; set another value and restart the schedulers", access.RootName)
	}
	stored, err := a.Catalog.RevokeAPIKey(r.Context(), r.PathValue("id"))
	return keyBody(stored), err
}
