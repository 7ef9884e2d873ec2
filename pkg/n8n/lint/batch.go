package lint

import (
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

var (
	listOperation = pattern(`^(getAll|getMany|list|search|select|read|find)$`)
	returnsMapped = pattern(`(?m)^return\s+[\w$.()'"\[\] ]*[\w)\]]\.(map|flatMap)\(`)
)

// makesMany reports whether a node is known to give a list of items.
func makesMany(n *workflow.Node) bool {
	switch operation := nodetype.Operation(n); {
	case nodetype.Has(n, nodetype.Splits):
		return true
	case nodetype.Is(n, "itemLists"):
		return operation == "splitOutItems"
	case nodetype.Is(n, "extractFromFile", "spreadsheetFile"):
		return operation == "csv" || operation == "xlsx" || operation == "xls" || operation == "fromFile"
	case nodetype.Has(n, nodetype.Script):
		return returnsMapped().MatchString(textOf(n))
	default:
		return effectOf(n) == reads && listOperation().MatchString(operation) && n.Parameters.Get("limit") != item.Number(1)
	}
}

// mayMakeOne reports whether a batch may end at a node.
func mayMakeOne(n *workflow.Node) bool {
	if nodetype.Is(n, "limit") {
		return number(n.Parameters.Get("maxItems"), 1) <= 1
	}
	return n.ExecuteOnce || nodetype.Has(n, nodetype.Gathers)
}

// batchedNodes does not follow error outputs: when a failed item cannot be set aside, stopping is right.
func batchedNodes(w *workflow.Workflow) map[*workflow.Node]*workflow.Node {
	batched := map[*workflow.Node]*workflow.Node{}
	for _, source := range w.Nodes {
		if source.Disabled || !makesMany(source) {
			continue
		}
		walk(afterSuccess(source), func(n *workflow.Node) []*workflow.Node {
			if batched[n] != nil || mayMakeOne(n) {
				return nil
			}
			batched[n] = source
			return afterSuccess(n)
		})
	}
	return batched
}

func (c *checker) batch(n *workflow.Node) {
	// A database writes the whole batch or none of it, unless told otherwise.
	atomic := nodetype.Has(n, nodetype.Database) && item.At(n.Parameters, "options", "queryBatching") != item.String("independently")
	if source := c.batched[n]; source != nil && effectOf(n) != local && n.OnError == workflow.Stop && !atomic {
		c.report(n, FragileBatch, "Set On Error to Continue (using error output), and log or report the items that leave by it.",
			"It runs for each item from %q, and one that fails stops them all.", source.Name)
	}
}
