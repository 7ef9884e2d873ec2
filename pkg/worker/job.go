package worker

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/lineage"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/telemetry"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

const (
	// tombstoneLasts is how long the ledger remembers an ended execution.
	tombstoneLasts = 2 * time.Minute
	// youngFor is how long the lack of a tombstone proves that a task has not
	// run. The rest of tombstoneLasts allows for clocks that disagree.
	youngFor = ledger.YoungFor
	// aloneFrom is the takeover from which a task is suspected of killing its workers.
	aloneFrom = 3
)

var errNoRoom = errors.New("the task belongs on another worker")

// job is one delivery of one task.
type job struct {
	*Worker
	delivery streams.Delivery
	task     *pb.Task
	// slot is freed when the execution no longer runs, though publishing may go on.
	slot slot
	// handBack is closed when the execution must park at its next chance.
	handBack <-chan struct{}
	alone    bool
	// lease is set while the execution runs. reported belongs to the heartbeat.
	lease    atomic.Pointer[lease]
	reported time.Time
}

func (w *Worker) handle(ctx context.Context, in *intake, delivery streams.Delivery) {
	growStack()
	j := &job{Worker: w, delivery: delivery, slot: slot{intake: in}, reported: time.Now()}
	w.mu.Lock()
	w.jobs[j] = struct{}{}
	w.mu.Unlock()

	w.Environment.Metrics.Delivered(delivery.Count())
	err := j.work(ctx)
	j.slot.free()
	w.mu.Lock()
	delete(w.jobs, j)
	w.mu.Unlock()

	switch {
	case err == nil, errors.Is(err, streams.ErrGone):
		delivery.Ack(ctx)
	case ctx.Err() != nil:
	case errors.Is(err, errNoRoom):
		delivery.Later(0)
	case errors.Is(err, ledger.ErrHeld), errors.Is(err, runner.ErrLeaseLost):
		// Never an ack: if the owner dies, this may be the only message left.
		delivery.Later(min(time.Duration(delivery.Count())*100*time.Millisecond, time.Second))
	case errors.Is(err, ledger.ErrFull):
		delivery.Later(min(time.Duration(delivery.Count())*time.Second, longestWaitForRoom))
	default:
		telemetry.Log(j.task.GetId(), j.task.GetSender()).Warn("a task is left for another try", "error", err)
		delivery.Later(time.Second)
	}
}

func (j *job) work(ctx context.Context) error {
	if !j.slot.take(ctx, j.delivery.Bundled()) {
		return errNoRoom
	}
	data, err := j.delivery.Data(ctx)
	if err != nil {
		return err
	}
	if j.task, err = j.slot.Decode(ctx, data); err != nil {
		return err
	}
	capacity.AccountOf(ctx).Assign(j.task.WorkflowId)
	if sent, err := j.overflow(ctx); sent {
		return err
	}
	if err := j.awaitRoom(ctx); err != nil {
		return err
	}
	if err = j.enterAndRun(ctx); errors.Is(err, ledger.ErrSuspect) {
		j.alone = true
		return j.enterAndRun(ctx)
	}
	return err
}

func (j *job) enterAndRun(ctx context.Context) error {
	if j.alone {
		yieldToNeighbours(ctx)
	}
	if j.handBack = j.isolation.enter(j.alone); j.handBack == nil {
		return errNoRoom
	}
	defer j.isolation.leave(j.alone)
	if err := j.Catalog.Await(ctx, j.task.CatalogRevision); err != nil {
		return err
	}
	if j.task.Kind == pb.Task_KIND_REHEARSE {
		return j.rehearse(ctx, j.task.Rehearsal)
	}
	if j.task.Kind == pb.Task_KIND_START && j.task.Dismissal == nil && j.delivery.Count() == 1 && !j.alone {
		if tried, err := j.runUnclaimed(ctx); tried {
			return err
		}
	}
	return j.claim(ctx)
}

