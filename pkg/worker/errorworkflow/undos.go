package errorworkflow

import (
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

// describeUndos adds the writes that were undone, and those that were not, if there are any of either.
func describeUndos(execution *item.Object, undos []*pb.Undo) {
	if len(undos) == 0 {
		return
	}
	undone, notUndone := item.Array{}, item.Array{}
	for _, undo := range undos {
		write := item.NewObject(8).SetText("workflow", undo.WorkflowName).SetText("node", undo.Slot.Node).Set("item", item.Number(undo.Slot.Item)).
			SetText("request", undo.Summary).SetText("key", undo.Key).SetText("by", undo.Branch)
		if undo.State == pb.Undo_STATE_DONE {
			undone = append(undone, write)
		} else {
			notUndone = append(notUndone, write.SetText("error", undo.Error.GetMessage()).Set("halfDone", item.Bool(undo.HalfDone)))
		}
	}
	execution.Set("undone", undone).Set("notUndone", notUndone)
}
