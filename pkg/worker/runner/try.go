package runner

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// try is one call of a node's function. It holds the parts that are that call's Host and World.
type try struct {
	node.Context
	node  *engine.Node
	ops   operations
	host  host
	world world
	// callerTry is set for a sub-node.
	callerTry uint32

	// A try that succeeded has no failure, was not interrupted, and leaves no hold in its operations.
	failure     *fault.Error
	interrupted bool
	// finishedBefore is true if the journal held the item's outcome.
	finishedBefore bool
}

// host is a node.Host, with a part for each kind of thing that a node can ask for.
type host struct {
	sender
	children
	waits
	subNodes
	services
}

// newTry returns a try outside any node's run, where there are no operations.
func newTry(ctx context.Context, x *execution, n *engine.Node) *try {
	return new(try).reset(ctx, x, n)
}

func (t *try) reset(ctx context.Context, x *execution, n *engine.Node) *try {
	*t = try{node: n}
	t.Context = node.Context{Scope: expr.Scope{Execution: &x.scope, Ctx: ctx, Node: n.Node, World: &t.world}, Config: n.Config, Host: &t.host}
	t.ops.execution, t.ops.at, t.ops.node = x, &t.Context, n
	t.world.ops, t.world.keys = &t.ops, &t.host.keys
	t.host.sender.ops, t.host.waits.ops, t.host.caller = &t.ops, &t.ops, t
	t.host.children = children{&t.ops, &t.host.sender}
	t.host.services = services{&t.ops, &t.world.leftovers}
	return t
}

// enter makes it the try of a step's unit, whose operations begin at a slot.
func (t *try) enter(s *step, unit int, slot journal.Slot, rules policy.Rules) {
	o := &t.ops
	o.step, o.unit, o.slot, o.rules, o.purpose = s, unit, slot, rules, s.purpose
	o.span.ops = o
}

// Settle implements UnitTry.
func (t *try) Settle() {
	s := t.ops.step
	s.settle(t)
	if t.ops.slot.Call == 0 && t.ops.hold == nil {
		s.spare = t
	}
}

// Run makes the unit's next try, if the journal says that one is due.
func (t *try) Run() {
	o, slot := &t.ops, t.ops.slot
	began := time.Now()
	var next engine.Try
	var outcome [][]item.Item
	o.recorder.locked(func() {
		next = engine.NextTry(o.state.Tries(slot).Under(t.callerTry), began)
		if slot.Path == "" {
			outcome, t.finishedBefore = o.state.Outcome(slot)
		}
		o.recall(next.Number)
	})
	switch {
	case t.finishedBefore:
		t.rebuild()
		t.Outputs = outcome
	case next.Due == engine.GivenUp:
		t.failure, o.host = o.recorder.decodeError(next.Earlier.Last.Error), next.Earlier.Last.Host
	case next.Due == engine.DueLater:
		o.hold = &engine.Hold{Kind: engine.HoldForRetry, Unit: o.unit, Due: next.At}
	default:
		t.make(slot, next, began)
	}
}

// rebuild calls a script again for an item that has finished, only for what that leaves to the items after it.
func (t *try) rebuild() {
	t.ops.recorder.locked(func() { t.ops.step.hasOperations = true })
	if t.node.Program.Script.SharesState {
		t.ops.purpose = rebuilding
		t.host.keys.read(&t.ops)
		if t.call(t.node.Function()) != nil {
			t.world.leftovers = leftovers{}
		}
		t.ops.hold = nil
	}
}

// outputsAgain calls the function of a step that is rebuilding, and reports whether its recorded operations were enough.
func (t *try) outputsAgain() (outputs [][]item.Item, gave bool) {
	o := &t.ops
	o.recorder.locked(func() { o.recall(o.state.Tries(o.slot).Failed + 1) })
	t.host.keys.read(o)
	err := t.call(t.node.Function())
	return t.Outputs, err == nil && o.hold == nil
}

func (t *try) make(slot journal.Slot, next engine.Try, began time.Time) {
	o := &t.ops
	ending := engine.Ending{Started: began}
	t.host.keys.read(o)
	o.readShares()
	o.span.began = ending.Started
	defer func() {
		if o.parcel == nil { // otherwise the span takes in the batch's call
			o.span.end()
		}
	}()

	switch err := t.call(t.node.Function()); {
	case o.hold != nil:
		return
	case err != nil && t.Ctx.Err() != nil:
		t.interrupted, ending.Interrupted = true, true
		if ending.Failure, _ = interruption(t.Ctx); ending.Failure == nil {
			return
		}
	case err != nil:
		t.failure = fault.From(err)
		t.failure.Node = cmp.Or(t.failure.Node, t.node.Name)
		ending.Failure, ending.MissedSuccess = t.failure, o.past.MissesSuccess(o.slot.Call)
	}
	if o.purpose != live {
		return
	}
	ending.Ended = time.Now()
	ended := next.Conclude(ending, o.retryPolicy(), o.env.Limits.RetryAfter)
	if ended == nil {
		return
	}
	t.record(slot, ended, ending.Failure)
	if ended.Retried {
		t.failure, o.hold = nil, &engine.Hold{Kind: engine.HoldForRetry, Unit: o.unit, Due: engine.RetryAt(ended)}
	}
}

func (t *try) call(function func(*node.Context) error) error {
	o := &t.ops
	err := Call(&t.Context, function, o.state.Start)
	switch {
	case o.diverged != nil:
		return o.diverged
	case errors.Is(err, node.ErrSuspended) && o.hold == nil:
		return fault.New(fault.Internal, "%s suspended itself with nothing to wait for", t.node.Type)
	}
	return err
}

func (t *try) record(slot journal.Slot, ended *pb.Attempt, failure *fault.Error) {
	o := &t.ops
	ended.Slot, ended.CallerTry = slot.Encode(), t.callerTry
	if o.rules != nil {
		ended.Host = o.host
	}
	o.recorder.locked(func() {
		ended.Error = o.state.Mask.EncodeError(failure)
		if failure != nil {
			for _, cleared := range engine.ReadsToRepeat(o.state, slot, failure) {
				o.state.RecordOperation(cleared)
			}
		}
		o.state.RecordTry(ended)
	})
	o.span.observe(ended)
	if o.env.Observer != nil {
		o.env.Observer.Tried(o.state.Start, t.node, ended)
	}
}
