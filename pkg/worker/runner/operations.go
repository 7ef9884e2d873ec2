package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/pb"
)

var (
	errOutsideStep = errors.New("a trigger's parameters cannot start an operation")
	errNotRecorded = &fault.Error{Code: fault.Internal, Message: "the node ran again and asked for an operation that it had not made", Permanent: true}
)

// operations gives each operation of a try its slot, and has the engine decide on it.
type operations struct {
	*execution
	at   *node.Context
	node *engine.Node
	// step is nil outside a node's run.
	step    *step
	unit    int
	rules   policy.Rules
	purpose purpose
	span    trySpan
	// shares holds the try's key under each rule that shares its limits.
	shares map[*policy.Rule]string

	// try counts the unit's tries from 1, and past is what the earlier ones bind this one to.
	try  uint32
	past engine.Past
	// executionID is the one that the node's expressions see, and variables the number of their variables, if those are fixed.
	executionID uint64
	variables   uint32

	// slot is that of the next operation, and reading what the node has done since the last.
	slot    journal.Slot
	reading reading
	// host is the one that the try last called, and along are the further callees of that call.
	host  string
	along []policy.Callee
	// reused is true if the latest call's result came from the journal.
	reused bool
	// skipped is true once a replay has counted a changed request as done.
	skipped bool
	// hasFallback is true in a sub-node whose caller has another to turn to.
	hasFallback bool

	// hold is set once the unit must wait, and diverged once it must fail. No operation starts after either.
	hold     *engine.Hold
	diverged *fault.Error
	// parcel is the operation that waits for its batch.
	parcel *parcel
	// changed holds the recorded writes in whose place the node asked for others.
	changed []*pb.Operation
}

// reading is what a node does on its way to one operation.
type reading struct {
	tape      tape
	readKey   bool
	alongside bool
}

// recall shows the node what it saw when it built its recorded requests, so that it builds the same ones.
// The caller holds the recorder's lock.
func (o *operations) recall(try uint32) {
	o.try, o.executionID = try, o.state.Start.Id
	first := o.state.Operation(o.slot)
	if first == nil {
		return
	}
	o.past = engine.PastOf(o.state, o.slot)
	o.executionID, o.variables = cmp.Or(first.Execution, o.executionID), o.past.Variables(o.state)
	seen := o.scope
	seen.ID = journal.FormatID(o.executionID)
	if o.variables != 0 {
		seen.Vars = o.node.VariablesAsRead(seen.Vars, o.state.Variables[o.variables-1])
	}
	o.at.Execution = &seen
}

func (o *operations) retryPolicy() policy.Retry {
	return o.rules.Calling(o.host).Retry(o.node.RetryPolicy())
}

// next takes the next slot. It returns what that holds, beside a blank operation for it.
func (o *operations) next(kind pb.Operation_Kind, summary string, effect node.Effect) (request request, err error) {
	switch {
	case o.step == nil:
		return request, errOutsideStep
	case o.diverged != nil:
		return request, o.diverged
	case o.hold != nil:
		return request, node.ErrSuspended
	case o.at.Ctx.Err() != nil:
		return request, context.Cause(o.at.Ctx)
	}
	wanted := &pb.Operation{
		Kind: kind, Slot: o.slot.Encode(), Effect: int32(effect), Execution: o.executionID, Try: o.try,
		Tape: o.reading.tape.record, Alongside: o.reading.alongside, Repeatable: engine.IsRepeatable(kind, effect, o.retryPolicy()),
	}
	if !o.step.IsRepair() {
		wanted.Undo = o.step.Undo.GetNumber()
	}
	o.recorder.locked(func() {
		o.step.hasOperations = true
		request.Recorded, wanted.Summary = o.state.Operation(o.slot), o.state.Mask.Hide(summary)
		if effect != node.Read || kind == pb.Operation_KIND_SUB_NODE {
			wanted.Variables = o.fixVariables()
		}
	})
	request.Wanted, request.Start, request.holdsKey = wanted, o.state.Start, o.reading.readKey
	request.Final = o.purpose == rebuilding || o.past.IsFinal(request.Recorded)
	request.HasUndo = o.state.Start.Replay.GetAfterUndo() && o.step.rules.Undo() != nil
	request.HasTools = o.node.HasTools()
	request.ForUndoInput = o.purpose == rebuilding && o.state.Unwind != nil && o.step.IsRepair()
	o.slot.Call++
	o.reading = reading{}
	return request, nil
}

