package runner

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/worker/gate"
)

// doGoverned is Do under rules or pauses. A call that must wait does so before
// its intent is recorded, so it spends no try and leaves no doubt.
func (t *try) doGoverned(op node.Operation) ([]byte, error) {
	t.host = strings.ToLower(op.Host)
	rules := t.step.rules.Calling(t.host)
	settings := rules.Idempotency().Idempotency
	if settings != nil && settings.Safe && op.Effect == node.Write {
		op.Effect = node.Idempotent
	}
	recorded, wanted, err := t.nextOperation(op.Summary, op.Effect)
	if err != nil {
		return nil, err
	}
	wanted.Hash = hash(op.Request...)
	if settings != nil && recorded.GetState() == pb.Operation_STATE_UNSPECIFIED {
		if err := t.chooseKey(wanted, settings); err != nil {
			t.record(engine.Cleared(wanted, recorded.GetGeneration())) // an item's slots have no gaps
			return nil, err
		}
	}
	verdict, err := t.decide(recorded, wanted)
	if err != nil || verdict.Action == engine.Skip {
		return nil, err
	}
	intent := verdict.Operation
	if verdict.Action == engine.Reuse {
		return t.outcome(intent)
	}
	if err := t.checkPause(); err != nil {
		return nil, err
	}
	state := t.runner.State
	call := gate.Call{
		ID: fmt.Sprint(journal.Key(state.Start.Root, journal.SlotOf(intent.Slot), 0), " ", intent.Try), Host: t.host, Rules: rules,
		Claim: t.claim(intent, settings), LongestRetryAfter: t.runner.env.Limits.RetryAfter,
	}
	if call.Claim == nil && !slices.ContainsFunc(rules, (*policy.Rule).Gates) {
		if err := t.commitVerdict(verdict); err != nil {
			return nil, err
		}
		return t.transmit(intent, op.Send)
	}
	pass, err := t.enter(call)
	if err != nil {
		return t.turnedAway(intent, pass, err)
	}
	defer pass.Close(t.Ctx)
	return t.sendThrough(pass, recorded, verdict, op.Send)
}

func (t *try) checkPause() error {
	pausedBy := t.runner.pauseOf(t.host)
	if pausedBy == "" {
		return nil
	}
	t.notify(eventPaused, "", 0)
	t.pause = &pause{unit: t.unit, due: time.Now(), gated: true, pausedBy: pausedBy}
	return node.ErrSuspended
}

// enter sits out short waits, which saves running the node's function again. After an error the pass is closed.
func (t *try) enter(call gate.Call) (*gate.Pass, error) {
	for waited := time.Duration(0); ; {
		pass := gate.Open(t.runner.env.Policies.Store, call)
		pass.Changed = func(rule string, change gate.Change) { t.notify(string(change), rule, 0) }
		err := pass.Enter(t.Ctx)
		if err == nil {
			return pass, nil
		}
		pass.Close(t.Ctx)
		wait, waits := errors.AsType[*gate.Wait](err)
		if !waits {
			return pass, err
		}
		t.notify(string(wait.Reason), wait.Rule, wait.For)
		if waited += wait.For; waited > shortWait || wait.Polls && t.runner.stalled(t.step) > shortWait || !t.sleep(wait.For) {
			return pass, t.suspend(wait)
		}
		if err := t.checkPause(); err != nil {
			return pass, err
		}
	}
}

// sleep reports false if it was cut short.
func (t *try) sleep(wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return true
	case <-t.Ctx.Done():
	case <-t.runner.drain:
	}
	return false
}

func (t *try) suspend(wait *gate.Wait) error {
	if t.Ctx.Err() != nil {
		return context.Cause(t.Ctx)
	}
	t.pause = &pause{unit: t.unit, due: time.Now().Add(wait.For), gated: true, polls: wait.Polls}
	return node.ErrSuspended
}

// turnedAway records an outcome that the gate gave, so that the node gets the same one if it runs again.
func (t *try) turnedAway(intent *pb.Operation, pass *gate.Pass, err error) ([]byte, error) {
	if done, ok := errors.AsType[*gate.Done](err); ok {
		t.notify(eventKeyReused, pass.Rules.Idempotency().Name, 0)
		succeeded := engine.Succeeded(intent, done.SealedResult)
		t.record(succeeded)
		return t.outcome(succeeded)
	}
	if failure, ok := errors.AsType[*fault.Error](err); ok && t.Ctx.Err() == nil {
		if failure.Code == fault.CircuitOpen {
			t.notify(eventRejected, pass.Rules.Breaker().Name, 0)
		}
		intent.InDoubt = intent.InDoubt || failure.Code == fault.OutcomeUnknown
		t.runner.mu.Lock()
		defer t.runner.mu.Unlock()
		t.runner.State.RecordOperation(engine.Failed(intent, t.runner.State.Mask.EncodeError(failure)))
	}
	return nil, err
}

func (t *try) sendThrough(pass *gate.Pass, recorded *pb.Operation, verdict engine.Verdict, send sender) ([]byte, error) {
	r, intent := t.runner, verdict.Operation
	intent.InDoubt = intent.InDoubt || pass.InheritsDoubt()
	if err := t.commitVerdict(verdict); err != nil {
		return nil, err
	}
	if err := t.depart(pass); err != nil {
		// Nothing has left, so the slot goes back to what it was.
		t.record(cmp.Or(recorded, engine.Cleared(intent, intent.Generation)))
		r.mu.Lock()
		r.commitSoon()
		r.mu.Unlock()
		return nil, err
	}
	if err := r.ensureLease(); err != nil {
		return nil, fault.Fatal(fault.Internal, "%v", err)
	}
	pass.Sending(t.Ctx)
	result, err := t.transmit(intent, send)

	r.mu.Lock()
	t.step.passed = time.Now()
	sealed := r.State.Operation(journal.SlotOf(intent.Slot)).SealedResult
	r.mu.Unlock()
	var failure *fault.Error
	if t.pause != nil { // postponed
		failure = &fault.Error{Delivery: fault.Unsent}
	} else if err != nil {
		failure = sendFailure(t.Ctx, err)
	}
	pass.Finish(t.Ctx, sealed, failure)
	return result, err
}

// depart waits a little for a window that calls behind their time have filled, and then goes to the back of the line.
func (t *try) depart(pass *gate.Pass) error {
	for waited := time.Duration(0); ; {
		err := pass.Depart(t.Ctx)
		wait, waits := errors.AsType[*gate.Wait](err)
		if !waits {
			return err
		}
		if waited += wait.For; wait.Polls || waited > shortWait || !t.sleep(wait.For) {
			t.notify(string(wait.Reason), wait.Rule, wait.For)
			if err := pass.Requeue(t.Ctx); err != nil {
				return err
			}
			return t.suspend(wait)
		}
	}
}

// stalled is how long it has been since a call of the step got through.
func (r *Runner) stalled(s *step) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Since(s.passed)
}

// holdBack queues a unit that waits at a gate. Those after it wait too, unless the node runs its items side by side.
func (s *step) holdBack(p *pause) {
	s.pausedBy = cmp.Or(s.pausedBy, p.pausedBy)
	if !s.Node.Program.Parallel {
		s.queue.blocker = p
		return
	}
	s.queue.gated++
	heap.Push(&s.queue.timed, p)
}
