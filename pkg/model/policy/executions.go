package policy

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/belay-engine/belay/pkg/model/yamlfile"
)

// Executions bounds the open executions of a workflow, or those of each key.
type Executions struct {
	// Key is nil if the bound is on the workflow as a whole.
	Key         Key
	Concurrency int
	// Hold makes a dead letter keep its execution's place until it is resolved or discarded.
	Hold bool
}

// Overlap says what becomes of a schedule's tick while an earlier tick's execution is open.
type Overlap string

// The choices. Without a rule, AllowOverlap holds.
const (
	AllowOverlap Overlap = "allow"
	SkipOverlap  Overlap = "skip"
	QueueOverlap Overlap = "queue"
)

// Executions returns the rule that bounds a workflow's executions. Its Executions is nil if there is none. The file may be nil.
func (f *File) Executions(workflowID, workflowName string) Rule {
	if f == nil {
		return Rule{}
	}
	return f.Rules.First(func(r *Rule) bool { return hasExecutions(r) && selects(r.Match.Workflows, workflowID, workflowName) })
}

// Overlap returns the rule that governs a schedule's ticks. Its Overlap is "" if there is none.
func (rules Rules) Overlap() Rule { return rules.First(hasOverlap) }

// KeepsApart reports whether a schedule's executions run one at a time.
func (o Overlap) KeepsApart() bool { return o == SkipOverlap || o == QueueOverlap }

// Orders reports whether any rule can make an execution wait in a line. The file may be nil.
func (f *File) Orders() bool {
	return f != nil && slices.ContainsFunc(f.Rules, (*Rule).Orders)
}

// Orders reports whether the rule can make an execution wait in a line.
func (r *Rule) Orders() bool { return hasExecutions(r) || r.Overlap.KeepsApart() }

// OrderKeys returns the expressions by which a rule orders executions and shares its limits.
func (r *Rule) OrderKeys() Key {
	if r.Executions == nil {
		return r.Share
	}
	return slices.Concat(r.Executions.Key, r.Share)
}

func hasExecutions(r *Rule) bool { return r.Executions != nil }
func hasOverlap(r *Rule) bool    { return r.Overlap != "" }

func (r *reader) executions(n *yaml.Node) *Executions {
	bound := &Executions{Concurrency: 1}
	r.Fields(n, "executions", yamlfile.Fields{
		"key":         func(n *yaml.Node) { bound.Key = r.key(n) },
		"concurrency": func(n *yaml.Node) { bound.Concurrency = r.count(n) },
		"onFailure":   func(n *yaml.Node) { bound.Hold = yamlfile.Choice(&r.Reader, n, "continue", "hold") == "hold" },
	})
	return bound
}

func (e *Executions) String() string {
	text := fmt.Sprintf("%d open at a time", e.Concurrency)
	if e.Key != nil {
		text += " for each " + e.Key.String()
	}
	if e.Hold {
		text += "; a dead letter holds its place"
	}
	return text
}
