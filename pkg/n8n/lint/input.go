package lint

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

var (
	// readsRequest matches a part of the webhook's item, or the whole of it, in an expression or as a field's name.
	readsRequest = pattern(`(?m)(\.|\[['"]|^)(body|query|params)\b|[{,]\s*body\s*[,}]|\$json\s*[)}]|^autoMapInputData$`)
	checksInCode = pattern(`\b(throw|raise)\b|\bif\b|\.filter\(`)
)

// validation looks for a path from a webhook to a call that uses the request and passes no check.
func (c *checker) validation(webhook *workflow.Node) {
	if !nodetype.Is(webhook, "webhook") {
		return
	}
	untilChecked := func(n *workflow.Node) []*workflow.Node {
		if nodetype.Has(n, nodetype.Condition) || nodetype.Is(n, "executeWorkflow") || nodetype.Has(n, nodetype.Script) && checksInCode().MatchString(c.texts[n]) {
			return nil
		}
		return next(n)
	}
	readers := slices.DeleteFunc(walk(next(webhook), untilChecked), func(n *workflow.Node) bool {
		return !readsRequest().MatchString(c.texts[n])
	})
	for _, n := range walk(readers, untilChecked) {
		if effectOf(n) != local {
			c.report(n, UnvalidatedInput, "Check the required fields with an If first, and send its false branch to Stop And Error.",
				"What a caller sends to %q reaches this call unchecked.", webhook.Name)
			return
		}
	}
}
