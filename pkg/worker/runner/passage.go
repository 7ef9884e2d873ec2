package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/worker/gate"
)

// passage takes one call through the gate of its rules. If no rule gates the call, it has no pass and does nothing.
type passage struct {
	ops  *operations
	pass *gate.Pass
}

// open reports whether anything gates the call.
func (p *passage) open(intent *pb.Operation, rules policy.Rules) bool {
	o := p.ops
	if intent.BusinessKey == "" && !slices.ContainsFunc(rules, (*policy.Rule).Gates) {
		return false
	}
	call := gate.Call{
		ID: fmt.Sprint(ownerOf(o.state.Start, intent), " ", intent.Try), Host: cmp.Or(o.host, policy.ShortType(o.node.Type)), Rules: rules, Shares: o.shares,
		Claim: claimOf(o.state.Start, intent, idempotencyOf(rules)), LongestRetryAfter: o.env.Limits.RetryAfter, HasFallback: o.hasFallback,
	}
	p.pass = gate.Open(o.env.Ledger, call)
	p.pass.Changed = func(rule string, change gate.Change) { o.span.notify(string(change), rule, 0) }
	return true
}

// rejoin takes the place of enter for a call that left earlier, so that its outcome still counts for its rules.
func (p *passage) rejoin(intent *pb.Operation, rules policy.Rules) {
	if p.open(intent, rules) {
		p.pass.Rejoin(p.ops.at.Ctx, intent.InDoubt)
	}
}

func (p *passage) holdsPlaces() bool { return p.pass != nil && p.pass.HoldsPlaces() }

// enter sits out short waits, which saves running the node's function again. After an error the pass is closed.
func (p *passage) enter(intent *pb.Operation, rules policy.Rules) error {
	o := p.ops
	if !p.open(intent, rules) {
		return nil
	}
	for waited := time.Duration(0); ; p.pass = p.pass.Again() {
		err := p.pass.Enter(o.at.Ctx)
		if err == nil {
			intent.InDoubt = intent.InDoubt || p.pass.InheritsDoubt()
			return nil
		}
		p.close()
		wait, waits := errors.AsType[*gate.Wait](err)
		if !waits {
			return err
		}
		o.span.notify(string(wait.Reason), wait.Rule, wait.For)
		waited += wait.For
		stalled := wait.Polls && !wait.Stays && o.step.Stalled() > engine.ShortWait
		if waited > engine.ShortWait || stalled || !p.sleep(wait.For) {
			return p.suspend(wait)
		}
		if err := o.checkPause(); err != nil {
			return err
		}
	}
}

// turnedAway records an outcome that the gate gave, so that the node gets the same one if it runs again.
func (p *passage) turnedAway(intent *pb.Operation, err error) ([]byte, error) {
	o := p.ops
	if done, ok := errors.AsType[*gate.Done](err); ok {
		o.span.notify(eventKeyReused, p.pass.Rules.Idempotency().Name, 0)
		succeeded := engine.Succeeded(intent, done.SealedResult)
		succeeded.Reused = done.Reused
		o.record(succeeded)
		return o.result(succeeded)
	}
	if errors.Is(err, gate.ErrUndone) { // the request may hold its key, so the node must build it again
		next := engine.Cleared(intent, intent.Generation)
		next.BusinessGeneration = intent.BusinessGeneration + 1
		o.record(next)
		return nil, o.suspend(engine.Hold{Kind: engine.HoldForTime, Due: time.Now()})
	}
	if failure, ok := errors.AsType[*fault.Error](err); ok && o.at.Ctx.Err() == nil {
		if failure.Code == fault.CircuitOpen {
			o.span.notify(eventRejected, p.pass.Rules.Breaker().Name, 0)
		}
		intent.InDoubt = intent.InDoubt || failure.Code == fault.OutcomeUnknown
		o.record(engine.Failed(intent, o.recorder.encodeError(failure)))
	}
	return nil, err
}

// depart returns nil if the request must leave now. It waits a little for a window
// that calls behind their time have filled, and then goes to the back of the line.
func (p *passage) depart() error {
	if p.pass == nil {
		return nil
	}
	ctx := p.ops.at.Ctx
	for waited := time.Duration(0); ; {
		err := p.pass.Depart(ctx)
		if err == nil {
			break
		}
		wait, waits := errors.AsType[*gate.Wait](err)
		if !waits {
			return err
		}
		waited += wait.For
		if wait.Polls || waited > engine.ShortWait || !p.sleep(wait.For) {
			p.ops.span.notify(string(wait.Reason), wait.Rule, wait.For)
			if err := p.pass.Requeue(ctx); err != nil {
				return err
			}
			return p.suspend(wait)
		}
	}
	if err := p.ops.recorder.ensureLease(); err != nil {
		return ledgerFailure(err)
	}
	p.pass.Sending(ctx)
	return nil
}

// finish takes the outcome of a request that has left: its sealed result, or its failure.
func (p *passage) finish(sealedResult []byte, failure *fault.Error) {
	if o := p.ops; p.pass != nil {
		o.recorder.locked(func() { o.step.passed = time.Now() })
		p.pass.Finish(o.at.Ctx, sealedResult, failure)
	}
}

func (p *passage) close() {
	if p.pass != nil {
		p.pass.Close(p.ops.at.Ctx)
	}
}

// sleep reports false if it was cut short.
func (p *passage) sleep(wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return true
	case <-p.ops.at.Ctx.Done():
	case <-p.ops.drain:
	}
	return false
}

func (p *passage) suspend(wait *gate.Wait) error {
	if ctx := p.ops.at.Ctx; ctx.Err() != nil {
		return context.Cause(ctx)
	}
	hold := engine.Hold{Kind: engine.HoldForGate, Due: time.Now().Add(wait.For)}
	if wait.Polls {
		hold.Kind = engine.HoldForPoll
	}
	return p.ops.suspend(hold)
}
