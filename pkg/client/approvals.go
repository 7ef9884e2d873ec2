package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
)

// Approval is a tool's call that waits for an operator. Its SubNode is the tool's node.
type Approval struct {
	// ID stands for this call with these arguments, and for no other.
	ID           string `json:"id"`
	ExecutionID  ID     `json:"executionId"`
	WorkflowID   string `json:"workflowId"`
	WorkflowName string `json:"workflowName"`
	Labels       Labels `json:"labels,omitempty"`
	Place
	// Tool is the name that the model used. Arguments are whole, with secrets masked.
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Rule      string          `json:"rule"`
	AskedAt   Time            `json:"askedAt"`
	// ExpiresAt, if set, is when it counts as declined.
	ExpiresAt Time `json:"expiresAt"`
}

// DecisionRequest is the body of a request to approve or decline.
type DecisionRequest struct {
	// Reason goes on the record. The model is told that of a call which is declined.
	Reason string `json:"reason,omitempty"`
}

// Decided is the call that was approved or declined.
type Decided struct {
	Approval
	Approved bool `json:"approved"`
	// Pending is true if no worker has taken the request yet. The first that does acts on it, unless the call has been answered by then.
	Pending bool `json:"pending"`
}

// Approvals lists the calls that wait for an operator, those of the newest execution first. It takes no Node or Code.
func (c *Client) Approvals(ctx context.Context, filter Filter) iter.Seq2[Approval, error] {
	return list[Approval](ctx, c, "/approvals", filter.query("since", "until"))
}

func approvalPath(id string) string { return "/approvals/" + url.PathEscape(id) }

// Approval returns a call that waits for an operator.
func (c *Client) Approval(ctx context.Context, id string) (Approval, error) {
	return call[Approval](ctx, c, http.MethodGet, approvalPath(id), nil)
}

// Approve lets a call be made. It fails with ErrConflict if the call no longer waits.
func (c *Client) Approve(ctx context.Context, id, reason string) (Decided, error) {
	return call[Decided](ctx, c, http.MethodPost, approvalPath(id)+"/approve", DecisionRequest{reason})
}

// Decline has a call fail without being made. It fails with ErrConflict if the call no longer waits.
func (c *Client) Decline(ctx context.Context, id, reason string) (Decided, error) {
	return call[Decided](ctx, c, http.MethodPost, approvalPath(id)+"/decline", DecisionRequest{reason})
}
