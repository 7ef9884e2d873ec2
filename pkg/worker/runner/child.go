package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// detachedEffect is that of starting a child that nobody awaits: its id derives from the key, so it starts once.
const detachedEffect = node.Idempotent

// RunChild implements node.Host. An awaited child is an operation whose result
// comes as a signal; a further try resumes the child where it failed.
func (t *try) RunChild(child node.Child) ([]item.Item, error) {
	if t.Err() != nil {
		return nil, t.Err()
	}
	t.host = ""
	effect := node.Write
	if child.Detached {
		effect = detachedEffect
	}
	recorded, wanted, err := t.nextOperation("run workflow "+child.WorkflowID, effect)
	if err != nil {
		return nil, err
	}
	wanted.Hash = hash([]byte(child.WorkflowID), child.Definition, pb.Encode(journal.EncodeItems(child.Items)))
	if child.Detached {
		return nil, t.detach(child, recorded, wanted)
	}

	// A child is only ever resumed. If its journal is lost, Retry On Fail does not allow starting it afresh.
	wanted.Repeatable = false
	op := recorded
	if recorded == nil || !engine.AwaitsChild(recorded) {
		verdict, err := t.decide(recorded, wanted)
		if err != nil || verdict.Action == engine.Skip {
			return nil, err
		}
		if op = verdict.Operation; verdict.Action == engine.Reuse {
			return t.resultItems(op, child.Items)
		}
		op.State, op.Child = pb.Operation_STATE_WAITING, journal.ChildID(t.runner.State.Key(op), t.runner.State.Start.Id, op.Try)
		op.ChildEpoch = t.runner.env.Epoch(op.Child)
		if recorded != nil && recorded.Generation == op.Generation {
			op.SealedResult = recorded.SealedResult
		}
	}
	task, err := t.childTask(child, op)
	if err != nil && op != recorded {
		return nil, err
	}
	if op != recorded {
		t.record(op)
	}
	// If the child's workflow has gone since its task was published, there is only its report to wait for.
	t.pause = &pause{unit: t.unit, child: append([]byte{}, pb.Encode(task)...)}
	return nil, node.ErrSuspended
}

func (t *try) detach(child node.Child, recorded, wanted *pb.Operation) error {
	wanted.Generation = recorded.GetGeneration()
	wanted.Child = journal.ChildID(t.runner.State.Key(wanted), 0, 0)
	wanted.ChildEpoch = cmp.Or(recorded.GetChildEpoch(), t.runner.env.Epoch(wanted.Child))
	_, err := t.perform(recorded, wanted, func(ctx context.Context, key string) ([]byte, error) {
		op := &pb.Operation{Slot: wanted.Slot, Generation: wanted.Generation, Child: journal.ChildID(key, 0, 0), ChildEpoch: wanted.ChildEpoch}
		if op.Child != wanted.Child { // a confirmed repeat has a new key, and so another child
			op.ChildEpoch = t.runner.env.Epoch(op.Child)
		}
		task, err := t.childTask(child, op)
		if err != nil {
			failure := fault.From(err)
			failure.Delivery = fault.Unsent
			return nil, failure
		}
		return nil, t.runner.env.Wake(ctx, task)
	})
	return err
}

func (t *try) childTask(child node.Child, op *pb.Operation) (*pb.Task, error) {
	task, err := t.draftChild(child, op)
	if err == nil {
		task.Epoch = op.ChildEpoch
	}
	return task, err
}

func (t *try) draftChild(child node.Child, op *pb.Operation) (*pb.Task, error) {
	r := t.runner
	parent := r.State.Start
	if limit := r.env.Limits.ChildDepth; int(parent.Depth) >= limit {
		return nil, fault.Fatal(fault.Limit, "sub-workflows are nested deeper than the limit of %d (BELAY_MAX_CHILD_DEPTH)", limit)
	}
	plan, err := t.childPlan(child)
	if err != nil {
		return nil, err
	}
	start := &pb.Start{
		Id: op.Child, Root: r.State.Key(op), Mode: journal.ModeChild, Queue: parent.Queue, Manual: parent.Manual,
		Parent: &pb.Parent{Id: parent.Id, Queue: parent.Queue}, Depth: parent.Depth + 1, HandlerDepth: parent.HandlerDepth,
	}
	start.Trace = t.childTrace(start)
	if !child.Detached {
		start.Parent.Slot, start.Deadline = op.Slot, unixNano(r.State.Deadline)
	}
	if task, err := t.resumeChild(op, plan, start); err != nil || task != nil {
		return task, err
	}
	trigger := plan.Entry(node.OnParent)
	if trigger == nil {
		return nil, fmt.Errorf("workflow %q has no Execute Workflow Trigger", plan.Name)
	}
	draft := r.env.Draft(plan, start, 0)
	r.mu.Lock()
	draft.Conceal(r.State.Mask.Texts()...)
	r.mu.Unlock()
	draft.Trigger(t.Ctx, trigger, child.Items, 0)
	return draft.Task(nil), nil
}

