package runner

import (
	"context"
	"slices"
	"sync"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// Policies is how a process applies the policy file and operators' pauses.
type Policies struct {
	Source PolicySource
	// IgnoreQueues is for a process that is the whole fleet.
	IgnoreQueues bool

	// templates maps the text of a key's expression to its *expr.Template.
	templates sync.Map
}

// PolicySource is a process's copy of what is in force.
type PolicySource interface {
	InForce() policy.InForce
	// Sync brings the copy up to date.
	Sync(context.Context) error
}

// What else can befall a call, besides a gate.Reason or a gate.Change.
const (
	eventPaused    = "paused"
	eventRejected  = "circuit_open"
	eventKeyReused = "key_reused"
)

// Holds reports whether a pause is in force at this moment.
func (p *Policies) Holds(ctx context.Context, pause string) (bool, error) {
	err := p.Source.Sync(ctx)
	return slices.Contains(p.Source.InForce().Pauses, pause), err
}

func (e *Environment) inForce() policy.InForce {
	if e.Policies == nil {
		return policy.InForce{}
	}
	return e.Policies.Source.InForce()
}

func (e *Environment) rulesAt(plan *engine.Plan, n *engine.Node) policy.Rules {
	return e.rulesFor(plan, n.Node)
}

func (e *Environment) rulesFor(plan *engine.Plan, n *workflow.Node) policy.Rules {
	file := e.inForce().File
	if file == nil {
		return nil
	}
	return file.At(nodetype.PlaceOf(plan.Workflow, n))
}

// GivesBusinessKeys reports whether a rule in force gives the writes of a workflow's node business keys.
func (e *Environment) GivesBusinessKeys(plan *engine.Plan, name string) bool {
	n := plan.Compiled(name)
	return n != nil && slices.ContainsFunc(e.rulesAt(plan, n), func(rule *policy.Rule) bool {
		return rule.Idempotency != nil && rule.Idempotency.Key != nil
	})
}
