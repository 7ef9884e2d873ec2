package runner

import (
	"context"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

// turns takes and gives back the turns by which a workflow's executions share its static data.
type turns struct {
	*execution
	// taken are the turns that the present task has made sure of.
	taken []*pb.Turn
}

// take returns a park if another execution has the turn for more than a moment.
func (t *turns) take(ctx context.Context, kind pb.Turn_Kind) (*pb.Park, error) {
	claim := t.state.Turn(kind)
	if claim == nil {
		claim = &pb.Turn{Kind: kind, Execution: t.state.Start.Id, Runs: uint32(len(t.state.Runs.All())), Since: time.Now().UnixNano()}
		t.record(claim)
	} else if slices.Contains(t.taken, claim) {
		return nil, nil
	}
	if err := t.recorder.commitIntent(); err != nil {
		return nil, err
	}
	taken, err := t.env.Turns.Take(ctx, t.state.Start.WorkflowId, claim, t.drain)
	if err != nil {
		return nil, err
	}
	if !taken {
		return engine.ParkForTurn(claim, time.Now()), nil
	}
	t.taken = append(t.taken, claim)
	return nil, nil
}

func (t *turns) record(claim *pb.Turn) {
	t.recorder.locked(func() {
		t.state.RecordTurn(claim)
		t.recorder.headStale = true
	})
}

// giveBack needs no commit. After a crash the claim is there again, and the turn is taken anew.
func (t *turns) giveBack(kind pb.Turn_Kind) error {
	claim := t.state.Turn(kind)
	if claim == nil {
		return nil
	}
	t.record(&pb.Turn{Kind: kind, GivenBack: true})
	return t.env.Turns.GiveBack(t.life, t.state.Start.WorkflowId, claim)
}

func (t *turns) giveBackAll() error {
	for _, claim := range t.state.Turns {
		if err := t.giveBack(claim.Kind); err != nil {
			return err
		}
	}
	return nil
}

func (t *turns) keepScheduleTurn(ctx context.Context, needed bool) (*pb.Park, error) {
	if needed {
		return t.take(ctx, pb.Turn_KIND_SCHEDULE)
	}
	return nil, t.giveBack(pb.Turn_KIND_SCHEDULE)
}

// saveStaticData follows a run that was made under the turn. The change is committed first and
// names the revision that it replaces, so it is stored once, whoever comes here and however late.
func (t *turns) saveStaticData() error {
	claim, runs := t.state.Turn(pb.Turn_KIND_STATIC_DATA), t.state.Runs.All()
	if claim == nil || int(claim.Runs) == len(runs) {
		return nil
	}
	if change := runs[claim.Runs].StaticChange; change != nil {
		if err := t.recorder.commit(); err != nil {
			return err
		}
		if err := t.env.Catalog.SaveStaticData(t.life, t.state.Start.WorkflowId, change); err != nil {
			return err
		}
	}
	return t.giveBack(claim.Kind)
}

// shareFormat1Data stores the changes to static data that an execution made under format 1, and has kept to itself since.
func (t *turns) shareFormat1Data() (*pb.Park, error) {
	unshared := t.state.UnsharedStatic
	if unshared.Changed == nil || t.state.Start.Manual {
		return nil, nil
	}
	if park, err := t.take(t.life, pb.Turn_KIND_STATIC_DATA); park != nil || err != nil {
		return park, err
	}
	present, revision, err := t.env.Catalog.StaticData(t.life, t.plan)
	if err != nil {
		return nil, err
	}
	merged, _ := engine.MergeStaticData(unshared.Read, unshared.Changed, present)
	change := &pb.StaticData{Sealed: t.env.Keyring.Seal(item.AppendJSON(nil, merged)), Revision: revision}
	if err := t.env.Catalog.SaveStaticData(t.life, t.state.Start.WorkflowId, change); err != nil {
		return nil, err
	}
	return nil, t.giveBack(pb.Turn_KIND_STATIC_DATA)
}
