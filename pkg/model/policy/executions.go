package policy

import (
	"fmt"

	"go.yaml.in/yaml/v4"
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

func hasExecutions(r *Rule) bool { return r.Executions != nil }
func hasOverlap(r *Rule) bool    { return r.Overlap != "" }

func (r *reader) executions(n *yaml.Node) *Executions {
	bound := &Executions{Concurrency: 1}
	r.fields(n, "executions", fields{
		"key":         func(n *yaml.Node) { bound.Key = r.key(n) },
		"concurrency": func(n *yaml.Node) { bound.Concurrency = r.count(n) },
		"onFailure":   func(n *yaml.Node) { bound.Hold = choice(r, n, "continue", "hold") == "hold" },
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
