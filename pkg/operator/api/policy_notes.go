package api

import (
	"context"
	"fmt"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// ruleNotes say where rules cannot do what they are for.
type ruleNotes []string

func (notes *ruleNotes) add(rule *policy.Rule, format string, args ...any) {
	*notes = append(*notes, fmt.Sprintf("line %d: rule %q ", rule.Line, rule.Name)+fmt.Sprintf(format, args...))
}

func (a *api) policyNotes(ctx context.Context, file *policy.File, deployed []*workflow.Workflow) (notes ruleNotes) {
	for _, rule := range nodetype.IdleRules(file, deployed) {
		notes.add(rule, "matches no node of any deployed workflow")
	}
	for _, w := range deployed {
		for _, broken := range nodetype.BrokenUndos(file, w) {
			notes.add(broken.Rule, "cannot undo anything: %v", broken.Why)
		}
		for _, n := range w.Nodes {
			if rule := nodetype.MisplacedApproval(file, w, n); rule != nil {
				notes.add(rule, "cannot make node %q of workflow %q wait for approval: it is no agent's tool", n.Name, w.Name)
			}
		}
		if plan, err := a.Catalog.Runnable(ctx, w.ID); err == nil { // one that cannot run has no rule to miss
			notes.addDelegated(file, w, plan)
		}
	}
	return notes
}

// addDelegated names the rules that do not reach into what n8n runs.
func (notes *ruleNotes) addDelegated(file *policy.File, w *workflow.Workflow, plan *engine.Plan) {
	ruleOf := func(n *workflow.Node) *policy.Rule { return nodetype.ApprovalRule(file, w, n) }
	for _, name := range plan.Delegated() {
		n := plan.Compiled(name)
		if tool, rule := n.ApprovalOutOfReach(ruleOf); tool != nil {
			notes.add(rule, "cannot make the tool %q of workflow %q wait for approval: n8n runs %q whole, so that node will fail", tool.Name, w.Name, name)
		}
		rules, _ := nodetype.RulesFor(file, w, n.Node, "")
		if rule := rules.Tokens(); rule.Tokens > 0 && n.HasSubNode(string(node.AsModel)) {
			notes.add(&rule, "cannot count the tokens of node %q of workflow %q, which n8n runs", name, w.Name)
		}
		if !nodetype.MayCall(n.Node) || nodetype.Has(n.Node, nodetype.Trigger) {
			continue
		}
		for _, rule := range rules {
			if why := outOfReach(rule, plan, n); why != "" {
				notes.add(rule, why, name, w.Name)
			}
		}
	}
}

// outOfReach says what a rule cannot do to the calls of a node that n8n runs, or is "". The text takes the names of the node and its workflow.
func outOfReach(rule *policy.Rule, plan *engine.Plan, n *engine.Node) string {
	governsCalls := rule.Gates() || rule.Retry != nil || rule.Idempotency != nil
	singlesOut := rule.Match.Nodes != nil || rule.Match.Types != nil || rule.Match.Credentials != nil || rule.Match.Hosts != nil
	hasKey := rule.Idempotency != nil && rule.Idempotency.Key != nil
	switch {
	case !delegate.IsCalled(plan, n):
		if governsCalls && singlesOut && n.IsSubNode() {
			return "cannot apply to node %q of workflow %q, which runs in n8n as a part of the node that it serves"
		}
	case rule.Match.Hosts != nil && !nodetype.ShowsHost(n.Node):
		return "cannot apply to node %q of workflow %q, which runs in n8n and does not show its host; match it by credential or type"
	case rule.Idempotency != nil && rule.Idempotency.Header != "" && rule.Idempotency.Header != policy.NoHeader:
		return "cannot add its header to the requests of node %q of workflow %q, which n8n makes"
	case (rule.PacesCalls() || hasKey) && delegate.SendsItemsTogether(n.Node):
		return "has node %q of workflow %q sent to n8n one item at a time; if it needs its items together, write `belay: batch` in its notes"
	}
	return ""
}
