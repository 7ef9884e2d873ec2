package engine

import (
	"bytes"

	"github.com/belay-engine/belay/pkg/model/fault"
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
)

// Verdict is the engine's decision on an operation.
type Verdict struct {
	Action Action
	// Operation is the state to go on from; for Refuse, the one to record, if any.
	Operation *pb.Operation
	Refusal   *fault.Error
}

// Decide compares the operation that a node wants with what its slot has
// recorded, which may be nil. It holds guarantees 2, 3 and 4.
func Decide(recorded, wanted *pb.Operation, start *pb.Start) Verdict {
	wanted.State, wanted.Generation = pb.Operation_STATE_SENDING, recorded.GetGeneration()
	if recorded.GetState() == pb.Operation_STATE_UNSPECIFIED {
		return Verdict{Action: Send, Operation: wanted}
	}
	// A changed policy must not give a repeat another key.
	wanted.BusinessKey, wanted.KeyHeader = recorded.BusinessKey, recorded.KeyHeader
	lost := recorded.State == pb.Operation_STATE_SENDING
	changes := node.Effect(recorded.Effect) != node.Read
	wanted.Reached = recorded.Reached || lost
	wanted.InDoubt = recorded.InDoubt || lost && changes
	succeeded := recorded.State == pb.Operation_STATE_SUCCEEDED

	if !bytes.Equal(recorded.Hash, wanted.Hash) {
		// A sub-workflow that failed half way cannot be resumed on other input.
		replaysChild := recorded.Child != 0 && recorded.Reached && start.Replay != nil && recorded.Execution != start.Id
		if changes && (succeeded || wanted.InDoubt || replaysChild) {
			return decideChanged(recorded, wanted, start)
		}
		return Verdict{Action: Send, Operation: wanted}
	}
	switch {
	case succeeded, recorded.State == pb.Operation_STATE_FAILED && recorded.Try == wanted.Try:
		return Verdict{Action: Reuse, Operation: recorded}
	case wanted.InDoubt && !wanted.Repeatable && recorded.Child == 0:
		return refuse(wanted, fault.OutcomeUnknown, "%s may or may not have taken effect, and is not safe to send again")
	case lost:
		return Verdict{Action: Resend, Operation: wanted}
	}
	return Verdict{Action: Send, Operation: wanted}
}

// decideChanged handles another request in the slot of a write that took effect, or may have.
func decideChanged(recorded, wanted *pb.Operation, start *pb.Start) Verdict {
	if recorded.Execution == start.Id || start.Replay == nil {
		verdict := refuse(Abandoned(recorded), fault.OutcomeUnknown, "the node ran again and asked for another request in place of %s")
		if recorded.State == pb.Operation_STATE_SUCCEEDED {
			verdict.Operation = nil
		}
		return verdict
	}
	switch start.Replay.OnChange {
	case pb.OnChange_ON_CHANGE_REPEAT:
		wanted.Generation++
		wanted.Execution, wanted.Reached, wanted.InDoubt = start.Id, false, false
		return Verdict{Action: Send, Operation: wanted}
	case pb.OnChange_ON_CHANGE_SKIP:
		if recorded.State == pb.Operation_STATE_SUCCEEDED {
			return Verdict{Action: Skip}
		}
	}
	verdict := refuse(copyOf(recorded), fault.RequestChanged, "%s was sent before with other content; the replay must confirm a repeat")
	verdict.Operation = nil
	return verdict
}

func refuse(op *pb.Operation, code fault.Code, format string) Verdict {
	refusal := fault.New(code, format, op.Summary)
	refusal.Permanent, refusal.Delivery = true, fault.Unsent
	op.State, op.Error = pb.Operation_STATE_FAILED, &pb.Error{Code: string(code), Message: refusal.Message, Permanent: true}
	return Verdict{Action: Refuse, Operation: op, Refusal: refusal}
}

// Succeeded is the state of an operation that gave a result. Its key makes
// earlier attempts and this one the same effect, so no doubt remains.
func Succeeded(intent *pb.Operation, sealedResult []byte) *pb.Operation {
	op := copyOf(intent)
	op.State, op.SealedResult, op.Error = pb.Operation_STATE_SUCCEEDED, sealedResult, nil
	op.Reached, op.InDoubt, op.Due, op.ForCall = true, false, 0, false
	return op
}

// Failed is the state of an operation after a failed attempt.
func Failed(intent *pb.Operation, failure *pb.Error) *pb.Operation {
	op, delivery := copyOf(intent), fault.Delivery(failure.Delivery)
	op.State, op.Error = pb.Operation_STATE_FAILED, failure
	op.Reached = op.Reached || delivery == fault.Answered || delivery == fault.InDoubt
	op.InDoubt = op.InDoubt || delivery == fault.InDoubt && node.Effect(op.Effect) != node.Read
	return op
}

// AwaitsChild reports whether an operation's sub-workflow has yet to report.
func AwaitsChild(op *pb.Operation) bool {
	return op.State == pb.Operation_STATE_WAITING && op.Child != 0
}

// InFlight reports whether an operation has begun and its outcome is not recorded.
func InFlight(op *pb.Operation) bool {
	return op.State == pb.Operation_STATE_SENDING || AwaitsChild(op)
}

// Abandoned is the state of an operation whose outcome will never be recorded.
func Abandoned(op *pb.Operation) *pb.Operation {
	if !InFlight(op) {
		return copyOf(op)
	}
	abandoned := Failed(op, &pb.Error{
		Code: string(fault.OutcomeUnknown), Message: "the worker was lost during " + op.Summary, Delivery: int32(fault.InDoubt), Permanent: true,
	})
	if AwaitsChild(op) { // without the child's journal there is nothing to resume
		abandoned.Child, abandoned.Repeatable = 0, false
	}
	return abandoned
}

// Cleared is the state of a slot that will be sent afresh, under the given generation.
func Cleared(op *pb.Operation, generation uint32) *pb.Operation {
	return &pb.Operation{Slot: op.Slot, Generation: generation}
}

// copyOf is a shallow copy without the result. It is on every operation's
// path, where a copy by reflection would show.
func copyOf(op *pb.Operation) *pb.Operation {
	return &pb.Operation{
		Slot: op.Slot, Generation: op.Generation, State: op.State, Hash: op.Hash, Effect: op.Effect, Summary: op.Summary,
		Execution: op.Execution, Tape: op.Tape, Try: op.Try, Error: op.Error, Reached: op.Reached, InDoubt: op.InDoubt,
		Repeatable: op.Repeatable, Due: op.Due, ForCall: op.ForCall, Child: op.Child, ChildEpoch: op.ChildEpoch,
		BusinessKey: op.BusinessKey, KeyHeader: op.KeyHeader,
	}
}
