package policy

import (
	"math"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/belay-engine/belay/pkg/model/yamlfile"
)

// Approval says whether a tool's calls wait for an operator.
type Approval struct {
	// Needed is false in a rule that exempts tools from a later one.
	Needed bool
	// Within, unless 0, is how long a call waits before it counts as declined.
	Within time.Duration
}

// Approval returns the rule that makes a tool's calls wait, or nil.
func (rules Rules) Approval() *Rule {
	for _, r := range rules {
		if !hasApproval(r) {
			continue
		}
		if r.Approval.Needed {
			return r
		}
		break
	}
	return nil
}

// Tokens returns the rule that caps an execution's tokens. Its Tokens is 0 if there is none.
func (rules Rules) Tokens() Rule { return rules.First(hasTokens) }

func hasApproval(r *Rule) bool { return r.Approval != nil }
func hasTokens(r *Rule) bool   { return r.Tokens > 0 }

func (r *reader) tokens(n *yaml.Node) int { return r.Whole(n, 1, math.MaxInt32) }

func (r *reader) approval(n *yaml.Node) *Approval {
	if n.Kind == yaml.ScalarNode {
		return &Approval{Needed: r.Truth(n)}
	}
	approval := &Approval{Needed: true}
	r.Fields(n, "approval", yamlfile.Fields{
		"within": func(n *yaml.Node) { approval.Within = yamlfile.Parsed(&r.Reader, n, ParseDuration) },
	})
	return approval
}

func (a *Approval) String() string {
	switch {
	case !a.Needed:
		return "not needed"
	case a.Within == 0:
		return "by an operator, with no time limit"
	}
	return "by an operator, within " + FormatDuration(a.Within)
}
