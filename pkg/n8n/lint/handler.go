package lint

import (
	"cmp"
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// errorWorkflow reports a missing error workflow at the workflow's trigger, and a silent one at its own Error Trigger.
func (c *checker) errorWorkflow(n *workflow.Node) {
	if n.Type == errorTrigger && !c.reachesSomeone(n, map[*workflow.Workflow]bool{}) {
		c.report(n, SilentErrorWorkflow, "Connect a node that a person reads, such as Slack, Send Email or PagerDuty.",
			"Nothing after the Error Trigger tells anyone of the failure.")
	}
	if n != c.trigger || c.Settings.ErrorWorkflow == "" && c.First(errorTrigger) != nil {
		return
	}
	const fix = "Choose a workflow that starts with an Error Trigger under Settings > Error Workflow."
	id := cmp.Or(c.Settings.ErrorWorkflow, c.options.DefaultErrorWorkflow)
	switch handler := c.byID[id]; {
	case id == "":
		c.report(n, NoErrorWorkflow, fix, "The workflow has no error workflow, so nobody hears of a failed run.")
	case handler == nil && c.options.Complete:
		c.report(n, NoErrorWorkflow, fix, "The error workflow %q does not exist.", id)
	case handler != nil && handler.First(errorTrigger) == nil:
		c.report(n, NoErrorWorkflow, fix, "The error workflow %q has no enabled Error Trigger.", handler.Name)
	}
}

var (
	scriptCall = pattern(`\bhelpers\.(httpRequest|request)`)
	expression = pattern(`\{\{`)
)

// reachesSomeone reports whether a node after a trigger can tell a person.
// A sub-workflow that is not among those checked gets the benefit of the doubt.
func (c *checker) reachesSomeone(trigger *workflow.Node, entered map[*workflow.Workflow]bool) bool {
	return slices.ContainsFunc(downstream(trigger), func(n *workflow.Node) bool {
		switch effect := effectOf(n); {
		case nodetype.Is(n, "executeWorkflow"):
			given := n.Parameters.Get("workflowId")
			child := c.byID[item.Text(cmp.Or(item.At(given, "value"), given))]
			if child == nil || entered[child] {
				return child == nil
			}
			entered[child] = true
			start := cmp.Or(child.First(nodetype.Base+"executeWorkflowTrigger"), child.First(nodetype.Base+"start"))
			return start != nil && c.reachesSomeone(start, entered)
		case nodetype.Has(n, nodetype.Script):
			return scriptCall().MatchString(textOf(n))
		case nodetype.Is(n, "httpRequest") && effect == reads: // some push services take a GET
			return expression().MatchString(textOf(n))
		default:
			return effect != local && effect != reads && !nodetype.Has(n, nodetype.Store)
		}
	})
}
