package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
)

// Workflow is a deployed workflow, with the content of its latest version.
type Workflow struct {
	ID          string          `json:"id"`
	Name        string          `json:"name"`
	Description json.RawMessage `json:"description"`
	Active      bool            `json:"active"`
	// ActiveVersionID is the published version, and VersionID the latest.
	ActiveVersionID *string         `json:"activeVersionId"`
	VersionID       string          `json:"versionId"`
	VersionCounter  int             `json:"versionCounter"`
	CreatedAt       Time            `json:"createdAt"`
	UpdatedAt       Time            `json:"updatedAt"`
	TriggerCount    int             `json:"triggerCount"`
	Nodes           json.RawMessage `json:"nodes"`
	Connections     json.RawMessage `json:"connections"`
	Settings        json.RawMessage `json:"settings"`
	StaticData      json.RawMessage `json:"staticData"`
	PinData         json.RawMessage `json:"pinData,omitempty"`
	ActiveVersion   *Version        `json:"activeVersion"`
	Tags            []Tag           `json:"tags"`
	IsArchived      bool            `json:"isArchived"`
	// DelegatedNodes names the nodes of the latest version that the user's n8n runs.
	DelegatedNodes []string `json:"delegatedNodes,omitempty"`

	// n8n has these, and Belay leaves them empty.
	SourceWorkflowID *string     `json:"sourceWorkflowId"`
	Meta             *struct{}   `json:"meta"`
	NodeGroups       [0]struct{} `json:"nodeGroups"`
	Shared           [0]struct{} `json:"shared"`
}

// Version is one saved version of a workflow. In a list it has no content.
type Version struct {
	VersionID  string `json:"versionId"`
	WorkflowID string `json:"workflowId"`
	CreatedAt  Time   `json:"createdAt"`
	UpdatedAt  Time   `json:"updatedAt"`
	// Authors is the name of the API key that saved it.
	Authors     string          `json:"authors"`
	Name        *string         `json:"name"`
	Description *string         `json:"description"`
	Active      bool            `json:"active"`
	NodeGroups  [0]struct{}     `json:"nodeGroups"`
	Nodes       json.RawMessage `json:"nodes,omitempty"`
	Connections json.RawMessage `json:"connections,omitempty"`
	Settings    json.RawMessage `json:"settings,omitempty"`
}

func workflowPath(id string) string { return "/workflows/" + url.PathEscape(id) }

// Workflows lists the workflows whose names hold a text, in the order of their ids.
func (c *Client) Workflows(ctx context.Context, name string) iter.Seq2[Workflow, error] {
	return list[Workflow](ctx, c, "/workflows", queryOf(map[string]string{"name": name}))
}

// Workflow returns a workflow.
func (c *Client) Workflow(ctx context.Context, id string) (Workflow, error) {
	return call[Workflow](ctx, c, http.MethodGet, workflowPath(id), nil)
}

// Versions lists a workflow's versions, newest first.
func (c *Client) Versions(ctx context.Context, id string) iter.Seq2[Version, error] {
	return list[Version](ctx, c, workflowPath(id)+"/versions", url.Values{})
}

// PublishRequest names the version to publish; without one, it is the latest.
type PublishRequest struct {
	VersionID string `json:"versionId,omitempty"`
	// Name and Description are kept with the version.
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
}

// Publish makes a version the one that triggers run.
func (c *Client) Publish(ctx context.Context, id string, request PublishRequest) (Workflow, error) {
	return call[Workflow](ctx, c, http.MethodPost, workflowPath(id)+"/publish", request)
}

// Unpublish turns a workflow's triggers off.
func (c *Client) Unpublish(ctx context.Context, id string) (Workflow, error) {
	return call[Workflow](ctx, c, http.MethodPost, workflowPath(id)+"/unpublish", nil)
}

// Rollback publishes the version that was published before the present one.
func (c *Client) Rollback(ctx context.Context, id string) (Workflow, error) {
	return call[Workflow](ctx, c, http.MethodPost, workflowPath(id)+"/rollback", nil)
}

// DeleteWorkflow removes a workflow and its executions. Its dead letters stay.
func (c *Client) DeleteWorkflow(ctx context.Context, id string) (Workflow, error) {
	return call[Workflow](ctx, c, http.MethodDelete, workflowPath(id), nil)
}
