package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/lineage"
)

// children is the part of node.Host that runs sub-workflows.
type children struct {
	ops    *operations
	sender *sender
}

// RunChild implements node.Host. An awaited child is an operation whose result
// comes as a signal; a further try resumes the child where it failed.
func (c *children) RunChild(child node.Child) ([]item.Item, error) {
	o := c.ops
	if err := o.at.Err(); err != nil {
		return nil, err
	}
	o.host = ""
	kind, effect := pb.Operation_KIND_CHILD, node.Write
	if child.Detached {
		kind, effect = pb.Operation_KIND_DETACHED_CHILD, node.Idempotent
	}
	request, err := o.next(kind, "run workflow "+child.WorkflowID, effect)
	if err != nil {
		return nil, err
	}
	if request.Recorded != nil && engine.AwaitsChild(request.Recorded) {
		// If the child's workflow has gone since its task was published, there is only its report to wait for.
		task, _ := c.task(child, request.Recorded)
		return nil, c.await(task)
	}
	request.Wanted.Hash = hash([]byte(child.WorkflowID), child.Definition, pb.Encode(journal.EncodeItems(child.Items)))
	verdict := request.Decide()
	if verdict.Action == engine.Send || verdict.Action == engine.Resend {
		c.name(verdict.Operation, request.Recorded)
	}
	if child.Detached {
		_, err := c.sender.carryOut(request, verdict, nil, func(context.Context, string) ([]byte, error) { return nil, c.detach(child, verdict.Operation) })
		return nil, err
	}
	if err := o.admit(request, verdict); err != nil {
		return nil, err
	}
	if verdict.Action == engine.Reuse || verdict.Action == engine.Skip {
		return o.resultItems(verdict.Operation, child.Items)
	}
	return nil, c.begin(child, verdict.Operation, request.Recorded)
}

// name gives an intent its sub-workflow. Every copy of that one's first task carries the same epoch.
func (c *children) name(intent, recorded *pb.Operation) {
	intent.Child = engine.ChildID(c.ops.state, intent)
	intent.ChildEpoch = c.ops.env.Epoch(intent.Child)
	if recorded.GetChild() == intent.Child {
		intent.ChildEpoch = recorded.ChildEpoch
	}
}

// begin records an awaited child. The worker publishes its task once the park is committed.
func (c *children) begin(child node.Child, intent, recorded *pb.Operation) error {
	intent.State = pb.Operation_STATE_WAITING
	if recorded.GetGeneration() == intent.Generation {
		intent.SealedResult = recorded.GetSealedResult()
	}
	task, err := c.countedTask(child, intent)
	if err != nil {
		return err
	}
	c.ops.record(intent)
	return c.await(task)
}

func (c *children) await(task *pb.Task) error {
	return c.ops.suspend(engine.Hold{Kind: engine.HoldForChild, Child: append([]byte{}, pb.Encode(task)...)})
}

// detach publishes a child that nobody awaits. A stop does not cut that short, so it leaves no doubt.
func (c *children) detach(child node.Child, intent *pb.Operation) error {
	task, err := c.countedTask(child, intent)
	if err != nil {
		failure := fault.From(err)
		failure.Delivery = fault.Unsent
		return failure
	}
	return c.ops.env.Wake(c.ops.life, task)
}

// countedTask is task for a child that is new, and so counts against the limit on descendants.
func (c *children) countedTask(child node.Child, op *pb.Operation) (*pb.Task, error) {
	o := c.ops
	task, err := c.task(child, op)
	limit, counts := o.env.Limits.Descendants, false
	o.recorder.locked(func() { counts = engine.CountsTowardsTree(o.state, limit) })
	if err != nil || !counts {
		return task, err
	}
	count, err := lineage.Count(o.at.Ctx, o.env.Ledger, o.state.Start)
	if err == nil && count > limit {
		err = fault.Fatal(fault.Limit, "more than the limit of %d executions descend from one trigger (BELAY_MAX_DESCENDANTS); does a workflow start itself?", limit)
	}
	return task, err
}

// task returns the first task of an operation's child.
func (c *children) task(child node.Child, op *pb.Operation) (*pb.Task, error) {
	o := c.ops
	start, err := engine.ChildStart(o.state, op, &o.env.Limits)
	if err != nil {
		return nil, err
	}
	plan, err := c.plan(child)
	if err != nil {
		return nil, err
	}
	start.Trace = o.span.childTrace(start)
	task, err := c.resume(op, plan, start)
	if task == nil && err == nil {
		task, err = c.draft(child, plan, start)
	}
	if err != nil {
		return nil, err
	}
	task.Epoch = op.ChildEpoch
	return task, nil
}

func (c *children) plan(child node.Child) (*engine.Plan, error) {
	o := c.ops
	if child.Definition != nil {
		return o.env.Catalog.Inline(o.at.Ctx, child.Definition)
	}
	plan, err := o.env.Catalog.Runnable(o.at.Ctx, child.WorkflowID)
	if err != nil {
		return nil, err
	}
	return plan, plan.MayCall(o.state.Start.WorkflowId)
}

func (c *children) draft(child node.Child, plan *engine.Plan, start *pb.Start) (*pb.Task, error) {
	o := c.ops
	trigger := plan.Entry(node.OnParent)
	if trigger == nil {
		return nil, fmt.Errorf("workflow %q has no Execute Workflow Trigger", plan.Name)
	}
	draft := o.env.Draft(plan, start, 0)
	o.recorder.locked(func() { draft.Conceal(o.state.Mask.Texts()...) })
	draft.Trigger(o.at.Ctx, trigger, child.Items, 0)
	return draft.Task(nil), nil
}

// resume returns the task that resumes the child of an earlier try, or nil to start afresh.
func (c *children) resume(op *pb.Operation, published *engine.Plan, start *pb.Start) (*pb.Task, error) {
	o := c.ops
	state, earlier, err := engine.FailedChild(op, o.env.Keyring)
	if state == nil || err != nil {
		return nil, err
	}
	start.Replay = engine.ChildReplay(o.state, op, state.Start)
	if engine.IsLost(state) && start.Replay.OnChange != pb.OnChange_ON_CHANGE_REPEAT {
		return nil, fault.Fatal(fault.StateLost, "the progress of workflow %q was lost; the replay must confirm a repeat", published.Name)
	}
	replay := engine.Replay{Start: start, After: published}
	replay.Before, err = o.env.Catalog.Plan(o.at.Ctx, state.Start.VersionId)
	if !start.Replay.Published {
		replay.After = replay.Before
	}
	if err != nil && (replay.Before == nil || !start.Replay.Published) {
		return nil, err
	}
	start.Origin, start.WorkflowId, start.VersionId, start.Started = start.Id, replay.After.ID, replay.After.VersionID, time.Now().UnixNano()
	replay.UndoRules = o.env.UndoRules(replay.After)
	switch _, err := replay.Begin(state); {
	case errors.Is(err, engine.ErrFailedAtTrigger):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return o.env.Redraft(replay.After, state).Task(earlier), nil
}
