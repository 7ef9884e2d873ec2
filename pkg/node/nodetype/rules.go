package nodetype

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

// RulesFor returns the rules that can apply to a node, as far as its export tells. The file may be nil.
// Host, if set, is the one that it calls. While that is not known, the rules for every host are among them.
func RulesFor(file *policy.File, w *workflow.Workflow, n *workflow.Node, host string) (rules policy.Rules, hostKnown bool) {
	rules = file.At(PlaceOf(w, n))
	if host = cmp.Or(host, FixedHost(n)); host == "" && MayCall(n) {
		return rules, false
	}
	return rules.Calling(host), true
}

// Governs reports whether a rule, which may be nil, can apply to any node of a workflow.
func Governs(rule *policy.Rule, w *workflow.Workflow) bool {
	alone := &policy.File{Rules: policy.Rules{rule}}
	return rule != nil && slices.ContainsFunc(w.Nodes, func(n *workflow.Node) bool {
		rules, _ := RulesFor(alone, w, n, "")
		return rules != nil
	})
}

// IdleRules returns the rules that match no node of any of the workflows, as one with a misspelt name would.
// Only a schedule counts for a rule that sets nothing but overlap, and only a tool for a pattern that sets nothing but approval.
// Hosts are left aside, since a credential or a page's address can name one that no export does.
func IdleRules(file *policy.File, workflows []*workflow.Workflow) policy.Rules {
	idle := &policy.File{Rules: slices.Clone(file.Rules)}
	for _, w := range workflows {
		for _, n := range w.Nodes {
			matched := idle.At(PlaceOf(w, n))
			idle.Rules = slices.DeleteFunc(idle.Rules, func(rule *policy.Rule) bool {
				needsSchedule := rule.Overlap != "" && len(rule.Settings()) == 1
				needsTool := rule.Approval != nil && len(rule.Settings()) == 1 && !names(rule, n)
				return slices.Contains(matched, rule) && (!needsSchedule || IsSchedule(n)) && (!needsTool || IsTool(n))
			})
		}
	}
	return idle.Rules
}

// IsSchedule reports whether a node starts executions by the clock.
func IsSchedule(n *workflow.Node) bool { return Has(n, Trigger) && Has(n, Clock) }

// BrokenUndo is a rule whose undo cannot run in a workflow that it governs.
type BrokenUndo struct {
	Rule *policy.Rule
	Why  error
}

// BrokenUndos returns each such rule once.
func BrokenUndos(file *policy.File, w *workflow.Workflow) (broken []BrokenUndo) {
	for _, n := range w.Nodes {
		rules := file.At(PlaceOf(w, n))
		at := slices.IndexFunc(rules, func(rule *policy.Rule) bool { return rule.Undo != nil })
		if at < 0 || slices.ContainsFunc(broken, func(b BrokenUndo) bool { return b.Rule == rules[at] }) {
			continue
		}
		why := w.CheckBranchStart(rules[at].Undo.Node)
		if len(n.Serves) > 0 {
			why = fmt.Errorf("node %q of workflow %q is a sub-node, whose writes count as those of %q", n.Name, w.Name, n.Serves[0].Name)
		}
		if why != nil {
			broken = append(broken, BrokenUndo{rules[at], why})
		}
	}
	return broken
}

// IsTool reports whether a node is attached to another as its tool.
func IsTool(n *workflow.Node) bool { return n.ServesAs("ai_tool") }

// ApprovalRule returns the rule that makes a node's calls wait for an operator, or nil. The file may be nil.
func ApprovalRule(file *policy.File, w *workflow.Workflow, n *workflow.Node) *policy.Rule {
	return file.At(PlaceOf(w, n)).Approval()
}

// MisplacedApproval returns the rule that asks for approval of a node by its name or type although it is no tool, or nil.
func MisplacedApproval(file *policy.File, w *workflow.Workflow, n *workflow.Node) *policy.Rule {
	if rule := ApprovalRule(file, w, n); rule != nil && !IsTool(n) && names(rule, n) {
		return rule
	}
	return nil
}

// names reports whether a rule spells out a node's name or type, where a pattern could take it in by chance.
func names(rule *policy.Rule, n *workflow.Node) bool {
	return slices.Contains(rule.Match.Nodes, n.Name) || slices.Contains(rule.Match.Types, n.Type) || slices.Contains(rule.Match.Types, Name(n))
}

// PlaceOf returns what rules match a node by.
func PlaceOf(w *workflow.Workflow, n *workflow.Node) policy.Place {
	return policy.Place{WorkflowID: w.ID, WorkflowName: w.Name, Node: n.Name, Type: n.Type, Credentials: credentialsOf(n)}
}

// CalleeOf returns what pauses match a node's call to a host by. The host may be "".
func CalleeOf(n *workflow.Node, host string) policy.Callee {
	return policy.Callee{Host: host, Type: n.Type, Credentials: credentialsOf(n)}
}

func credentialsOf(n *workflow.Node) (names []string) {
	for credentialType, ref := range n.Credentials {
		names = append(names, credentialType, cmp.Or(ref.ID, credentialType), cmp.Or(ref.Name, credentialType))
	}
	return names
}
