package n8n

import (
	"context"
	"iter"
	"net/http"

	"github.com/belay-engine/belay/pkg/client"
)

// Tag is a label by which the editor's list of workflows can be filtered.
type Tag struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
}

// Tags lists the tags.
func (c *Client) Tags(ctx context.Context) iter.Seq2[Tag, error] {
	return client.List[Tag](ctx, c.api, "/tags", nil)
}

// CreateTag adds a tag. It fails with client.ErrConflict if the name is taken.
func (c *Client) CreateTag(ctx context.Context, name string) (Tag, error) {
	return client.Call[Tag](ctx, c.api, http.MethodPost, "/tags", Tag{Name: name})
}

// SetTags replaces a workflow's tags.
func (c *Client) SetTags(ctx context.Context, workflowID string, tags []Tag) error {
	ids := make([]Tag, len(tags))
	for i, tag := range tags {
		ids[i].ID = tag.ID // n8n refuses any other key
	}
	_, err := client.Call[[]Tag](ctx, c.api, http.MethodPut, workflowPath(workflowID)+"/tags", ids)
	return err
}
