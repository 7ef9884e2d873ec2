package verify

import (
	"cmp"
	"context"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// trial is one node's run on what n8n recorded. It is that run's runner.Units.
type trial struct {
	world *world
	work  engine.Work
	scope expr.Scope
	run   *journal.Run
}

// run calls the node for each of its units. It returns nil if the node asked for the outside world.
func (w *world) run(ctx context.Context, step *engine.Step) *journal.Run {
	ctx, w.stop = context.WithCancelCause(ctx)
	defer w.stop(nil)
	defer w.scope.Session.Close()
	t := &trial{world: w, work: engine.NewWork(step, w.scope.Runs), run: &journal.Run{Started: w.now}}
	t.scope = expr.Scope{
		Execution: &w.scope, Ctx: ctx, Node: step.Node.Node, RunIndex: int(t.work.Run), World: w, Inputs: t.work.Inputs, Sources: step.Sources,
	}
	w.noteUnknowns(&t.scope)
	runner.RunUnits(ctx, &t.work, t, 1, nil)
	if ctx.Err() != nil {
		return nil
	}
	t.work.Conclude(t.run, w.scope.Runs, nil)
	return t.run
}

func (t *trial) Stalled() time.Duration { return 0 }

// Ship has nothing to do, as no unit here makes a call.
func (t *trial) Ship(bool) {}

func (t *trial) Begin(_ context.Context, unit int) runner.UnitTry {
	try := &unitTry{trial: t, unit: unit, at: node.Context{Scope: t.scope, Config: t.work.Node.Config, Host: t.world, Started: t.run.Started, Afresh: t.work.Afresh}}
	try.at.Index = int(t.work.Units[unit])
	return try
}

// unitTry is a unit's only try, as nothing that could pass is ever sent.
type unitTry struct {
	trial *trial
	unit  int
	at    node.Context
	err   error
}

func (u *unitTry) Run() { u.err = runner.Call(&u.at, u.trial.work.Node.Function(), &pb.Start{}) }

func (u *unitTry) Settle() {
	work, run := &u.trial.work, u.trial.run
	result := engine.Result{Inputs: work.UnitInputs(u.unit), Outputs: u.at.Outputs}
	if u.err != nil {
		result.Err = fault.From(u.err)
	} else {
		run.Note = cmp.Or(u.at.Note, run.Note)
	}
	work.Finish(u.unit, result)
}
