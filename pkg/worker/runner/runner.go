package runner

import (
	"cmp"
	"context"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// Runner runs one execution. It can be kept while the execution is parked, and
// run again once its state has loaded what other workers added.
type Runner struct {
	Plan  *engine.Plan
	State *journal.State
	// Problem, if set, is why this worker cannot run the plan.
	Problem error

	execution
	agenda *engine.Agenda
	// step is the unfinished node, if any.
	step   *step
	caller caller
	turns  turns

	// queue is the one that the present task came from, and parkedIn the park that the task found.
	queue    string
	parkedIn *pb.Park
	// childPausedBy is news that the present task brought.
	childPausedBy string
	// hasRun is true once the present task has run a node.
	hasRun    bool
	dismissed bool
}

// New returns a runner for a loaded state.
func (e *Environment) New(plan *engine.Plan, state *journal.State) *Runner {
	r := &Runner{Plan: plan, State: state}
	x := &r.execution
	x.env, x.plan, x.state = e, plan, state
	x.recorder.open(state, plan.Name)
	x.scope = expr.Execution{
		ID: journal.FormatID(state.Start.Id), Manual: state.Start.Manual, Workflow: plan.Workflow, Timezone: e.Zone(plan),
		Runs: state.Runs, Limits: &e.Limits, Vars: e.Catalog.Variables(), Env: e.Env, Session: &x.session,
	}
	r.caller.execution, r.turns.execution = x, x
	return r
}

// Assignment is what a worker gives a runner for one task.
type Assignment struct {
	Lease Lease
	// Head is the one that the ledger holds, if any.
	Head  *pb.Head
	Queue string
	// Drain is closed when the worker wants the execution back.
	Drain <-chan struct{}
	// Dismissed is true for an execution that ends without its turn in a line, and so must make no call.
	Dismissed bool
}

// Attach comes before each task. Life ends when the worker lets go of everything.
func (r *Runner) Attach(life context.Context, assignment Assignment) {
	r.life, r.drain, r.queue, r.dismissed = life, assignment.Drain, assignment.Queue, assignment.Dismissed
	r.parkedIn, r.childPausedBy, r.turns.taken, r.hasRun = r.State.Park, "", nil, false
	r.scope.Vars = r.env.Catalog.Variables()
	r.recorder.attach(assignment.Lease, assignment.Head)
}

// Renew extends the lease, and saves what has been computed so far. It may be
// called beside Run, and does nothing if the runner has since got another lease.
func (r *Runner) Renew(lease Lease) error { return r.recorder.renew(lease) }

// Run goes on until the execution parks or ends, and commits that. If ctx ends
// with a *fault.Error as its cause, the execution ends with it. After an error
// the runner must be dropped: the journal may lack what it holds.
func (r *Runner) Run(ctx context.Context) error {
	defer r.session.Close()
	defer r.recorder.stop()
	defer func() { r.spare = nil }() // it holds on to its step
	if err := r.turns.saveStaticData(); err != nil {
		return err
	}
	r.discountPause(0)
	ctx, cancel := r.withDeadline(ctx)
	defer cancel()
	if r.Problem != nil {
		return r.awaitAbleWorker(ctx)
	}
	if r.State.Unwind != nil {
		return r.unwind(ctx)
	}
	if r.agenda == nil {
		var err error
		if r.agenda, err = engine.NewAgenda(r.Plan, r.State); err != nil {
			return r.end(ctx, fault.From(err), "")
		}
	}
	for {
		next := r.agenda.Next()
		if last := r.State.Runs.Last(); last != nil && last.Error != nil {
			return r.fail(ctx, last.Error, last.Node, nil)
		}
		if next == nil {
			return r.complete(ctx)
		}
		park, err := r.advance(ctx, next)
		if err != nil {
			return err
		}
		if park != nil {
			return r.park(ctx, park)
		}
	}
}

// complete ends an execution that has run all its nodes.
func (r *Runner) complete(ctx context.Context) error {
	if failure := engine.FailureAtEnd(r.State); failure != nil {
		return r.fail(ctx, failure, failure.Node, nil)
	}
	return r.end(ctx, nil, "")
}

// advance runs the next node, or returns the park that it needs.
func (r *Runner) advance(ctx context.Context, next *engine.Step) (*pb.Park, error) {
	queue := r.queueOf(next.Node)
	park, err := r.approach(ctx, queue)
	if park == nil && err == nil {
		park, err = r.runStep(ctx, next)
	}
	if r.hasRun = true; park != nil {
		park.Queue = queue
	}
	return park, err
}

// approach returns the park that comes before the next node, if any. An execution that
// is interrupted goes on to that node, whose run records the failure.
func (r *Runner) approach(ctx context.Context, queue string) (*pb.Park, error) {
	if ctx.Err() == nil {
		threshold := engine.Threshold{
			PausedBy: r.pauseOf(), Elsewhere: r.belongsElsewhere(queue),
			WantedBack: r.env.HandBackEachNode || r.isDraining(), HasRun: r.hasRun,
		}
		if park := threshold.Park(); park != nil {
			return park, nil
		}
	}
	if err := r.caller.commitAnswer(); err != nil {
		return nil, err
	}
	if park, err := r.turns.shareFormat1Data(); park != nil && ctx.Err() == nil || err != nil {
		return park, err
	}
	park, err := r.turns.keepScheduleTurn(ctx, r.agenda.NeedsScheduleTurn(r.State))
	if ctx.Err() != nil {
		return nil, nil
	}
	return park, err
}

// runStep runs a node until it finishes, or returns the park that it needs.
func (r *Runner) runStep(ctx context.Context, next *engine.Step) (*pb.Park, error) {
	if r.step == nil || r.step.Seq != len(r.State.Runs.All()) {
		r.step = newStep(&r.execution, next)
		r.step.readLabels(ctx)
	} else {
		r.step.resume()
	}
	failure := cmp.Or(r.agenda.BrokenLimit(&r.step.Work, &r.env.Limits), r.step.MovedItems(r.State.Start.Replay, r.State.Runs))
	if failure == nil {
		park, err := r.work(ctx)
		if err != nil && ctx.Err() != nil {
			failure, err = interruption(ctx)
		}
		if err = cmp.Or(r.recorder.failure(), err); err != nil || park != nil {
			return park, err
		}
	}
	s := r.step
	r.step = nil
	if run := s.finish(failure); run.Error == nil && s.response != nil && s.Undo == nil {
		r.caller.respond(*s.response)
	}
	return nil, r.turns.saveStaticData()
}

// work runs the step's units. If it changes static data, it ends with the turn in hand and that change ready to be saved.
func (r *Runner) work(ctx context.Context) (*pb.Park, error) {
	if r.step.NeedsTurnFirst(r.State) {
		if park, err := r.turns.take(ctx, pb.Turn_KIND_STATIC_DATA); park != nil || err != nil {
			return park, err
		}
	}
	for {
		s := r.step
		if park, err := s.run(ctx); park != nil || err != nil || !s.changesStaticData() {
			return park, err
		}
		if park, err := r.turns.take(ctx, pb.Turn_KIND_STATIC_DATA); park != nil || err != nil {
			return park, err
		}
		current, done, err := s.catchUp(ctx)
		if r.step = current; done || err != nil {
			return nil, err
		}
	}
}

// awaitAbleWorker is Run for a workflow that this worker cannot compile.
func (r *Runner) awaitAbleWorker(ctx context.Context) error {
	park, failure := engine.Unrunnable(r.parkedIn, r.Problem, time.Now())
	if ctx.Err() != nil {
		var err error
		if failure, err = interruption(ctx); err != nil {
			return err
		}
	}
	if failure != nil {
		return r.Abort(ctx, failure)
	}
	return r.park(ctx, park)
}
