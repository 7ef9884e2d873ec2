package view

import (
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// Undos describes those of an execution. It gives none for a record without a journal.
func Undos(record *pb.Record) ([]client.Undo, error) {
	state, err := journal.Outline(record.Journal)
	if err != nil {
		return nil, err
	}
	return Each(state.AllUndos(), Undo), nil
}

// Undo describes the taking back of one item's write.
func Undo(undo *pb.Undo) client.Undo {
	return client.Undo{
		WorkflowName: undo.WorkflowName, Place: placeOf(undo.Slot), Key: undo.Key, Summary: undo.Summary, By: undo.Branch,
		State: undoState(undo), Error: failureOf(undo.Error),
	}
}

func undoState(undo *pb.Undo) client.UndoState {
	switch {
	case undo.State == pb.Undo_STATE_DONE:
		return client.Undone
	case undo.HalfDone:
		return client.HalfUndone
	case undo.State == pb.Undo_STATE_FAILED:
		return client.NotUndone
	}
	return client.UndoDue
}
