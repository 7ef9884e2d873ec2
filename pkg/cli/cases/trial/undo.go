package trial

import (
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// undos lists those in a state, in their order. An awaited sub-workflow's are in its parent's list.
func (r *Result) undos(state pb.Undo_State) (undos []*pb.Undo) {
	for _, execution := range r.Executions {
		for _, undo := range execution.State.AllUndos() {
			if awaited := execution.State.Start.Parent.GetSlot() != nil; !awaited && undo.State == state {
				undos = append(undos, undo)
			}
		}
	}
	return undos
}

// Undone returns the node of each write that was taken back.
func (r *Result) Undone() []Place { return nodesOf(r.undos(pb.Undo_STATE_DONE)) }

// NotUndone returns the node of each write whose undo failed.
func (r *Result) NotUndone() []Place { return nodesOf(r.undos(pb.Undo_STATE_FAILED)) }

func nodesOf(undos []*pb.Undo) (nodes []Place) {
	for _, undo := range undos {
		nodes = append(nodes, Place{undo.WorkflowName, undo.Slot.Node})
	}
	return nodes
}

// LeftDone returns the node of each write that succeeded and that no undo has tried to take back. Messages and the calls that handle a failure do not count.
func (r *Result) LeftDone() (nodes []Place) {
	// An undo names an item's first write by its key. If that is a sub-workflow, the key is its root, and all below it goes too.
	keys := map[string]bool{}
	for _, undo := range append(r.undos(pb.Undo_STATE_DONE), r.undos(pb.Undo_STATE_FAILED)...) {
		keys[undo.Key] = true
	}
	below := map[uint64]bool{}
	for _, execution := range r.Executions {
		if start := execution.State.Start; keys[start.Root] || below[start.Parent.GetId()] {
			keys[start.Root], below[start.Id] = true, true
		}
	}
	type itemKey struct {
		chain string
		slot  journal.Slot
	}
	items := map[itemKey]bool{}
	for _, call := range r.Calls {
		ofItem := itemKey{call.Chain, call.Slot.OfItem()}
		items[ofItem] = items[ofItem] || keys[call.Key] || keys[call.Chain]
		isWork := call.Effect != node.Read && !call.IsAlert && !call.InErrorWorkflow && !call.InUndo
		if isWork && call.Succeeded && !call.Injected && !items[ofItem] {
			nodes = append(nodes, call.Place)
		}
	}
	return nodes
}
