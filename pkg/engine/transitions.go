package engine

import (
	"errors"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// IsRecorded reports whether a slot holds more than its generation. The operation may be nil.
func IsRecorded(op *pb.Operation) bool { return op.GetState() != pb.Operation_STATE_UNSPECIFIED }

// IsWrite reports whether an operation changes something.
func IsWrite(op *pb.Operation) bool { return node.Effect(op.Effect) != node.Read }

// isMade reports whether an operation is a write that has succeeded.
func isMade(op *pb.Operation) bool { return IsWrite(op) && op.State == pb.Operation_STATE_SUCCEEDED }

// wasRefused reports whether the other side turned away every try that left, and some did.
func wasRefused(op *pb.Operation) bool {
	refused := op.RefusedBefore || fault.Delivery(op.Error.GetDelivery()) == fault.Refused
	return op.State == pb.Operation_STATE_FAILED && !op.Reached && refused
}

// Succeeded is the state of an operation that gave a result. Its key makes
// earlier tries and this one the same effect, so no doubt remains.
func Succeeded(intent *pb.Operation, sealedResult []byte) *pb.Operation {
	op := copyOf(intent)
	op.State, op.SealedResult, op.Error = pb.Operation_STATE_SUCCEEDED, sealedResult, nil
	op.Reached, op.InDoubt, op.NeedsLetter = true, false, false
	op.Due, op.ForCall, op.Final, op.KeepsPlace = 0, false, false, false
	return op
}

// Failed is the state of an operation after a failed try.
func Failed(intent *pb.Operation, failure *pb.Error) *pb.Operation {
	op, delivery := copyOf(intent), fault.Delivery(failure.Delivery)
	op.State, op.Error = pb.Operation_STATE_FAILED, failure
	op.Reached = op.Reached || delivery == fault.Answered || delivery == fault.InDoubt
	op.InDoubt = op.InDoubt || delivery == fault.InDoubt && IsWrite(op)
	return op
}

// AwaitsChild reports whether an operation's sub-workflow has yet to report.
func AwaitsChild(op *pb.Operation) bool {
	return op.State == pb.Operation_STATE_WAITING && op.Kind == pb.Operation_KIND_CHILD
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
	message := "the worker was lost during " + op.Summary
	if op.Waybill != nil {
		message = "the execution did not wait for the end of " + op.Summary
	}
	abandoned := Failed(op, &pb.Error{Code: string(fault.OutcomeUnknown), Message: message, Delivery: int32(fault.InDoubt), Permanent: true})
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
		BusinessKey: op.BusinessKey, KeyHeader: op.KeyHeader, Kind: op.Kind, Alongside: op.Alongside, Variables: op.Variables,
		Final: op.Final, NeedsLetter: op.NeedsLetter, SubNode: op.SubNode, RefusedBefore: op.RefusedBefore,
		Undo: op.Undo, Reused: op.Reused, BusinessKeysBelow: op.BusinessKeysBelow, HasUndosBelow: op.HasUndosBelow, Completed: op.Completed,
		KeepsPlace: op.KeepsPlace, ItemHash: op.ItemHash, ModelTurn: op.ModelTurn, Handled: op.Handled, Began: op.Began, Approval: op.Approval, SpanId: op.SpanId, Delegated: op.Delegated,
		Waybill: op.Waybill, SeveralEffects: op.SeveralEffects, LostAnswers: op.LostAnswers,
	}
}

// Postponed is the state of an intent whose request never left. The failure belongs to no try, so the same one sends again.
func Postponed(intent *pb.Operation, cause *pb.Error) *pb.Operation {
	cause.Delivery = int32(fault.Unsent)
	return withoutTry(Failed(intent, cause))
}

// withoutTry makes a failure one that no try takes for its own.
func withoutTry(op *pb.Operation) *pb.Operation {
	next := copyOf(op)
	next.Try, next.SealedResult = 0, op.SealedResult
	return next
}

// SendFailure takes an error that says nothing of its request's fate to leave it in doubt.
// So does the interruption, which may be nil, that cut the request short.
func SendFailure(err, interruption error) *fault.Error {
	failure := fault.From(err)
	_, coded := errors.AsType[*fault.Error](err)
	if !coded || interruption != nil && errors.Is(err, interruption) {
		failure.Delivery = fault.InDoubt
	}
	return failure
}
