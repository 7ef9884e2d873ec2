package client

import (
	"context"
	"encoding/json"
	"net/http"
)

// ApplyRequest deploys workflow exports under their own ids.
type ApplyRequest struct {
	Workflows []json.RawMessage `json:"workflows"`
	// Variables are created or changed before any workflow is. Their changes follow those of the workflows.
	Variables map[string]string `json:"variables,omitempty"`
	// Publish also publishes the exports that say they are inactive.
	Publish bool `json:"publish,omitempty"`
	DryRun  bool `json:"dryRun,omitempty"`
}

// ImportRequest stores credentials under their own ids.
type ImportRequest struct {
	Credentials []NewCredential `json:"credentials"`
	DryRun      bool            `json:"dryRun,omitempty"`
}

// Change is what became of a workflow, a credential, a variable or the policy file.
type Change struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Action is created, updated, published, unchanged or skipped.
	Action    string   `json:"action"`
	Published bool     `json:"published,omitempty"`
	Notes     []string `json:"notes,omitempty"`
	// Rules are those that a policy file adds, changes and removes.
	Rules []RuleChange `json:"rules,omitempty"`
}

// Changes are in the order of the request's list.
type Changes struct {
	Changes []Change `json:"changes"`
}

// Apply checks all the exports and then deploys them. If any is wrong, nothing changes and the *Error lists the problems.
func (c *Client) Apply(ctx context.Context, request ApplyRequest) (Changes, error) {
	return call[Changes](ctx, c, http.MethodPost, "/workflows/apply", request)
}

// Deploy is Apply that publishes every export. Deploying the same exports again changes nothing.
func (c *Client) Deploy(ctx context.Context, exports ...json.RawMessage) ([]Change, error) {
	applied, err := c.Apply(ctx, ApplyRequest{Workflows: exports, Publish: true})
	return applied.Changes, err
}

// Import is Apply for credentials.
func (c *Client) Import(ctx context.Context, request ImportRequest) (Changes, error) {
	return call[Changes](ctx, c, http.MethodPost, "/credentials/import", request)
}
