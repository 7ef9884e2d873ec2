package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// sender is the one path on which anything leaves: a decision, a gate, a committed intent, the request, and its outcome.
type sender struct {
	ops  *operations
	keys businessKeys
}

// send is node.Operation's Send.
type send = func(ctx context.Context, key string) ([]byte, error)

// Alongside implements node.Host.
func (s *sender) Alongside() { s.ops.reading.alongside = true }

// IsPaused implements node.Host.
func (s *sender) IsPaused(host string) bool {
	return s.ops.pauseOf(policy.Callee{Host: strings.ToLower(host)}) != ""
}

// Do implements node.Host.
func (s *sender) Do(op node.Operation) ([]byte, error) {
	o := s.ops
	o.host, o.along = strings.ToLower(op.Host), op.Along
	rules := o.rules.Calling(o.host)
	settings := idempotencyOf(rules)
	request, err := o.next(pb.Operation_KIND_CALL, op.Summary, engine.EffectUnder(settings, op.Effect))
	if err != nil {
		return nil, err
	}
	request.Wanted.Hash, request.Wanted.Delegated = hash(op.Request...), op.Delegated
	request.Wanted.SeveralEffects = op.SeveralEffects
	if err := s.keys.apply(request.Request, settings); err != nil {
		o.record(engine.Cleared(request.Wanted, request.Recorded.GetGeneration())) // an item's slots have no gaps
		return nil, err
	}
	if o.env.DryRun != nil && op.Effect != node.Read {
		op.Send, op.Remote = s.withheld(op), nil
	}
	if o.env.StandIn != nil && !op.Internal {
		op.Send, op.Remote = o.env.StandIn(Outgoing{op, o.state.Start, o.plan, o.node, request.Wanted}), nil
	}
	if op.Remote != nil {
		return s.doRemote(request, op, rules)
	}
	if op.FollowsUp {
		rules = nil
	}
	return s.carryOut(request, request.Decide(), rules, op.Send)
}

// withheld shows a write in place of sending it.
func (s *sender) withheld(op node.Operation) send {
	return func(context.Context, string) ([]byte, error) {
		o := s.ops
		o.env.DryRun(o.recorder.hide(op.Summary), o.recorder.hide(string(bytes.Join(op.Request, []byte("\n")))))
		return nil, nil
	}
}

// carryOut does what a verdict says. A call that must wait does so before its
// intent is recorded, so it spends no try and leaves no doubt.
func (s *sender) carryOut(request request, verdict engine.Verdict, rules policy.Rules, send send) ([]byte, error) {
	o, intent := s.ops, verdict.Operation
	if err := o.admit(request, verdict); err != nil {
		return nil, err
	}
	o.reused = verdict.Action == engine.Reuse
	if o.reused || verdict.Action == engine.Skip {
		return o.result(intent)
	}
	way := passage{ops: o}
	if err := way.enter(intent, rules); err != nil {
		return way.turnedAway(intent, err)
	}
	defer way.close()
	if err := s.commit(verdict); err != nil {
		return nil, err
	}
	if err := way.depart(); err != nil {
		// Nothing has left, so the slot goes back to what it was.
		o.recorder.recordSoon(cmp.Or(request.Recorded, engine.Cleared(intent, intent.Generation)))
		return nil, err
	}
	ctx := o.span.sendContext()
	if intent.KeyHeader != "" {
		ctx = node.WithKeyHeader(ctx, intent.KeyHeader)
	}
	result, err := send(ctx, o.state.Key(intent))
	outcome, failure := s.outcome(intent, result, err)
	o.recorder.recordSoon(outcome)
	way.finish(outcome.SealedResult, failure)
	if o.hold != nil {
		return nil, node.ErrSuspended
	}
	return result, err
}

// commit returns once an operation that is to be sent may be.
func (s *sender) commit(verdict engine.Verdict) error {
	o := s.ops
	switch isTurn := o.at.Turn != nil && !engine.IsWrite(verdict.Operation); {
	case verdict.Action != engine.Send:
		o.span.event("sent again after a lost worker")
	case isTurn: // it is asked again whether or not its intent was saved
		return ledgerFailure(o.recorder.recordBeside(verdict.Operation))
	default:
		o.record(verdict.Operation)
	}
	return ledgerFailure(o.recorder.commitIntent())
}

// ledgerFailure ends a try whose runner can no longer write. It is never recorded.
func ledgerFailure(err error) error {
	if err == nil {
		return nil
	}
	return fault.Fatal(fault.Internal, "%v", err)
}

// outcome returns the state that a request's result or error leaves its operation in, and the failure if it is one.
func (s *sender) outcome(intent *pb.Operation, result []byte, err error) (*pb.Operation, *fault.Error) {
	o := s.ops
	if err == nil {
		var sealed []byte
		if result != nil {
			sealed = o.env.Keyring.Seal(result)
		}
		return engine.Succeeded(intent, sealed), nil
	}
	if postponed, ok := errors.AsType[*node.Postponed](err); ok {
		_ = o.suspend(engine.HoldForPostponed(postponed))
		cause := fault.From(postponed.Cause)
		// A 429 behind it still holds the fleet back from that host.
		return engine.Postponed(intent, o.recorder.encodeError(cause)), &fault.Error{Delivery: fault.Unsent, Status: cause.Status, RetryAfter: cause.RetryAfter}
	}
	failure := engine.SendFailure(err, context.Cause(o.at.Ctx))
	return engine.Failed(intent, o.recorder.encodeError(failure)), failure
}