// runUnclaimed runs a new execution without asking the ledger. Its first
// commit takes the lease, and fails unless the execution really is new; no
// operation can start before that.
func (j *job) runUnclaimed(ctx context.Context) (tried bool, err error) {
	notAfter := time.Unix(0, j.task.Since).Add(youngFor)
	if time.Until(notAfter) < youngFor/4 {
		notAfter = time.Now().Add(youngFor)
		if ended, err := j.isArchived(ctx); ended || err != nil {
			return false, nil
		}
	}
	l := j.newLease(ctx, j.task.Id)
	l.begin(j.task.Journal)
	l.creation = &ledger.Creation{Epoch: j.task.Epoch, NotAfter: notAfter}
	l.renewed.Store(-1)
	if l.runner, err = j.load(ctx, j.task.Journal); err != nil {
		return true, err
	}
	err = j.run(ctx, l, nil)
	return l.creation == nil || !errors.Is(err, runner.ErrLeaseLost), err
}

func (j *job) isArchived(ctx context.Context) (bool, error) {
	_, err := j.Outlet.Archived(ctx, j.task.Id, false)
	if errors.Is(err, streams.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// load also returns a runner for a workflow that this worker cannot compile, so that such an execution can park and end.
func (j *job) load(ctx context.Context, encoded []byte) (*runner.Runner, error) {
	state, err := journal.Load(encoded, j.Environment.Keyring)
	if err != nil {
		return nil, err
	}
	plan, problem := j.Environment.Catalog.Plan(ctx, state.Start.VersionId)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if plan == nil {
		plan = engine.EmptyPlan(state.Start)
	}
	r := j.Environment.New(plan, state)
	r.Problem = problem
	return r, nil
}

// run takes the execution to its next park or its end, or ends it with the
// failure if there is one, and publishes what follows.
func (j *job) run(ctx context.Context, l *lease, failure *fault.Error) error {
	if err := j.joinLineage(ctx, l); err != nil {
		return err
	}
	running, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	l.interrupt = interrupt
	l.reviewStop()
	dismissed := l.parts == 0 && j.task.Dismissal != nil
	l.runner.Attach(ctx, runner.Assignment{Lease: l, Head: l.head, Queue: j.task.Queue, Drain: j.handBack, Dismissed: dismissed})
	running, process := l.runner.TraceTask(running, j.task, j.delivery.Count())
	if err := j.deliver(l); err != nil {
		process.End(err)
		return err
	}
	j.lease.Store(l)
	var err error
	if failure != nil {
		err = l.runner.Abort(running, failure)
	} else {
		err = l.runner.Run(running)
	}
	j.lease.Store(nil)
	process.End(err)
	if err != nil {
		return err
	}
	if l.runner.State.End != nil && j.Ended != nil {
		j.Ended(l.head.Summary)
	}
	return j.followUp(ctx, l)
}

// joinLineage takes up a stop from above, and leads the resume URLs of earlier executions of the chain to this one.
func (j *job) joinLineage(ctx context.Context, l *lease) error {
	state := l.runner.State
	return streams.Persist(ctx, "consulting related executions", func() error {
		reason, err := lineage.StopFromAbove(ctx, j.Ledger, state.Start)
		l.stopFor(reason)
		if err == nil && engine.InheritsLink(l.runner.Plan, state) {
			err = lineage.Inherit(ctx, j.Ledger, state.Link, state.Start)
		}
		return err
	})
}

func (j *job) deliver(l *lease) error {
	if j.task.Signal == nil {
		return nil
	}
	if j.task.Signal.Resumption != nil {
		return j.resumeWait(l)
	}
	taken, err := l.runner.Deliver(j.task)
	if err == nil && !taken {
		j.refuseCall(l.runner.State.Caller)
	}
	return err
}

// resumeWait tells an operator whether the wait was still there to end. An answer with no response means that it was.
func (j *job) resumeWait(l *lease) error {
	taken, err := l.runner.Resume(j.task.Signal)
	if caller := j.task.Signal.Caller; err == nil && taken {
		j.Outlet.SendAnswer(caller.Inbox, &pb.Answer{Call: caller.Call})
	} else if err == nil {
		j.refuseCall(nil)
	}
	return err
}

// refuseCall answers a call to a resume URL that came too late, unless it is the one that was taken.
func (j *job) refuseCall(taken *pb.Caller) {
	if caller := j.task.Signal.GetCaller(); caller != nil && caller.Call != taken.GetCall() {
		refusal := node.Message(http.StatusConflict, "the execution no longer waits for this call")
		j.Outlet.SendAnswer(caller.Inbox, &pb.Answer{Call: caller.Call, SealedResponse: j.Environment.SealResponse(refusal)})
	}
}
