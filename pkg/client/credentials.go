package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
)

// Credential is a stored secret. Its data is never sent back.
type Credential struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Type      string `json:"type"`
	CreatedAt Time   `json:"createdAt"`
	UpdatedAt Time   `json:"updatedAt"`

	// n8n has these, and Belay leaves them empty.
	IsManaged               bool        `json:"isManaged"`
	IsGlobal                bool        `json:"isGlobal"`
	IsResolvable            bool        `json:"isResolvable"`
	ResolvableAllowFallback bool        `json:"resolvableAllowFallback"`
	ResolverID              *string     `json:"resolverId"`
	Shared                  [0]struct{} `json:"shared"`
}

// NewCredential is a credential to store.
type NewCredential struct {
	// ID counts only in an import.
	ID   string          `json:"id,omitempty"`
	Name string          `json:"name"`
	Type string          `json:"type"`
	Data json.RawMessage `json:"data"`
}

// Credentials lists credentials, in the order of their ids.
func (c *Client) Credentials(ctx context.Context) iter.Seq2[Credential, error] {
	return list[Credential](ctx, c, "/credentials", url.Values{})
}

// DeleteCredential removes a credential.
func (c *Client) DeleteCredential(ctx context.Context, id string) (Credential, error) {
	return call[Credential](ctx, c, http.MethodDelete, "/credentials/"+url.PathEscape(id), nil)
}

// Rotated counts the credentials that were encrypted again.
type Rotated struct {
	Credentials int `json:"credentials"`
}

// RotateKey encrypts every credential, and all that is written from now on, with a fresh key.
func (c *Client) RotateKey(ctx context.Context) (Rotated, error) {
	return call[Rotated](ctx, c, http.MethodPost, "/credentials/rotate-key", nil)
}
