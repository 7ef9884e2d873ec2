package runner

import (
	"cmp"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// Deliver takes a task's signal, before Run. It reports whether the execution was waiting for it.
func (r *Runner) Deliver(task *pb.Task) (bool, error) {
	signal := task.Signal
	op := engine.Awaiting(r.State, signal)
	if op == nil {
		return false, nil
	}
	if task.Kind == pb.Task_KIND_CHILD_PAUSED {
		r.childPausedBy = signal.PausedBy
		return true, nil
	}
	var result pb.ChildResult
	if err := r.env.Keyring.OpenMessage(signal.SealedResult, &result); err != nil {
		return false, err
	}
	r.State.RecordSecrets(result.Secrets...)
	r.discountPause(time.Duration(result.PausedFor))
	r.State.RecordOperation(engine.Answered(op, &result, signal.SealedResult, r.State.Mask))
	if task.Kind == pb.Task_KIND_CALL {
		r.State.RecordCaller(signal.Caller)
		if r.caller.takes(node.OnReceived) {
			r.caller.answer(nil)
		}
	}
	return true, nil
}

// Report returns the task that tells an awaiting parent that the execution has ended or is paused, or else nil.
// The journal is the execution's own.
func (r *Runner) Report(whole pb.Pieces) (task *pb.Task, err error) {
	state := r.State
	parent, pausedBy := state.Start.Parent, cmp.Or(state.Park.GetPausedBy(), state.Park.GetChildPausedBy())
	if parent.GetSlot() == nil || state.End == nil && pausedBy == "" {
		return nil, nil
	}
	task = &pb.Task{
		Kind: pb.Task_KIND_CHILD_PAUSED, Id: parent.Id, Queue: parent.Queue, WorkflowId: state.Start.WorkflowId,
		Signal: &pb.Signal{Slot: parent.Slot, Child: state.Start.Id, PausedBy: pausedBy},
		Sender: r.Sender(), CatalogRevision: r.env.Catalog.Revision(),
	}
	if state.End == nil {
		return task, nil
	}
	var encoded []byte
	if state.End.Error != nil {
		encoded, err = journal.Compact(whole.Join())
	}
	task.Kind, task.Signal.SealedResult = pb.Task_KIND_CHILD_ENDED, r.env.Keyring.SealMessage(engine.ChildResultOf(r.Plan, state, encoded))
	return task, err
}
