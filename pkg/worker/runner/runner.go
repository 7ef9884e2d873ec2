package runner

import (
	"context"
	"errors"
	"sync"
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
	// Queue is the one that the present task came from.
	Queue string

	env     *Environment
	agenda  *engine.Agenda
	scope   expr.Execution
	session expr.Session
	// step is the unfinished node, if any.
	step *step
	// answerUnsent is true while the caller's answer waits for a commit.
	answerUnsent bool
	tracing      tracing

	// mu guards State and the fields below while items run side by side.
	mu        sync.Mutex
	head      *pb.Head
	headStale bool
	commits   commits
	// drain is closed when the worker wants the execution back.
	drain <-chan struct{}
}

// New returns a runner for a loaded state.
func (e *Environment) New(plan *engine.Plan, state *journal.State) *Runner {
	r := &Runner{Plan: plan, State: state, Queue: state.Start.Queue, env: e, head: &pb.Head{}}
	r.scope = expr.Execution{
		ID: journal.FormatID(state.Start.Id), Manual: state.Start.Manual, Workflow: plan.Workflow, Timezone: e.Zone(plan),
		Runs: state.Runs, Limits: &e.Limits, Vars: e.Catalog.Variables(), Env: e.Env, Session: &r.session,
	}
	return r
}

// Attach gives the runner a lease, with the head that the ledger holds, if any.
func (r *Runner) Attach(lease Lease, head *pb.Head, drain <-chan struct{}) {
	if r.commits.writing == nil {
		r.commits.writing = make(chan struct{}, 1)
	}
	done := r.commits.turn()
	r.commits.lease, r.commits.closed, r.drain = lease, false, drain
	done()
	if r.headStale = head == nil || r.State.Park != nil; head != nil {
		r.head = head
	}
}

// Run goes on until the execution parks or ends, and commits that. If ctx ends
// with a *fault.Error as its cause, the execution ends with it. After an error
// the runner must be dropped: the journal may lack what it holds.
func (r *Runner) Run(ctx context.Context) error {
	defer r.session.Close()
	defer r.stopCommits()
	r.discountPause(0)
	ctx, cancel := r.withDeadline(ctx)
	defer cancel()
	if r.agenda == nil {
		var err error
		if r.agenda, err = engine.NewAgenda(r.Plan, r.State); err != nil {
			return r.end(ctx, fault.From(err), "")
		}
	}
	for first := true; ; first = false {
		next := r.agenda.Next()
		if last := r.State.Runs.Last(); last != nil && last.Error != nil {
			return r.end(ctx, last.Error, last.Node)
		}
		if next == nil {
			return r.end(ctx, nil, "")
		}
		queue := r.queueOf(next.Node)
		if pause := r.pauseOf(""); pause != "" && ctx.Err() == nil {
			return r.park(ctx, &pb.Park{PausedBy: pause, Queue: queue, NodeStarted: r.State.NodeStarted})
		}
		if ctx.Err() == nil && (r.belongsElsewhere(queue) || !first && (r.env.HandBackEachNode || r.draining())) {
			return r.park(ctx, &pb.Park{Until: journal.AtOnce, Queue: queue, NodeStarted: r.State.NodeStarted})
		}
		if err := r.commitAnswer(); err != nil {
			return err
		}
		park, err := r.runStep(ctx, next)
		if err != nil {
			return err
		}
		if park != nil {
			park.Queue = queue
			return r.park(ctx, park)
		}
	}
}

// Abort ends the execution with a failure, and runs nothing.
func (r *Runner) Abort(ctx context.Context, failure *fault.Error) error {
	defer r.stopCommits()
	at := ""
	if agenda, err := engine.NewAgenda(r.Plan, r.State); err == nil && agenda.Next() != nil {
		at = agenda.Next().Node.Name
	}
	failure.Node = at
	return r.end(ctx, failure, at)
}

func (r *Runner) draining() bool {
	select {
	case <-r.drain:
		return true
	default:
		return false
	}
}

