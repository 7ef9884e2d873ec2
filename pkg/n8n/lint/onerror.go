package lint

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

var counting = pattern(`(?im)runIndex|attempt|retr[yi]|tries|count|^(lte?|gte?|(smaller|larger)(Equal)?)$`)

func (c *checker) errorOutput(n *workflow.Node) {
	if n.OnError != workflow.ErrorOutput || n.IsSubNode() {
		return
	}
	if keep := c.keptBy(n); len(afterFailure(n)) == 0 && keep != policy.KeepAll && keep != policy.KeepUnconnected {
		c.report(n, UnconnectedErrorOutput, "Connect the error output, or set On Error to Stop Workflow.",
			"Failed items leave by an error output that leads nowhere, and the execution counts as a success.")
	}
	unbounded := walk(afterFailure(n), func(on *workflow.Node) []*workflow.Node {
		// Loop Over Items goes on with other items, and a condition that counts ends the circle.
		if nodetype.Is(on, "splitInBatches") || nodetype.Has(on, nodetype.Condition|nodetype.Script) && counting().MatchString(c.texts[on]) {
			return nil
		}
		return next(on)
	})
	if slices.Contains(unbounded, n) {
		c.report(n, ErrorCircle, "Use Retry On Fail instead, or put an If on $runIndex in the circle.",
			"The error output leads back to this node, so a lasting failure goes round without end.")
	}
}

// readsError matches the field `error` as a property, a quoted key, a destructured name or a field's name.
var readsError = pattern(`(?m)\.error\b\s*([^(\s]|$)|['"]error['"]|[{,]\s*error\s*[,}].*=|^error(\.|$)`)

func (c *checker) continued(n *workflow.Node) {
	if n.OnError != workflow.Continue || n.IsSubNode() || nodetype.Has(n, nodetype.Trigger) || c.keptBy(n) == policy.KeepAll {
		return
	}
	if !slices.ContainsFunc(downstream(n), func(later *workflow.Node) bool { return readsError().MatchString(c.texts[later]) }) {
		c.report(n, UncheckedContinue, "Add an If on {{ $json.error }}, or set On Error to Continue (using error output).",
			"A failed item goes on like a good one, and no later node looks at `error`.")
	}
}