// request is an operation that awaits the engine's decision.
type request struct {
	engine.Request
	// holdsKey is true if the node read the idempotency key while it built the request.
	holdsKey bool
}

// fixVariables returns the number of the variables that the node sees, and records them if need be. The caller holds the lock.
func (o *operations) fixVariables() uint32 {
	switch s := o.step; {
	case o.variables != 0 || o.purpose != live || !o.node.ReadsVariables():
	case o.node != s.Node:
		o.variables = o.state.RecordVariables(o.node.VariablesRead(o.scope.Vars))
	case s.variables == 0:
		s.variables = o.state.RecordVariables(o.node.VariablesRead(o.scope.Vars))
		fallthrough
	default:
		o.variables = s.variables
	}
	return o.variables
}

// admit turns a verdict that refuses, or a send that must not begin now, into an error.
func (o *operations) admit(request request, verdict engine.Verdict) error {
	switch verdict.Action {
	case engine.Reuse:
		return nil
	case engine.Skip:
		o.skipped = true
		return nil
	case engine.Refuse, engine.Diverge:
		return o.refuse(request, verdict)
	}
	intent := verdict.Operation
	switch {
	case o.purpose == rebuilding:
		o.diverged = errNotRecorded
		return o.diverged
	case intent.Kind == pb.Operation_KIND_SUB_NODE: // its own operations come here in their turn
		return nil
	case o.purpose == rehearsing, o.isDraining():
		return o.suspend(engine.Hold{Kind: engine.HoldForTime, Due: time.Now()})
	case request.holdsKey && intent.BusinessKey == "" && intent.Generation != request.Recorded.GetGeneration():
		// The request holds the key that it has just given up, so the node must build it again.
		o.record(engine.Cleared(intent, intent.Generation))
		return o.suspend(engine.Hold{Kind: engine.HoldForTime, Due: time.Now()})
	}
	if o.diverged = o.node.CannotAsk(intent, o.approvalRule); o.diverged != nil {
		return o.diverged
	}
	return o.checkPause()
}

func (o *operations) refuse(request request, verdict engine.Verdict) error {
	if verdict.Operation != nil {
		o.record(verdict.Operation)
	}
	if verdict.Action == engine.Diverge {
		o.diverged = verdict.Refusal
	}
	if verdict.Refusal.Code == fault.RequestChanged {
		o.changed = append(o.changed, request.Recorded)
	}
	return verdict.Refusal
}

func (o *operations) checkPause() error {
	if o.env.inForce().Pauses == nil {
		return nil
	}
	pausedBy := o.pauseOf(append(slices.Clip(o.along), nodetype.CalleeOf(o.node.Node, o.host))...)
	if pausedBy == "" {
		return nil
	}
	o.span.notify(eventPaused, "", 0)
	return o.suspend(engine.Hold{Kind: engine.HoldForPause, Due: time.Now(), PausedBy: pausedBy})
}

func (o *operations) suspend(hold engine.Hold) error {
	hold.Unit = o.unit
	o.hold = &hold
	return node.ErrSuspended
}

func (o *operations) record(op *pb.Operation) {
	if o.purpose == live {
		o.recorder.locked(func() { o.state.RecordOperation(op) })
	}
}

// result returns what a finished operation gave. It may be nil, for one that is skipped.
func (o *operations) result(op *pb.Operation) ([]byte, error) {
	if op.GetState() == pb.Operation_STATE_FAILED {
		return nil, o.recorder.decodeError(op.Error)
	}
	if op.GetSealedResult() == nil {
		return nil, nil
	}
	return o.env.Keyring.Open(op.SealedResult)
}

// resultItems is result for an operation that gives items, with the lineage of the sent items that they name.
func (o *operations) resultItems(op *pb.Operation, sent []item.Item) ([]item.Item, error) {
	encoded, err := o.result(op)
	if err != nil || encoded == nil {
		return nil, err
	}
	var result pb.ChildResult
	if err := pb.DecodeSharing(encoded, &result); err != nil {
		return nil, err
	}
	items, err := journal.DecodeItems(result.Items)
	for i, origin := range result.Origins {
		if i < len(items) && origin >= 0 && int(origin) < len(sent) {
			items[i].From = sent[origin].From
		}
	}
	return items, err
}

func hash(parts ...[]byte) []byte {
	digest := sha256.New()
	var size [8]byte
	for _, part := range parts {
		binary.BigEndian.PutUint64(size[:], uint64(len(part)))
		digest.Write(size[:])
		digest.Write(part)
	}
	return digest.Sum(nil)[:16]
}
