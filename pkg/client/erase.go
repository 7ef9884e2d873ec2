package client

import (
	"context"
	"net/http"
)

// EraseRequest selects the executions to erase.
type EraseRequest struct {
	// Where is a label, as in "order=1234". It is required.
	Where  string `json:"where"`
	DryRun bool   `json:"dryRun,omitempty"`
}

// Erased is what an erasure removed, or for a dry run would.
type Erased struct {
	Executions  int `json:"executions"`
	DeadLetters int `json:"deadLetters"`
	// Stopped counts the executions that were open, and InDoubt the writes in doubt that the dead letters held.
	Stopped int `json:"stopped"`
	InDoubt int `json:"inDoubt"`
	// NotUndone counts the writes whose undos the dead letters held as failed.
	NotUndone int `json:"notUndone"`
	// Pending names the streams whose files may still hold the data. The schedulers clean them once the older work in them is done.
	Pending []string `json:"pending"`
	// Remains has a sentence for each copy in the stores that Belay does not or cannot remove.
	Remains []string `json:"remains"`
}

// Erase removes the executions that have a label, with their replays, sub-workflows, error workflows and
// dead letters, and takes their bytes out of the stores' files. It stops those that are open.
func (c *Client) Erase(ctx context.Context, request EraseRequest) (Erased, error) {
	return call[Erased](ctx, c, http.MethodPost, "/executions/erase", request)
}
