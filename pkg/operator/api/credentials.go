package api

import (
	"cmp"
	"net/http"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

func credentialBody(stored *pb.Credential) client.Credential {
	return client.Credential{
		ID: stored.GetId(), Name: stored.GetName(), Type: stored.GetType(), CreatedAt: view.Time(stored.GetCreated()), UpdatedAt: view.Time(stored.GetUpdated()),
	}
}

func (a *api) listCredentials(r *http.Request) (client.Page[client.Credential], error) {
	return pageOf(r, a.Catalog.Credentials(), credentialBody)
}

func (a *api) getCredential(r *http.Request) (client.Credential, error) {
	stored, err := a.Catalog.StoredCredential(r.PathValue("id"))
	return credentialBody(stored), err
}

func (a *api) createCredential(r *http.Request) (body client.Credential, err error) {
	given, err := decodeStrictly[credentialRequest](r)
	if err = cmp.Or(err, given.check()); err != nil {
		return body, err
	}
	if given.Name == "" {
		return body, badRequest("a credential needs a name")
	}
	data, err := objectOf("data", given.Data)
	if err != nil {
		return body, err
	}
	stored, err := a.Catalog.SaveCredential(r.Context(), catalog.NewID(), given.Name, given.Type, data)
	return credentialBody(stored), err
}

type credentialRequest struct {
	client.NewCredential
	inProject
	timestamps
	// IsGlobal changes nothing, since without projects every workflow may use every credential.
	IsGlobal     bool `json:"isGlobal"`
	IsResolvable bool `json:"isResolvable"`
}

func (c credentialRequest) check() error {
	if c.IsResolvable {
		return badRequest("isResolvable must be false: Belay has no credentials that differ from user to user")
	}
	return c.inProject.check()
}

type credentialChange struct {
	credentialRequest
	// IsPartialData keeps the fields that data leaves out.
	IsPartialData bool `json:"isPartialData"`
}

func (a *api) updateCredential(r *http.Request) (body client.Credential, err error) {
	given, badBody := decodeStrictly[credentialChange](r)
	stored, missing := a.Catalog.StoredCredential(r.PathValue("id"))
	if err := cmp.Or(badBody, given.check(), missing); err != nil {
		return body, err
	}
	patch := catalog.CredentialPatch{Name: given.Name, Type: given.Type, Partial: given.IsPartialData}
	if given.Data != nil {
		if patch.Fields, err = objectOf("data", given.Data); err != nil {
			return body, err
		}
	}
	stored, err = a.Catalog.PatchCredential(r.Context(), stored.Id, patch)
	return credentialBody(stored), err
}

func (a *api) deleteCredential(r *http.Request) (client.Credential, error) {
	body, err := a.getCredential(r)
	if err != nil {
		return body, err
	}
	return body, a.Catalog.DeleteCredential(r.Context(), body.ID)
}

func (a *api) rotateKey(r *http.Request) (client.Rotated, error) {
	count, err := a.Catalog.RotateKey(r.Context())
	return client.Rotated{Credentials: count}, err
}

type schema struct {
	Type                 string                 `json:"type"`
	AdditionalProperties bool                   `json:"additionalProperties"`
	Properties           map[string]fieldSchema `json:"properties"`
	Required             []string               `json:"required"`
}

type fieldSchema struct {
	Type string   `json:"type"`
	Enum []string `json:"enum,omitempty"`
}

func credentialSchema(r *http.Request) (schema, error) {
	known, ok := credential.TypeNamed(r.PathValue("type"))
	if !ok {
		return schema{}, refusal(http.StatusNotFound, "credential type %q is not supported", r.PathValue("type"))
	}
	body := schema{Type: "object", Properties: map[string]fieldSchema{}, Required: []string{}}
	for _, field := range known.Fields {
		body.Properties[field.Name] = fieldSchema{field.Kind, field.Choices}
		if field.Required {
			body.Required = append(body.Required, field.Name)
		}
	}
	return body, nil
}
