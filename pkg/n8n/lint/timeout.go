package lint

import (
	"cmp"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// seconds stops at a century, so that no sum overflows.
func seconds(n float64) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(n, century) * float64(time.Second))
}

// waitOf is the seconds that a node waits if all its tries are used, as far as the export tells.
func (c *checker) waitOf(n *workflow.Node) float64 {
	span := func(amount item.Value, usualAmount float64, unit, usualUnit string) float64 {
		units := map[string]float64{"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400}
		return number(amount, usualAmount) * units[cmp.Or(unit, usualUnit)]
	}
	p := n.Parameters
	switch interval := cmp.Or(p.Text("resume"), "timeInterval") == "timeInterval"; {
	case n.Disabled:
	case !nodetype.Is(n, "wait"):
		if rules, _ := c.rulesOf(n); nodetype.MayCall(n) { // a rule for a whole workflow matches its If nodes too
			return retryWaits(rules.Retry(retryOf(n)))
		}
		return retryWaits(retryOf(n))
	case interval && n.Version < 1.1:
		return span(p.Get("amount"), 1, p.Text("unit"), "hours")
	case interval:
		return span(p.Get("amount"), 5, p.Text("unit"), "seconds")
	case item.Truthy(p.Get("limitWaitTime")) && p.Text("limitType") != "atSpecifiedTime":
		return span(p.Get("resumeAmount"), 1, p.Text("resumeUnit"), "hours")
	}
	return 0
}

// waits is the seconds spent waiting along a path, and the node that waits longest.
type waits struct {
	total   float64
	longest *workflow.Node
}

// slowestPath counts each node of a loop once.
func (c *checker) slowestPath(n *workflow.Node, known map[*workflow.Node]waits) waits {
	if path, seen := known[n]; seen {
		return path
	}
	known[n] = waits{}
	var slowest waits
	for _, later := range next(n) {
		if path := c.slowestPath(later, known); path.total > slowest.total {
			slowest = path
		}
	}
	own := c.waitOf(n)
	if slowest.total += own; slowest.longest == nil || own >= c.waitOf(slowest.longest) {
		slowest.longest = n
	}
	known[n] = slowest
	return slowest
}

func (c *checker) timeout(n *workflow.Node) {
	limit := cmp.Or(c.Settings.Timeout, c.options.Timeout)
	if limit <= 0 || !nodetype.Has(n, nodetype.Trigger) {
		return
	}
	if path := c.slowestPath(n, map[*workflow.Node]waits{}); seconds(path.total) >= limit {
		c.report(path.longest, ShortTimeout, "Raise Settings > Timeout Workflow, or shorten the waits.",
			"The waits and retries after %q take up to %v, and the workflow times out after %v.", n.Name, seconds(path.total), limit)
	}
}
