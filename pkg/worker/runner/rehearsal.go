package runner

import (
	"context"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// Rehearse runs the step at which a replay begins, up to each item's first operation that would be sent.
// It sends and stores nothing, and returns the places of the recorded writes whose requests now differ.
func (e *Environment) Rehearse(ctx context.Context, encoded []byte) (*pb.Slots, error) {
	state, err := journal.Load(encoded, e.Keyring)
	if err != nil {
		return nil, err
	}
	plan, err := e.Catalog.Plan(ctx, state.Start.VersionId)
	if err != nil {
		return nil, err
	}
	agenda, err := engine.NewAgenda(plan, state)
	if err != nil || agenda.Next() == nil {
		return &pb.Slots{}, err
	}
	r := e.New(plan, state)
	defer r.session.Close()
	s := newStep(&r.execution, agenda.Next())
	s.purpose = rehearsing
	RunUnits(ctx, &s.Work, rehearsal{s}, 1, nil)

	changed := &pb.Slots{}
	for _, op := range s.changed {
		changed.Slots = append(changed.Slots, op.Slot)
	}
	return changed, context.Cause(ctx)
}

// rehearsal is a step that passes over the units which have made no operation.
type rehearsal struct{ *step }

func (r rehearsal) Begin(ctx context.Context, unit int) UnitTry {
	t := r.newUnitTry(ctx, unit)
	if r.state.Operation(r.Slot(unit)) == nil {
		return passedOver{t}
	}
	return t
}

type passedOver struct{ *try }

func (passedOver) Run() {}
