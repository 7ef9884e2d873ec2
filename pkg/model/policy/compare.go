package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The ways in which a new file can differ in a rule.
const (
	RuleAdded   = "added"
	RuleChanged = "changed"
	RuleRemoved = "removed"
)

// Difference is what a new file does to one rule. Before or After is nil if that file lacks the rule.
type Difference struct {
	Name, Action  string
	Before, After *Rule
	// Details say in words what the rule sets, or what changes in it.
	Details []string
}

// Compare returns the rules that a new file adds and changes, in its order, and then those that it removes. Either file may be nil.
func Compare(before, after *File) (differences []Difference) {
	old, next := cmp.Or(before, &File{}).Rules, cmp.Or(after, &File{}).Rules
	// Of each setting the first rule governs, so a rule that passes another changes too.
	unmet := old.where(func(r *Rule) bool { return next.named(r.Name) != nil })
	for _, rule := range next {
		d := Difference{Name: rule.Name, Action: RuleAdded, Before: old.named(rule.Name), After: rule}
		d.Details = changedSettings(d.Before, rule)
		if d.Before != nil {
			d.Action = RuleChanged
			if unmet[0] != d.Before {
				d.Details = append(d.Details, fmt.Sprintf("now comes before %q", unmet[0].Name))
			}
			unmet = unmet.where(func(r *Rule) bool { return r != d.Before })
		}
		if d.Details != nil {
			differences = append(differences, d)
		}
	}
	for _, rule := range old {
		if next.named(rule.Name) == nil {
			differences = append(differences, Difference{Name: rule.Name, Action: RuleRemoved, Before: rule, Details: changedSettings(nil, rule)})
		}
	}
	return differences
}

func (rules Rules) named(name string) *Rule {
	if at := slices.IndexFunc(rules, func(r *Rule) bool { return r.Name == name }); at >= 0 {
		return rules[at]
	}
	return nil
}

// changedSettings describes all of a rule if there was none before.
func changedSettings(before, after *Rule) (details []string) {
	old := map[string]string{}
	for _, setting := range before.withMatch() {
		old[setting.Name] = setting.Value
	}
	for _, setting := range after.withMatch() {
		switch was, had := old[setting.Name]; {
		case before == nil:
			details = append(details, setting.Name+": "+setting.Value)
		case !had || was != setting.Value:
			details = append(details, fmt.Sprintf("%s: %s -> %s", setting.Name, cmp.Or(was, "none"), setting.Value))
		}
		delete(old, setting.Name)
	}
	for _, setting := range before.withMatch() {
		if _, isGone := old[setting.Name]; isGone {
			details = append(details, fmt.Sprintf("%s: %s -> none", setting.Name, setting.Value))
		}
	}
	return details
}

func (r *Rule) withMatch() []Setting {
	if r == nil {
		return nil
	}
	return append([]Setting{{r, "match", r.Match.String()}}, r.Settings()...)
}

func (m Match) String() string {
	var parts []string
	for i, patterns := range [][]string{m.Workflows, m.Nodes, m.Types, m.Hosts} {
		if patterns != nil {
			parts = append(parts, fmt.Sprintf("%s %q", [...]string{"workflow", "node", "type", "host"}[i], patterns))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "everything")
}
