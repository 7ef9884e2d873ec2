package runner

import (
	"context"
	"errors"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
)

// execution is what all the parts of a runner share.
type execution struct {
	env  *Environment
	plan *engine.Plan
	// state may be read without the recorder's lock only between a node's runs, and for what never changes, such as its Start.
	state    *journal.State
	recorder recorder
	scope    expr.Execution
	session  expr.Session
	tracing  tracing
	// spare is a settled try that made no operation, so nothing refers to it. The next unit takes its memory.
	spare *try
	// drain is closed when the worker wants the execution back.
	drain <-chan struct{}
	// life ends only when the worker lets go of everything. It is for what a timeout or a stop must not cut short.
	life context.Context
}

// takeSpare returns memory for a try.
func (x *execution) takeSpare() *try {
	spare := x.spare
	if spare == nil {
		return new(try)
	}
	x.spare = nil
	return spare
}

func (x *execution) isDraining() bool { return isClosed(x.drain) }

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func (x *execution) rulesAt(n *engine.Node) policy.Rules { return x.env.rulesAt(x.plan, n) }

func (x *execution) pauseOf(callees ...policy.Callee) string {
	return engine.PauseOf(x.env.inForce(), x.state.Start, callees...)
}

// interruption returns the failure that ended ctx, or as an error any other reason why it ended.
func interruption(ctx context.Context) (*fault.Error, error) {
	cause := context.Cause(ctx)
	if _, ok := errors.AsType[*fault.Error](cause); ok {
		return fault.From(cause), nil
	}
	return nil, cause
}
