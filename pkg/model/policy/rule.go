package policy

import (
	"net"
	"slices"
	"strings"
	"time"
)

// File is a policy file. It never changes once read.
type File struct {
	Source string
	Rules  Rules
}

// Rules are in the file's order. Of each setting the first rule that has it
// governs, except for limits, all of which hold.
type Rules []*Rule

// Rule is some settings and the work that they apply to. What it does not set is nil or zero.
type Rule struct {
	Name  string
	Line  int
	Match Match

	Retry       *Retry
	Idempotency *Idempotency
	// Deduplicate gives a webhook call's key.
	Deduplicate Key
	Rate        *Rate
	Concurrency int
	Breaker     *Breaker
	Keep        Keep
	Queue       string
	Events      Events
	Executions  *Executions
	Overlap     Overlap
	// Share gives the keys among which the rule's limits are divided.
	Share  Key
	Undo   *Undo
	Labels Labels
	// Tokens caps what the models of one execution may use.
	Tokens   int
	Approval *Approval
}

// Match selects work by all of its lists that are set, and by any pattern in each. In a pattern, * stands for any text.
type Match struct{ Workflows, Nodes, Types, Credentials, Hosts []string }

// narrowsWorkflow reports whether it selects less than whole workflows.
func (m Match) narrowsWorkflow() bool {
	return m.Nodes != nil || m.Types != nil || m.Credentials != nil || m.Hosts != nil
}

// Idempotency says how a node's writes are told apart from their repeats.
type Idempotency struct {
	// Safe declares the writes safe to repeat.
	Safe bool
	// Header, if set, carries the key in place of Idempotency-Key, or is NoHeader.
	Header string
	// Key, if set, is the business key. Nodes share keys only if they name the same Scope.
	Key   Key
	Scope string
	// Remember is how long a key stands for its effect.
	Remember time.Duration
	// ReuseChanged gives the first result also to another request under the same key.
	ReuseChanged bool
}

// NoHeader is the Header that sends no key.
const NoHeader = "none"

// DefaultRemember is how long a business key lasts unless its rule says otherwise.
const DefaultRemember = 30 * day

// Key is a list of expressions whose values together identify something.
type Key []Expression

// Expression is the text of one {{ }}.
type Expression struct {
	Source string
	Line   int
}

// Rate is the most calls in any stretch of time of that length.
type Rate struct {
	Calls int
	Per   time.Duration
}

// Breaker stops the calls to a host that keeps failing.
type Breaker struct {
	// Failures in a row open it, for OpenFor at a time.
	Failures int
	OpenFor  time.Duration
	On       Failures
	// Wait makes calls wait for it to close, instead of failing.
	Wait bool
}

// Keep says which handled failures give a dead letter.
type Keep string

// The choices. Without a rule, KeepUnconnected holds.
const (
	KeepUnconnected Keep = "unconnected"
	KeepAll         Keep = "all"
	KeepNone        Keep = "none"
)

// Place is a node of a workflow.
type Place struct {
	WorkflowID, WorkflowName, Node, Type string
	// Credentials holds the id, the name and the type of each of the node's.
	Credentials []string
}

// At returns the rules that can apply to a node, whichever host it calls. The file may be nil.
func (f *File) At(place Place) Rules {
	if f == nil {
		return nil
	}
	return f.Rules.where(func(r *Rule) bool {
		return selects(r.Match.Workflows, place.WorkflowID, place.WorkflowName) && selects(r.Match.Nodes, place.Node) &&
			selects(r.Match.Types, place.Type, ShortType(place.Type)) && selects(r.Match.Credentials, place.Credentials...)
	})
}

// ShortType is a node's type without its package.
func ShortType(nodeType string) string { return nodeType[strings.LastIndexByte(nodeType, '.')+1:] }