// withDeadline starts the clock when the execution first runs, so that time in the queue does not count.
func (r *Runner) withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	timeout, inherited := r.env.timeout(r.Plan), r.State.Start.Deadline
	if r.State.Deadline.IsZero() && (timeout > 0 || inherited > 0) {
		deadline := time.Now().Add(timeout)
		if inherited > 0 && (timeout == 0 || inherited < deadline.UnixNano()) {
			deadline = time.Unix(0, inherited)
		}
		r.mu.Lock()
		r.State.RecordDeadline(deadline)
		r.mu.Unlock()
	}
	if r.State.Deadline.IsZero() {
		return ctx, func() {}
	}
	failure := fault.Fatal(fault.Timeout, "the execution timed out after %s", timeout)
	if r.State.Deadline.UnixNano() == inherited {
		failure.Message = "the calling workflow timed out"
	}
	return context.WithDeadlineCause(ctx, r.State.Deadline, failure)
}

// interruption returns the failure that ended ctx, or as an error any other reason why it ended.
func interruption(ctx context.Context) (*fault.Error, error) {
	cause := context.Cause(ctx)
	if _, ok := errors.AsType[*fault.Error](cause); ok {
		return fault.From(cause), nil
	}
	return nil, cause
}

// longWait is the wait from which n8n stops holding a webhook's caller.
const longWait = 65 * time.Second

func (r *Runner) park(ctx context.Context, park *pb.Park) error {
	if park.PausedBy != "" {
		return r.parkPaused(ctx, park)
	}
	if park.CallNode != "" || r.step != nil && r.step.pausedUntil.After(time.Now().Add(longWait)) {
		r.answerFinally(ctx, nil)
	}
	// A child inherits the deadline, and its end wakes the parent.
	if deadline := r.State.Deadline; !deadline.IsZero() && park.Children == nil && (park.Until == 0 || deadline.UnixNano() < park.Until) {
		park.Until = deadline.UnixNano()
	}
	park.Spans = r.tracing.spent.Load()
	return r.close(func() { r.State.RecordPark(park) }, true)
}

func (r *Runner) end(ctx context.Context, failure *fault.Error, at string) error {
	ctx = context.WithoutCancel(ctx)
	end := &pb.End{Status: pb.Status_STATUS_SUCCESS, At: time.Now().UnixNano(), Node: at}
	if failure != nil {
		end.Status = pb.Status_STATUS_ERROR
		if failure.Fatal && (failure.Code == fault.Canceled || failure.Code == fault.Halted) {
			end.Status = pb.Status_STATUS_CANCELED
		} else {
			r.chooseHandler(ctx, end)
		}
	}
	r.answerFinally(ctx, failure)
	return r.close(func() {
		for _, op := range r.State.Operations() {
			if engine.InFlight(op) {
				r.State.RecordOperation(engine.Abandoned(op))
			}
		}
		end.Error = r.State.Mask.EncodeError(failure)
		r.State.RecordEnd(end)
	}, false)
}

// maxHandlerDepth lets a failing error workflow alert another one, and stops two from alerting each other for ever.
const maxHandlerDepth = 2

func (r *Runner) chooseHandler(ctx context.Context, end *pb.End) {
	start := r.State.Start
	if start.Manual && !start.Alert || start.Parent.GetSlot() != nil || start.HandlerDepth >= maxHandlerDepth {
		return
	}
	handler, id := r.Plan, r.Plan.Settings.ErrorWorkflow
	switch {
	case id == "" && r.Plan.HandlesFailures():
		id = start.WorkflowId
	case id == "":
		id = r.env.ErrorWorkflow
	}
	if id == "" && !r.Plan.HandlesFailures() || id == start.WorkflowId && start.Handles != 0 {
		return
	}
	if id != start.WorkflowId || !r.Plan.HandlesFailures() {
		var err error
		if handler, err = r.env.Handler(ctx, id); err != nil {
			end.HandlerProblem = "the error workflow could not run: " + err.Error()
			return
		}
	}
	end.HandlerWorkflowId, end.HandlerVersionId, end.HandlerEpoch = id, handler.VersionID, r.env.Epoch(journal.HandlerID(start.Id, end.At))
}

// Children returns the sub-workflows that this execution has started and that may still be running.
func (r *Runner) Children() []uint64 {
	var children []uint64
	for _, op := range r.State.Operations() {
		detached := op.Child != 0 && op.Effect == int32(detachedEffect)
		if engine.AwaitsChild(op) || detached && op.Execution == r.State.Start.Id {
			children = append(children, op.Child)
		}
	}
	return children
}
