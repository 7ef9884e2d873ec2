// Package fault defines the error that a node, an operation or an execution
// fails with. It carries a stable code and a decision, and survives the wire.
package fault

import (
	"errors"
	"fmt"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Code names a kind of failure. Operators filter and group dead letters by it.
type Code string

// The codes that Belay itself gives. A failed HTTP call has "http_" and its
// status, or a network code such as "ECONNREFUSED".
const (
	NodeFailed     Code = "node_failed"
	Expression     Code = "expression_failed"
	Script         Code = "code_failed"
	Stopped        Code = "stop_and_error"
	Timeout        Code = "timeout"
	Limit          Code = "limit_exceeded"
	Canceled       Code = "canceled"
	Halted         Code = "halted"
	OutcomeUnknown Code = "outcome_unknown"
	RequestChanged Code = "request_changed"
	CircuitOpen    Code = "circuit_open"
	StateLost      Code = "state_lost"
	Deadlock       Code = "deadlock"
	WorkerLost     Code = "worker_lost"
	Unrunnable     Code = "workflow_unrunnable"
	UndoFailed     Code = "undo_failed"
	UnusableAnswer Code = "unusable_answer"
	ModelRefused   Code = "model_refused"
	IterationLimit Code = "iteration_limit"
	QuotaExhausted Code = "quota_exhausted"
	ContextTooLong Code = "context_too_long"
	TokenLimit     Code = "token_limit"
	Declined       Code = "declined"
	BadToolCall    Code = "bad_tool_call"
	TriggerFailed  Code = "trigger_failed"
	NoWebhook      Code = "no_webhook"
	EventRefused   Code = "event_refused"
	Internal       Code = "internal"
)

// Delivery is what a failure tells about the request behind it.
//
// Journals store these numbers.
type Delivery int32

const (
	// Answered means that the other side took the request and failed, as with a 503.
	Answered Delivery = 0
	// Unsent means that the request cannot have left, as with a DNS failure.
	Unsent Delivery = 1
	// Refused means that the other side did nothing: a 4xx other than 409.
	Refused Delivery = 2
	// InDoubt means that the request may have taken effect: a timeout or a dropped connection.
	InDoubt Delivery = 3
)

// Error is a coded failure.
type Error struct {
	Code        Code
	Message     string
	Description string
	Stack       string
	// Node is where the failure arose, which may be a node of a sub-workflow.
	Node string
	// Status is the HTTP status behind the failure, or 0.
	Status int
	// Detail, if set, makes the failed item's `error` an object of the message and these fields.
	Detail   *item.Object
	Delivery Delivery
	// RetryAfter is the least time to wait before another try.
	RetryAfter time.Duration
	// Permanent failures go straight to On Error, with no further try.
	Permanent bool
	// Fatal failures end the execution whatever On Error says.
	Fatal bool
}

func (e *Error) Error() string { return e.Message }

// New returns a failure with a formatted message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Fatal returns a failure that no retry or error output can handle.
func Fatal(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Fatal: true}
}

// From returns err as a failure that the caller may change. Text that was
// wrapped around a failure is kept in its message.
func From(err error) *Error {
	failure := Error{Code: NodeFailed}
	if inner, ok := errors.AsType[*Error](err); ok {
		failure = *inner
	}
	failure.Message = err.Error()
	return &failure
}

// Value is what a failed item holds under `error`.
func (e *Error) Value() item.Value {
	if e.Detail == nil {
		return item.String(e.Message)
	}
	value := item.NewObject(e.Detail.Len()+1).SetText("message", e.Message)
	for key, field := range e.Detail.All() {
		value.Set(key, field)
	}
	return value
}