func (t *try) childPlan(child node.Child) (*engine.Plan, error) {
	catalog := t.runner.env.Catalog
	if child.Definition != nil {
		return catalog.Inline(t.Ctx, child.Definition)
	}
	plan, err := catalog.Runnable(t.Ctx, child.WorkflowID)
	if err != nil {
		return nil, err
	}
	caller, settings := t.runner.State.Start.WorkflowId, plan.Settings
	if plan.ID != caller && (settings.CallerPolicy == "none" || settings.CallerPolicy == "workflowsFromAList" && !slices.Contains(settings.CallerIDs, caller)) {
		return nil, fmt.Errorf("the settings of workflow %q do not let this workflow call it", plan.Name)
	}
	return plan, nil
}

// resumeChild returns the task that resumes the child of an earlier try, or nil to start afresh.
func (t *try) resumeChild(op *pb.Operation, published *engine.Plan, start *pb.Start) (*pb.Task, error) {
	if op.SealedResult == nil {
		return nil, nil
	}
	env, parent := t.runner.env, t.runner.State.Start.Replay
	var result pb.ChildResult
	if err := env.Keyring.OpenMessage(op.SealedResult, &result); err != nil || result.Journal == nil {
		return nil, err
	}
	state, err := journal.Load(result.Journal, env.Keyring)
	if err != nil {
		return nil, err
	}
	if state.End.Error.GetCode() == string(fault.StateLost) && parent.GetOnChange() != pb.OnChange_ON_CHANGE_REPEAT {
		return nil, fault.Fatal(fault.StateLost, "the progress of workflow %q was lost; the replay must confirm a repeat", published.Name)
	}
	replay := engine.Replay{Start: start, After: published}
	if replay.Before, err = env.Catalog.Plan(t.Ctx, state.Start.VersionId); err != nil {
		return nil, err
	}
	if !parent.GetPublished() {
		replay.After = replay.Before
	}
	if len(state.Runs.All()) == 1 && state.Runs.Last().Error != nil {
		return nil, nil // it failed at its trigger, before it could do anything
	}
	start.Origin, start.WorkflowId, start.VersionId, start.Started = start.Id, replay.After.ID, replay.After.VersionID, time.Now().UnixNano()
	start.Replay = &pb.Replay{Of: state.Start.Id, OnChange: parent.GetOnChange(), Published: parent.GetPublished()}
	if state.Start.Parent.GetId() != start.Parent.Id { // an operator's word is on earlier attempts only
		start.Replay.Settled = parent.GetSettled()
	}
	if _, err := replay.Begin(state); err != nil {
		return nil, err
	}
	return env.Redraft(replay.After, state).Task(result.Journal), nil
}

// Report returns the task that tells an ended child's parent, or nil if none awaits it.
func (r *Runner) Report(written []byte) *pb.Task {
	state := r.State
	parent := state.Start.Parent
	if parent.GetSlot() == nil {
		return nil
	}
	result := &pb.ChildResult{Secrets: state.Mask.Texts(), PausedFor: int64(state.PausedFor)}
	if failure := state.Mask.DecodeError(state.End.Error); failure == nil {
		items := r.returnedItems()
		result.Items, result.Origins = journal.EncodeItems(items), origins(state.Runs, items)
	} else {
		// What ended the child is an ordinary failure of its parent's node, except
		// a broken limit, which a retry at each level would multiply.
		failure.Permanent = failure.Permanent || failure.Code == fault.Limit || failure.Code == fault.Canceled
		failure.Fatal, failure.Delivery, failure.Detail = failure.Code == fault.StateLost, fault.Answered, nil
		var unmasked *journal.Mask
		summary := state.Summary("")
		result.Error, result.Journal = unmasked.EncodeError(failure), written
		result.InDoubt, result.Unsettled = summary.InDoubt > 0, summary.Unsettled > 0
	}
	signal := &pb.Signal{Slot: parent.Slot, Child: state.Start.Id, SealedResult: r.env.Keyring.SealMessage(result)}
	return &pb.Task{Id: parent.Id, Queue: parent.Queue, WorkflowId: state.Start.WorkflowId, Signal: signal, Sender: r.Sender(), CatalogRevision: r.env.Catalog.Revision()}
}

// returnedItems are those that a child that succeeded gives its parent.
func (r *Runner) returnedItems() []item.Item {
	runs := r.State.Runs
	if all := runs.All(); len(all) > 0 && r.Plan != nil {
		if trigger := r.Plan.Compiled(all[0].Node); trigger != nil && trigger.Program.ReturnsAllRuns {
			return runs.ResultOfAllRuns()
		}
	}
	return runs.Result()
}

// origins finds the trigger's item behind each of a child's last items, so that lineage crosses the call.
func origins(runs *journal.Runs, items []item.Item) []int32 {
	indexes := make([]int32, len(items))
	for i, it := range items {
		indexes[i] = -1
		if origin, err := runs.Ancestor(it, runs.All()[0].Node); err == nil {
			indexes[i] = origin.Index
		}
	}
	return indexes
}
