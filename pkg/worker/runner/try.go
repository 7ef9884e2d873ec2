package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/telemetry"
)

// try is one call of a node's function. It is the node's Host and World.
type try struct {
	node.Context
	runner *Runner
	node   *engine.Node
	// step is nil outside a node's run, where there are no operations.
	step *step
	unit int
	// number counts the unit's tries from 1.
	number uint32
	// slot is that of the next operation, and tape what has been read since the last.
	slot journal.Slot
	tape tape
	effects
	// executionID is the one that the node's expressions see.
	executionID uint64
	// changed holds the recorded writes in whose place the node asked for another.
	changed []*pb.Operation
	// host is the one that the try last called, and keys are its item's business keys.
	host    string
	keys    []businessKey
	attempt attemptSpan

	// One of these is set unless the try succeeded.
	failure     *fault.Error
	pause       *pause
	interrupted bool
}

func (r *Runner) outsideStep(ctx context.Context, n *engine.Node) *try {
	t := &try{runner: r, node: n}
	t.Context = node.Context{Scope: expr.Scope{Execution: &r.scope, Ctx: ctx, Node: n.Node, World: t}, Config: n.Config, Host: t}
	return t
}

func (r *Runner) newTry(ctx context.Context, s *step, unit int) *try {
	t := r.outsideStep(ctx, s.Node)
	t.step, t.unit, t.slot = s, unit, s.slot(unit)
	t.RunIndex, t.Inputs, t.Sources, t.Index = int(s.run), s.inputs, s.Sources, int(s.units[unit])
	t.Started, t.staticData, t.customData = s.started, s.staticData, s.customData
	return t
}

// run makes the unit's next try, if the journal says that one is due.
func (t *try) run() *try {
	r, slot := t.runner, t.slot
	r.mu.Lock()
	tries, first := r.State.Tries(slot), r.State.Operation(slot)
	if last := tries.Last; last != nil && !last.Retried {
		t.failure, t.host = r.State.Mask.DecodeError(last.Error), last.Host
	}
	r.mu.Unlock()
	if t.failure != nil {
		return t
	}
	if last := tries.Last; last != nil {
		if due := time.Unix(0, last.Ended).Add(time.Duration(last.Delay)); due.After(time.Now()) {
			t.pause = &pause{unit: t.unit, due: due}
			return t
		}
	}
	t.number = tries.Failed + 1
	t.keepExecutionID(first)

	started := time.Now()
	t.readBusinessKeys()
	t.attempt.began = started
	defer t.endAttempt()
	err := t.call(t.function())
	switch {
	case t.pause != nil:
	case err != nil && t.Ctx.Err() != nil:
		t.interrupted = true
		if failure, _ := interruption(t.Ctx); failure != nil {
			t.recordAttempt(slot, started, failure, nil)
		}
	case err != nil:
		t.fail(slot, started, fault.From(err), tries)
	case tries.Last != nil && !tries.Recovered:
		t.recordAttempt(slot, started, nil, nil)
	}
	return t
}

func (t *try) function() func(*node.Context) error {
	if each := t.node.Program.Each; each != nil {
		return each
	}
	return t.node.Program.All
}

// keepExecutionID shows a replayed item the execution id that it first saw, so
// that a request which holds the id is the same request.
func (t *try) keepExecutionID(first *pb.Operation) {
	t.executionID = t.runner.State.Start.Id
	if id := first.GetExecution(); id != 0 && id != t.executionID {
		earlier := *t.Execution
		earlier.ID = journal.FormatID(id)
		t.Execution, t.executionID = &earlier, id
	}
}

// call runs a node's function. A panic fails this item and harms no other.
func (t *try) call(function func(*node.Context) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			start := t.runner.State.Start
			telemetry.Log(start.Id, start.Trace.GetSpan()).Error("a node panicked", "node", t.node.Name, "stack", string(debug.Stack()))
			err = &fault.Error{Code: fault.Internal, Message: fmt.Sprintf("internal error in %s: %v", t.node.Type, cause), Permanent: true}
		}
	}()
	if err = function(&t.Context); t.Err() != nil {
		return t.Err()
	}
	if errors.Is(err, node.ErrSuspended) && t.pause == nil {
		return fault.New(fault.Internal, "%s suspended itself with nothing to wait for", t.node.Type)
	}
	return err
}

func (t *try) fail(slot journal.Slot, started time.Time, failure *fault.Error, tries journal.Tries) {
	if failure.Node == "" {
		failure.Node = t.node.Name
	}
	spent := time.Since(time.Unix(0, cmp.Or(tries.Since, started.UnixNano())))
	delay, again := t.retryPolicy().Delay(int(t.number-tries.Forgiven), spent, failure, t.runner.env.Limits.RetryAfter)
	if !again {
		t.failure = failure
		t.recordAttempt(slot, started, failure, nil)
		return
	}
	t.pause = &pause{unit: t.unit, due: t.recordAttempt(slot, started, failure, &delay).Add(delay)}
}

// recordAttempt returns when the attempt ended. A nil delay means that no try follows.
func (t *try) recordAttempt(slot journal.Slot, started time.Time, failure *fault.Error, delay *time.Duration) time.Time {
	r, ended := t.runner, time.Now().Round(0)
	attempt := &pb.Attempt{Slot: slot.Encode(), Try: t.number, Started: started.UnixNano(), Ended: ended.UnixNano(), Host: t.host}
	if allowed := t.retryPolicy().Tries; allowed != policy.UntilBudget {
		attempt.Allowed = uint32(max(allowed, 1))
	}
	if delay != nil {
		attempt.Retried, attempt.Delay = true, int64(*delay)
	}
	r.mu.Lock()
	attempt.Error = r.State.Mask.EncodeError(failure)
	if failure != nil {
		t.forgetLastReads(slot)
	}
	r.State.RecordAttempt(attempt)
	r.mu.Unlock()
	t.observeAttempt(attempt)
	if r.env.Observer != nil {
		r.env.Observer.Attempted(r.State.Start, t.node, attempt)
	}
	return ended
}

// forgetLastReads lets the next try read again. A try that failed after a
// successful read failed on what it read, and would only do so again.
func (t *try) forgetLastReads(slot journal.Slot) {
	state := t.runner.State
	for _, op := range slices.Backward(state.ItemOperations(slot)) {
		if op.State == pb.Operation_STATE_UNSPECIFIED {
			continue
		}
		if node.Effect(op.Effect) != node.Read || op.State != pb.Operation_STATE_SUCCEEDED {
			return
		}
		state.RecordOperation(engine.Cleared(op, op.Generation))
	}
}
