package runner

import (
	"cmp"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
)

// queueOf returns the queue whose workers run a node, or "" for the one on which the execution started.
func (r *Runner) queueOf(n *engine.Node) string {
	if n.Queue != "" || r.env.Policies == nil || r.env.Policies.IgnoreQueues {
		return n.Queue
	}
	return r.rulesAt(n).Queue()
}

// startQueue returns the queue on which a workflow's executions start.
func (e *Environment) startQueue(plan *engine.Plan) string {
	if e.Policies == nil || e.Policies.IgnoreQueues {
		return journal.DefaultQueue
	}
	return cmp.Or(e.inForce().File.WorkflowQueue(plan.ID, plan.Name), journal.DefaultQueue)
}

// belongsElsewhere reports whether the execution must move before it can run a
// node of that queue. Stops and signals arrive on the queue where it started,
// so this is asked before every step.
func (r *Runner) belongsElsewhere(queue string) bool {
	return cmp.Or(queue, r.State.Start.Queue) != r.queue
}
