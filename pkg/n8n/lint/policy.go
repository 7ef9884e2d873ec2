package lint

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// rulesOf returns the rules that apply to a node for certain, and those that may, as its host is not known.
func (c *checker) rulesOf(n *workflow.Node) (certain, possible policy.Rules) {
	possible, hostKnown := nodetype.RulesFor(c.options.Policies[c.Workflow], c.Workflow, n, "")
	if hostKnown {
		return possible, possible
	}
	return possible.Calling(""), possible
}

// keptBy says which of a node's handled failures a rule sends to the dead letters, or is "" if none says.
func (c *checker) keptBy(n *workflow.Node) policy.Keep {
	_, possible := c.rulesOf(n)
	return possible.Keep()
}

// vouchesForRepeats reports whether a rule says that the API drops a repeat, or that one does no harm.
func vouchesForRepeats(rules policy.Rules) bool {
	settings := rules.Idempotency().Idempotency
	if settings == nil {
		return false
	}
	return settings.Safe || settings.Header != policy.NoHeader && (settings.Header != "" || settings.Key != nil)
}

// idleRules reports the rules of each policy file that govern no workflow, as a misspelt name would have it.
func idleRules(workflows []*workflow.Workflow, files map[*workflow.Workflow]*policy.File) (findings []Finding) {
	seen := map[*policy.File]bool{nil: true}
	for index, w := range workflows {
		file := files[w]
		if seen[file] {
			continue
		}
		seen[file] = true
		for _, rule := range nodetype.IdleRules(file, workflows) {
			findings = append(findings, Finding{
				Index: index, Line: rule.Line, Rule: IdleRule, Fix: "Correct the names under match, or remove the rule.",
				Problem: fmt.Sprintf("The rule %q matches no node of any workflow.", rule.Name),
			})
		}
	}
	return findings
}

// brokenUndos reports the rules whose undo names no node that can start a branch.
func brokenUndos(workflows []*workflow.Workflow, files map[*workflow.Workflow]*policy.File) (findings []Finding) {
	for index, w := range workflows {
		for _, broken := range nodetype.BrokenUndos(files[w], w) {
			findings = append(findings, Finding{
				Index: index, Line: broken.Rule.Line, Rule: BrokenUndo, Fix: "Name an enabled node of that workflow with no wire into it.",
				Problem: fmt.Sprintf("The rule %q cannot undo anything: %v.", broken.Rule.Name, broken.Why),
			})
		}
	}
	return findings
}
