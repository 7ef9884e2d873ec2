package history

import (
	"context"
	"maps"
	"slices"

	"github.com/belay-engine/belay/pkg/pb"
)

// Causes are the nodes at which executions have failed and the codes that they failed with, each sorted.
type Causes struct{ Nodes, Codes []string }

// ExecutionCauses returns those of a workflow's latest executions that failed or were stopped. An empty id stands for every workflow.
func (h *History) ExecutionCauses(ctx context.Context, workflowID string) (Causes, error) {
	return h.executions.causes(ctx, Filter{WorkflowID: workflowID, Statuses: []pb.Status{pb.Status_STATUS_ERROR, pb.Status_STATUS_CANCELED}})
}

// LetterCauses is ExecutionCauses for open dead letters.
func (h *History) LetterCauses(ctx context.Context, workflowID string) (Causes, error) {
	return h.letters.causes(ctx, Filter{WorkflowID: workflowID})
}

func (x *index) causes(ctx context.Context, filter Filter) (Causes, error) {
	nodes, codes, read := map[string]bool{}, map[string]bool{}, 0
	err := x.scan(ctx, filter, func(s *pb.Summary) bool {
		nodes[s.Node], codes[s.ErrorCode] = true, true
		read++
		return read < mostEndedCounted
	})
	delete(nodes, "")
	delete(codes, "")
	return Causes{slices.Sorted(maps.Keys(nodes)), slices.Sorted(maps.Keys(codes))}, err
}
