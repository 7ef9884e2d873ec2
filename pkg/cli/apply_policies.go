package cli

import (
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/client"
)

// applyWithPolicies deploys the policies once the exports are known to be good, and before any of them can run.
func applyWithPolicies(r *remote, request client.ApplyRequest, policyPath string, mayRemove bool) (changes client.Changes, err error) {
	if policyPath == "" {
		return r.Apply(r.ctx, request)
	}
	file, err := readPolicyFile(policyPath)
	if err != nil {
		return changes, err
	}
	rehearsal, check := request, client.PoliciesRequest{Source: &file.Source, DryRun: true}
	rehearsal.DryRun = true
	if changes, err = r.Apply(r.ctx, rehearsal); err != nil {
		return changes, err
	}
	saved, err := r.SavePolicies(r.ctx, check)
	if err != nil {
		return changes, err
	}
	// A policy file that is applied by itself is meant for the whole server.
	if !mayRemove && len(request.Workflows) > 0 && warnOfOthersRules(r, saved.Rules, changes.Changes[:len(request.Workflows)]) {
		r.note("A server has one policy file. Copy those rules into %s, or apply with --remove-rules.", policyPath)
		if !request.DryRun {
			return changes, errNothingChanged
		}
	}
	missing, err := variablesMissingInRules(r, file.Rules, request.Variables)
	if err != nil {
		return changes, err
	}
	if saved.Notes = missing; request.DryRun {
		return client.Changes{Changes: append(changes.Changes, saved)}, nil
	}
	if saved, err = r.SavePolicies(r.ctx, client.PoliciesRequest{Source: &file.Source}); err != nil {
		return changes, err
	}
	if changes, err = r.Apply(r.ctx, request); err != nil {
		return changes, err
	}
	// Which rules match nothing can be told only now that the exports are in.
	checked, err := r.SavePolicies(r.ctx, check)
	saved.Notes = slices.Concat(checked.Notes, missing)
	return client.Changes{Changes: append(changes.Changes, saved)}, err
}

// warnOfOthersRules names each rule that workflows outside an apply would lose, and reports whether there is any.
func warnOfOthersRules(r *remote, rules []client.RuleChange, applied []client.Change) (found bool) {
	for _, rule := range rules {
		var others []string
		for _, w := range rule.LostBy {
			if !slices.ContainsFunc(applied, func(c client.Change) bool { return c.ID == w.ID }) {
				others = append(others, titled(w.Name, w.ID))
			}
		}
		if others != nil {
			found = true
			r.note("Rule %q would be taken from workflows that are not being applied: %s.", rule.Name, strings.Join(others, ", "))
		}
	}
	return found
}

func printRuleChanges(r *remote, rules []client.RuleChange) {
	for i, rule := range rules {
		if i == 0 {
			r.say("")
		}
		r.say("Rule %q: %s", rule.Name, rule.Action)
		for _, detail := range rule.Details {
			r.say("  %s", detail)
		}
	}
}
