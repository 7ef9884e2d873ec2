package client

import (
	"context"
	"net/http"
)

// Undo is the taking back of what one item wrote in a node.
type Undo struct {
	// WorkflowName is that of a sub-workflow if the write was made there.
	WorkflowName string `json:"workflowName"`
	Place
	// Key and Summary are those of the write, and By is the node that starts the branch which takes it back.
	Key     string    `json:"key"`
	Summary string    `json:"summary"`
	By      string    `json:"by"`
	State   UndoState `json:"state"`
	Error   *Failure  `json:"error,omitempty"`
}

// UndoState is how an undo stands.
type UndoState string

// The states. After NotUndone the write stands. HalfUndone failed after a write of its own had taken effect, or may have.
const (
	UndoDue    UndoState = "due"
	Undone     UndoState = "undone"
	NotUndone  UndoState = "failed"
	HalfUndone UndoState = "half done"
)

// Undo takes back the writes of a dead letter that rules cover, and takes up the undos that failed.
// Of the options, LoadWorkflow, SkipChanged and Confirm apply. The letter stays open.
func (c *Client) Undo(ctx context.Context, id ID, request ReplayRequest) (Replay, error) {
	return call[Replay](ctx, c, http.MethodPost, letterPath(id)+"/undo", request)
}

// UndoAll is Undo for many dead letters, which it goes through as ReplayAll does.
func (c *Client) UndoAll(ctx context.Context, request ReplayAllRequest, watch func(Progress)) (Progress, error) {
	return c.follow(ctx, "/dead-letters/undo", request, watch)
}
