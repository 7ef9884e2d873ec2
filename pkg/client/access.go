package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
)

// Key is a named API key.
type Key struct {
	Name string `json:"name"`
	// Role is read, operate or administer.
	Role      string `json:"role"`
	CreatedAt Time   `json:"createdAt"`
	CreatedBy string `json:"createdBy"`
	// Secret is the key itself. Only the answer to its creation has it.
	Secret string `json:"key,omitempty"`
}

// KeyRequest asks for a new key.
type KeyRequest struct {
	Name string `json:"name"`
	Role string `json:"role"`
}

// Keys lists the named keys.
func (c *Client) Keys(ctx context.Context) iter.Seq2[Key, error] {
	return list[Key](ctx, c, "/keys", url.Values{})
}

// CreateKey makes a key.
func (c *Client) CreateKey(ctx context.Context, request KeyRequest) (Key, error) {
	return call[Key](ctx, c, http.MethodPost, "/keys", request)
}

// RevokeKey ends a key and its console sessions, on every scheduler.
func (c *Client) RevokeKey(ctx context.Context, name string) (Key, error) {
	return call[Key](ctx, c, http.MethodDelete, "/keys/"+url.PathEscape(name), nil)
}

// AuditEntry is one request to change something.
type AuditEntry struct {
	At Time `json:"at"`
	// Key is the key's name, and Via is api or console.
	Key     string `json:"key"`
	Via     string `json:"via"`
	Address string `json:"address"`
	// Request is the method and the path, and Options the parts of the body that cannot hold a secret.
	Request string          `json:"request"`
	Options json.RawMessage `json:"options"`
	// Status is the answer's. It is 0 while the request runs, and stays so if its scheduler is lost.
	Status int    `json:"status"`
	Result string `json:"result"`
}

// Audit lists the audit log, the latest entry first.
func (c *Client) Audit(ctx context.Context) iter.Seq2[AuditEntry, error] {
	return list[AuditEntry](ctx, c, "/audit", url.Values{})
}
