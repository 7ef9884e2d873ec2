package variable

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

var (
	// use matches $vars.name, with the bracket of a method's call, and $vars['name'], also in the JSON of parameters.
	use = regexp.MustCompile(`\$vars(?:\??\.(\w+)(\s*\()?|(?:\?\.)?\[\s*\\?["'](\w+)\\?["']\s*\])`)
	// unpacking matches the names in const {a, b: c} = $vars, and unpacked each of them.
	unpacking = regexp.MustCompile(`\{([^{}]*)\}\s*=\s*\$vars(?:[^.?\[\w]|$)`)
	unpacked  = regexp.MustCompile(`(?:^|,)(?:\s|\\[nrt])*([A-Za-z_]\w*)`)
)

// NamedIn returns the key of each variable that a text names.
func NamedIn(text string) (keys []string) {
	for _, match := range use.FindAllStringSubmatch(text, -1) {
		if isMethod := match[2] != ""; !isMethod {
			keys = append(keys, cmp.Or(match[1], match[3]))
		}
	}
	for _, list := range unpacking.FindAllStringSubmatch(text, -1) {
		for _, match := range unpacked.FindAllStringSubmatch(list[1], -1) {
			keys = append(keys, match[1])
		}
	}
	return keys
}

// shortfall notes each variable that is not set, with the first that reads it.
type shortfall struct {
	isSet func(key string) bool
	noted map[string]bool
	notes []string
}

func (s *shortfall) check(kind, name, text string) {
	for _, key := range NamedIn(text) {
		if !s.noted[key] && !s.isSet(key) {
			s.noted[key] = true
			s.notes = append(s.notes, fmt.Sprintf("%s %q reads $vars.%s, which is not set", kind, name, key))
		}
	}
}

// Missing returns a note for each variable that a workflow names and that is not set.
func Missing(w *workflow.Workflow, isSet func(key string) bool) []string {
	lacking := shortfall{isSet: isSet, noted: map[string]bool{}}
	for _, n := range w.Nodes {
		if !n.Disabled && n.Type != workflow.StickyNote {
			lacking.check("node", n.Name, item.JSON(n.Parameters))
		}
	}
	return lacking.notes
}

// MissingInRules is Missing for the expressions of rules.
func MissingInRules(rules policy.Rules, isSet func(key string) bool) []string {
	lacking := shortfall{isSet: isSet, noted: map[string]bool{}}
	for _, rule := range rules {
		for _, setting := range rule.Settings() {
			lacking.check("rule", rule.Name, setting.Value)
		}
	}
	return lacking.notes
}
