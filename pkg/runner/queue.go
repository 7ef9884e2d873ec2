package runner

import (
	"cmp"

	"github.com/belay-engine/belay/pkg/engine"
)

// queueOf returns the queue whose workers run a node, or "" for the one on which the execution started.
func (r *Runner) queueOf(n *engine.Node) string { return n.Queue }

// belongsElsewhere reports whether the execution must move before it can run a
// node of that queue. Stops and signals arrive on the queue where it started,
// so this is asked before every step.
func (r *Runner) belongsElsewhere(queue string) bool {
	return cmp.Or(queue, r.State.Start.Queue) != r.Queue
}
