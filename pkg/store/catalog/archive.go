package catalog

import (
	"context"

	"github.com/belay-engine/belay/pkg/pb"
)

// Archive unpublishes a workflow, and keeps it from being changed, published or called. Its open executions go on.
func (c *Catalog) Archive(ctx context.Context, id string) (*pb.Workflow, error) {
	return c.changeWorkflow(ctx, id, func(w *pb.Workflow) error {
		setPublished(w, "")
		w.Archived = true
		return nil
	})
}

// Unarchive brings a workflow back, unpublished.
func (c *Catalog) Unarchive(ctx context.Context, id string) (*pb.Workflow, error) {
	return c.changeWorkflow(ctx, id, func(w *pb.Workflow) error {
		if !w.Archived {
			return refuse(ErrInvalid, "workflow %q is not archived", w.Name)
		}
		w.Archived = false
		return nil
	})
}

func checkNotArchived(w *pb.Workflow) error {
	if w.GetArchived() {
		return refuse(ErrInvalid, "workflow %q is archived", w.Name)
	}
	return nil
}
