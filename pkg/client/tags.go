package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
)

// Tag is a name by which workflows and executions are grouped.
type Tag struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	CreatedAt Time   `json:"createdAt"`
	UpdatedAt Time   `json:"updatedAt"`
}

// Tags lists the tags, in the order of their names.
func (c *Client) Tags(ctx context.Context) iter.Seq2[Tag, error] {
	return list[Tag](ctx, c, "/tags", url.Values{})
}

// TagWorkflow replaces a workflow's tags. Only their ids count.
func (c *Client) TagWorkflow(ctx context.Context, id string, tags ...Tag) ([]Tag, error) {
	return call[[]Tag](ctx, c, http.MethodPut, workflowPath(id)+"/tags", append([]Tag{}, tags...))
}