// WorkflowQueue returns the queue that a rule gives a workflow as a whole, or "". The file may be nil.
func (f *File) WorkflowQueue(id, name string) string {
	whole := f.At(Place{WorkflowID: id, WorkflowName: name}).where(func(r *Rule) bool { return r.Match.Nodes == nil && r.Match.Types == nil })
	return whole.Queue()
}

// Calling narrows a node's rules to a host, which is "" for work that calls none.
func (rules Rules) Calling(host string) Rules {
	return rules.where(func(r *Rule) bool { return r.Match.Hosts == nil || MatchesHost(r.Match.Hosts, host) })
}

// MatchesHost reports whether a host, with or without a port, fits any pattern. One that names no port fits every port.
func MatchesHost(patterns []string, host string) bool {
	if host == "" {
		return false
	}
	host = strings.ToLower(host)
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		return selects(patterns, host)
	}
	name = strings.TrimSuffix(name, ".")
	return selects(patterns, name, net.JoinHostPort(name, port))
}

func (rules Rules) where(keep func(*Rule) bool) (kept Rules) {
	for _, r := range rules {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// First returns the first rule that has a setting, or else one that sets nothing.
func (rules Rules) First(has func(*Rule) bool) Rule {
	if at := slices.IndexFunc(rules, has); at >= 0 {
		return *rules[at]
	}
	return Rule{}
}

// Retry returns the rules' retry policy, or else the node's own.
func (rules Rules) Retry(own Retry) Retry {
	if retry := rules.First(hasRetry).Retry; retry != nil {
		return *retry
	}
	return own
}

// Idempotency returns the rule that governs keys. Its Idempotency is nil if there is none.
func (rules Rules) Idempotency() Rule { return rules.First(hasIdempotency) }

// Deduplicate returns the key of a webhook's calls, or nil.
func (rules Rules) Deduplicate() Key { return rules.First(hasDeduplicate).Deduplicate }

// Breaker returns the rule whose breaker governs. Its Breaker is nil if there is none.
func (rules Rules) Breaker() Rule { return rules.First(hasBreaker) }

// Keep returns which handled failures are kept, or "" if no rule says.
func (rules Rules) Keep() Keep { return rules.First(hasKeep).Keep }

// Queue returns the queue that a rule names, or "".
func (rules Rules) Queue() string { return rules.First(hasQueue).Queue }

func hasRetry(r *Rule) bool       { return r.Retry != nil }
func hasIdempotency(r *Rule) bool { return r.Idempotency != nil }
func hasDeduplicate(r *Rule) bool { return r.Deduplicate != nil }
func hasBreaker(r *Rule) bool     { return r.Breaker != nil }
func hasKeep(r *Rule) bool        { return r.Keep != "" }
func hasQueue(r *Rule) bool       { return r.Queue != "" }

// Gates reports whether calls under the rule must ask the fleet before they leave.
func (r *Rule) Gates() bool { return r.PacesCalls() || r.WatchesHosts() }

// WatchesHosts reports whether the rule keeps a state for each host that it matches: a breaker's, and any wait that the host asks for.
func (r *Rule) WatchesHosts() bool {
	return r.Match.Hosts != nil || r.Match.Credentials != nil || r.Breaker != nil
}

// PacesCalls reports whether the rule limits how often calls leave, or how many are under way.
func (r *Rule) PacesCalls() bool { return r.Rate != nil || r.Concurrency > 0 }

func selects(patterns []string, names ...string) bool {
	for _, pattern := range patterns {
		for _, name := range names {
			if fits(pattern, name) {
				return true
			}
		}
	}
	return patterns == nil
}

// fits knows only *, so that brackets and slashes in a node's name stand for themselves.
func fits(pattern, name string) bool {
	part, pattern, wild := strings.Cut(pattern, "*")
	name, found := strings.CutPrefix(name, part)
	if !wild {
		return found && name == ""
	}
	for found {
		if part, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(name, part)
		}
		_, name, found = strings.Cut(name, part)
	}
	return false
}
