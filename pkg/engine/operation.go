package engine

import (
	"bytes"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// Action is what to do when a node asks for an operation.
type Action int

const (
	// Send commits the verdict's operation as the intent, and then sends.
	Send Action = iota
	// Resend sends under the intent that is already recorded. It writes nothing,
	// so an operation that kills every worker is not mistaken for progress.
	Resend
	// Reuse gives the node the recorded result or failure.
	Reuse
	// Skip counts the operation as done, with no result.
	Skip
	// Refuse fails the operation without sending it.
	Refuse
	// Diverge fails the whole try, whether or not the node catches the failure. The node
	// has left the path that its recorded writes lie on, so nothing that it asks for next is safe.
	Diverge
)

// Verdict is the engine's decision on an operation.
type Verdict struct {
	Action Action
	// Operation is the state to go on from. For Refuse and Diverge it is the one to record, if any.
	Operation *pb.Operation
	Refusal   *fault.Error
}

// Request is an operation that a node wants, beside what the journal holds in its slot.
type Request struct {
	// Recorded may be nil. Decide takes Wanted over.
	Recorded, Wanted *pb.Operation
	// Final is true if a later write of the item went ahead on the recorded outcome.
	Final bool
	// HasUndo is true if a rule takes the node's writes back.
	HasUndo bool
	// HasTools is true for an agent. A write of its own is a call that runs it whole in n8n, tools and all.
	HasTools bool
	// ForUndoInput is true if the node runs only to give an undo the recorded result, whatever it would ask for now.
	ForUndoInput bool
	Start        *pb.Start
}

// Decide holds guarantees 2, 3 and 4.
func (r Request) Decide() Verdict {
	recorded, wanted := r.Recorded, r.Wanted
	wanted.State, wanted.Generation = pb.Operation_STATE_SENDING, recorded.GetGeneration()
	if !IsRecorded(recorded) {
		return Verdict{Action: Send, Operation: wanted}
	}
	// A changed policy must not give a repeat another key.
	wanted.BusinessKey, wanted.KeyHeader = recorded.BusinessKey, recorded.KeyHeader
	lost := recorded.State == pb.Operation_STATE_SENDING
	wanted.Reached, wanted.RefusedBefore = recorded.Reached || lost, wasRefused(recorded)
	wanted.InDoubt = recorded.InDoubt || lost && IsWrite(recorded)
	if r.repeatsUnknownPart() {
		refusal := newRefusal(fault.RequestChanged, "%s failed after it may have made some of its writes, and would make them again; the replay must confirm a repeat", recorded)
		refusal.Fatal = true
		return Verdict{Action: Diverge, Refusal: refusal}
	}
	if !bytes.Equal(recorded.Hash, wanted.Hash) && !r.ForUndoInput {
		return r.decideOther()
	}
	failed := recorded.State == pb.Operation_STATE_FAILED
	switch {
	case recorded.State == pb.Operation_STATE_SUCCEEDED, failed && r.Final, failed && recorded.Try == wanted.Try:
		return Verdict{Action: Reuse, Operation: recorded}
	case wanted.InDoubt && !wanted.Repeatable && recorded.Child == 0:
		refusal := newRefusal(fault.OutcomeUnknown, "%s may or may not have taken effect, and is not safe to send again", wanted)
		return Verdict{Action: Refuse, Operation: refused(wanted, refusal), Refusal: refusal}
	case lost:
		return Verdict{Action: Resend, Operation: wanted}
	}
	return Verdict{Action: Send, Operation: wanted}
}

// repeatsUnknownPart reports whether a replay would start a node afresh that failed in n8n, which does not say what it had done.
func (r Request) repeatsUnknownPart() bool {
	recorded := r.Recorded
	if !failedPartWay(recorded, r.HasTools) || r.Final || !r.isFromEarlierExecution() {
		return false
	}
	_, hasWord := r.Start.Replay.Settled[journal.KeyOf(r.Start.Root, recorded)]
	return !hasWord && r.Start.Replay.OnChange != pb.OnChange_ON_CHANGE_REPEAT
}

// failedPartWay reports whether an operation, which may be nil, failed after it may have made some of its several writes.
func failedPartWay(op *pb.Operation, nodeHasTools bool) bool {
	if op.GetState() != pb.Operation_STATE_FAILED || op.Kind != pb.Operation_KIND_CALL || !IsWrite(op) {
		return false
	}
	return (op.SeveralEffects || nodeHasTools) && op.Reached && !op.InDoubt
}

// decideOther handles a request that is not the one in its slot.
func (r Request) decideOther() Verdict {
	recorded, wanted := r.Recorded, r.Wanted
	mayHaveTakenEffect := IsWrite(recorded) && (recorded.State == pb.Operation_STATE_SUCCEEDED || wanted.InDoubt)
	// A sub-workflow that failed half way cannot be resumed on other input.
	replacesChild := recorded.Kind == pb.Operation_KIND_CHILD && recorded.Reached && r.isFromEarlierExecution()
	if mayHaveTakenEffect || replacesChild || r.Final && IsWrite(wanted) {
		return r.decideChanged()
	}
	// One key never carries two requests: an API would refuse the second, or answer it as it did the first.
	seenUnderKey := recorded.Kind == pb.Operation_KIND_CALL && IsWrite(recorded) && (recorded.Reached || wasRefused(recorded))
	if seenUnderKey {
		wanted.Generation++
		wanted.Reached, wanted.RefusedBefore = false, false
	}
	return Verdict{Action: Send, Operation: wanted}
}

func (r Request) isFromEarlierExecution() bool {
	return r.Start.Replay != nil && r.Recorded.Execution != r.Start.Id
}

// decideChanged handles another request in place of one that must stay as it was. Only an operator can allow that.
func (r Request) decideChanged() Verdict {
	recorded, wanted := r.Recorded, r.Wanted
	succeeded := recorded.State == pb.Operation_STATE_SUCCEEDED
	if !r.isFromEarlierExecution() {
		refusal := newRefusal(fault.OutcomeUnknown, "the node ran again and asked for another request in place of %s", recorded)
		if succeeded || r.Final {
			refusal.Fatal = true // an item whose write has succeeded must not pass for one that failed
			return Verdict{Action: Diverge, Refusal: refusal}
		}
		return Verdict{Action: Diverge, Operation: refused(Abandoned(recorded), refusal), Refusal: refusal}
	}
	onChange, afterUndo := r.Start.Replay.OnChange, r.Start.Replay.AfterUndo
	switch stands := succeeded || wanted.InDoubt; {
	case afterUndo && r.Final && !stands: // the item fails as it did, so that the others keep their places
		return Verdict{Action: Reuse, Operation: recorded}
	case onChange == pb.OnChange_ON_CHANGE_REPEAT && afterUndo && r.HasUndo:
		// The operator has confirmed the writes that were undone. This one was not, and a second would hide it from its undo.
	case onChange == pb.OnChange_ON_CHANGE_REPEAT:
		wanted.Generation++
		wanted.Execution, wanted.Reached, wanted.InDoubt = r.Start.Id, false, false
		return Verdict{Action: Send, Operation: wanted}
	case onChange == pb.OnChange_ON_CHANGE_SKIP && succeeded:
		return Verdict{Action: Skip}
	case onChange == pb.OnChange_ON_CHANGE_SKIP && r.Final:
		return Verdict{Action: Reuse, Operation: recorded}
	}
	remedy := "confirm a repeat"
	if succeeded {
		remedy = "skip changed requests, or confirm a repeat"
	}
	refusal := newRefusal(fault.RequestChanged, "%s was sent before with other content; the replay must "+remedy, recorded)
	refusal.Fatal = true
	return Verdict{Action: Diverge, Refusal: refusal}
}

func newRefusal(code fault.Code, format string, op *pb.Operation) *fault.Error {
	refusal := fault.New(code, format, op.Summary)
	refusal.Permanent, refusal.Delivery = true, fault.Unsent
	return refusal
}

func refused(op *pb.Operation, refusal *fault.Error) *pb.Operation {
	op.State = pb.Operation_STATE_FAILED
	op.Error = &pb.Error{Code: string(refusal.Code), Message: refusal.Message, Permanent: true}
	return op
}

// EffectUnder returns an operation's effect under a rule's settings, which may be nil.
func EffectUnder(settings *policy.Idempotency, effect node.Effect) node.Effect {
	if settings != nil && settings.Safe && effect == node.Write {
		return node.Idempotent
	}
	return effect
}
