package runner

import (
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// postpone takes back an intent whose request never left, and pauses the unit.
// The failure belongs to no try, so this one sends again. The caller holds mu.
func (t *try) postpone(intent *pb.Operation, postponed *node.Postponed) error {
	state, failure := t.runner.State, fault.From(postponed.Cause)
	failure.Delivery = fault.Unsent
	op := engine.Failed(intent, state.Mask.EncodeError(failure))
	op.Try = 0
	state.RecordOperation(op)
	t.pause = &pause{unit: t.unit, due: postponed.Until, inTurn: true}
	return node.ErrSuspended
}
