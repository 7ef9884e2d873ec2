package n8n

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
)

// Workflow is a workflow in n8n.
type Workflow struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Active    bool      `json:"active"`
	Archived  bool      `json:"isArchived"`
	CreatedAt time.Time `json:"createdAt"`
	Tags      []Tag     `json:"tags"`
	// Source is all that n8n said, as workflow.FromValue takes it. Its nodes are
	// the latest saved; those that triggers run are under "activeVersion".
	Source *item.Object `json:"-"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (w *Workflow) UnmarshalJSON(data []byte) (err error) {
	type fields Workflow
	w.Source, err = decode(data, (*fields)(w))
	return err
}

func workflowPath(id string) string { return "/workflows/" + url.PathEscape(id) }

// Workflows lists the workflows whose names hold a text, which may be empty.
func (c *Client) Workflows(ctx context.Context, name string) iter.Seq2[Workflow, error] {
	return client.List[Workflow](ctx, c.api, "/workflows", map[string]string{"name": name})
}

// Workflow returns a workflow.
func (c *Client) Workflow(ctx context.Context, id string) (Workflow, error) {
	return client.Call[Workflow](ctx, c.api, http.MethodGet, workflowPath(id), nil)
}

// CreateWorkflow adds an inactive workflow. n8n needs name, nodes, connections
// and settings, and refuses the further keys that an export has.
func (c *Client) CreateWorkflow(ctx context.Context, definition *item.Object) (Workflow, error) {
	return client.Call[Workflow](ctx, c.api, http.MethodPost, "/workflows", definition)
}

// UpdateWorkflow replaces a workflow's definition, which is as CreateWorkflow takes it.
func (c *Client) UpdateWorkflow(ctx context.Context, id string, definition *item.Object) error {
	_, err := client.Call[struct{}](ctx, c.api, http.MethodPut, workflowPath(id), definition)
	return err
}

// Activate turns a workflow's triggers on. It fails with client.ErrConflict if one of its webhooks is taken.
func (c *Client) Activate(ctx context.Context, id string) (Workflow, error) {
	return client.Call[Workflow](ctx, c.api, http.MethodPost, workflowPath(id)+"/activate", struct{}{})
}

// ActivateVersion is Activate for one version, which need not be the latest saved. An empty id means the latest.
func (c *Client) ActivateVersion(ctx context.Context, id, versionID string) (Workflow, error) {
	return client.Call[Workflow](ctx, c.api, http.MethodPost, workflowPath(id)+"/activate", client.PublishRequest{VersionID: versionID})
}

// Deactivate turns a workflow's triggers off.
func (c *Client) Deactivate(ctx context.Context, id string) (Workflow, error) {
	return client.Call[Workflow](ctx, c.api, http.MethodPost, workflowPath(id)+"/deactivate", struct{}{})
}

// DeleteWorkflow removes a workflow, active or not, with its executions.
func (c *Client) DeleteWorkflow(ctx context.Context, id string) error {
	_, err := client.Call[struct{}](ctx, c.api, http.MethodDelete, workflowPath(id), nil)
	return err
}
