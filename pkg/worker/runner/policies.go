package runner

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/telemetry"
)

// Policies is how a process applies the policy file and operators' pauses.
type Policies struct {
	Source PolicySource
	Store  ledger.Shared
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

// notify counts what a rule or a pause did to a call, and notes it on the try's span.
func (t *try) notify(event, rule string, wait time.Duration) {
	t.runner.env.Metrics.Governed(rule, event)
	if t.runner.tracing.execution.IsSampled() {
		t.event("policy "+event, telemetry.Rule.String(rule), telemetry.PolicyWait.Int64(wait.Milliseconds()))
	}
}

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

func (r *Runner) rulesAt(n *engine.Node) policy.Rules {
	return r.env.inForce().File.At(policy.Place{WorkflowID: r.Plan.ID, WorkflowName: r.Plan.Name, Node: n.Name, Type: n.Type})
}

func (r *Runner) pauseOf(host string) string { return r.env.inForce().PauseOf(r.Plan.ID, host) }

func (r *Runner) isGoverned(s *step) bool { return s.rules != nil || r.env.inForce().Pauses != nil }

func (t *try) retryPolicy() policy.Retry {
	return t.step.rules.Calling(t.host).Retry(t.node.RetryPolicy())
}

// parkPaused parks with no wake-up, not even for the timeout. Lifting the pause sends one.
func (r *Runner) parkPaused(ctx context.Context, park *pb.Park) error {
	if r.callerWaits() {
		r.answer(r.env.SealResponse(node.Message(http.StatusAccepted, "The event was accepted, and its work is paused.")))
	}
	telemetry.Event(ctx, "paused", telemetry.Pause.String(telemetry.Text(park.PausedBy)))
	park.PausedAt = time.Now().UnixNano()
	return r.close(func() { r.State.RecordPark(park) }, true)
}

// discountPause moves the deadline by the time that the execution, or a sub-workflow that it awaited, was paused.
func (r *Runner) discountPause(paused time.Duration) {
	state := r.State
	if state.PausedAt != 0 {
		paused = max(paused, time.Since(time.Unix(0, state.PausedAt)))
	}
	if paused > 0 && !state.Deadline.IsZero() {
		r.mu.Lock()
		defer r.mu.Unlock()
		state.RecordDeadline(state.Deadline.Add(paused))
	}
}

// kept lists the handled failures that give a dead letter, or returns nil. The caller holds mu.
func (s *step) kept(mask *journal.Mask) (kept *pb.Kept) {
	for unit, result := range s.results {
		if result.Err == nil || !result.Keep || s.Redo != nil && !s.Redo.Onward {
			continue
		}
		if kept == nil {
			kept = journal.NewKept(s.run, result.Err, mask)
		}
		kept.Items = append(kept.Items, s.units[unit])
	}
	return kept
}
