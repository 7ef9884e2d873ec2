package client

import (
	"context"
	"encoding/json"
	"net/http"
)

// EndWaitRequest has an execution go on from the Wait node that it stands at.
type EndWaitRequest struct {
	// Node, if set, is the Wait node that is meant. With it, a repeated request cannot end another node's wait.
	Node string `json:"node,omitempty"`
	// Query and Body stand for those of the call that the node waits for.
	Query  json.RawMessage `json:"query,omitempty"`
	Body   json.RawMessage `json:"body,omitempty"`
	Reason string          `json:"reason,omitempty"`
}

// WaitEnded names the wait that was ended.
type WaitEnded struct {
	ID   ID     `json:"id"`
	Node string `json:"node"`
	// Pending is true if no worker has taken the request yet. The first that does ends the wait, unless it is over by then.
	Pending bool `json:"pending"`
}

// EndWait resumes an execution that stands at a Wait node. It fails with ErrConflict if it stands at none.
func (c *Client) EndWait(ctx context.Context, id ID, request EndWaitRequest) (WaitEnded, error) {
	return call[WaitEnded](ctx, c, http.MethodPost, executionPath(id)+"/resume", request)
}
