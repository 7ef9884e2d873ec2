package engine

import (
	"math"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
)

// BrokenLimit returns the failure of work that must not begin, or nil.
func (a *Agenda) BrokenLimit(work *Work, limits *policy.Limits) *fault.Error {
	switch {
	case work.Seq-a.first >= limits.NodeRuns:
		return fault.Fatal(fault.Limit, "the execution reached the limit of %d node runs (BELAY_MAX_NODE_RUNS); is a loop endless?", limits.NodeRuns)
	case a.FailuresInARow(work.Node) >= limits.FailuresInARow:
		return fault.Fatal(fault.Limit, "node %q reached the limit of %d failures in a row (BELAY_MAX_FAILURES_IN_A_ROW); is its error output wired in a circle?",
			work.Node.Name, limits.FailuresInARow)
	}
	return nil
}

// CountsTowardsTree reports whether an execution's next sub-workflow is to be counted against the limit on descendants.
// A few in each of the first two levels go uncounted, at most a hundredth of the limit, so that ordinary trees cost no write.
func CountsTowardsTree(state *journal.State, limit int) bool {
	uncounted := int(math.Sqrt(float64(limit)/100)) - 1
	return state.Start.Depth >= 2 || state.Children >= uncounted
}
