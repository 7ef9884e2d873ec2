package n8n

import (
	"context"
	"iter"
	"net/http"
	"net/url"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
)

// Credential names a credential in n8n. The API never gives out its fields.
type Credential struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Type string `json:"type"`
	// Projects is given only in a list.
	Projects []Project `json:"shared"`
}

// Credentials lists the credentials. Only an owner's or an admin's key may.
func (c *Client) Credentials(ctx context.Context) iter.Seq2[Credential, error] {
	return client.List[Credential](ctx, c.api, "/credentials", nil)
}

// NewCredential is the definition of a credential.
func NewCredential(name, credentialType string, data *item.Object) *item.Object {
	return item.NewObject(3).SetText("name", name).SetText("type", credentialType).Set("data", data)
}

// CreateCredential adds a credential.
func (c *Client) CreateCredential(ctx context.Context, definition *item.Object) (Credential, error) {
	return client.Call[Credential](ctx, c.api, http.MethodPost, "/credentials", definition)
}

// DeleteCredential removes a credential. Some releases of n8n refuse with 405.
func (c *Client) DeleteCredential(ctx context.Context, id string) error {
	_, err := client.Call[struct{}](ctx, c.api, http.MethodDelete, "/credentials/"+url.PathEscape(id), nil)
	return err
}
