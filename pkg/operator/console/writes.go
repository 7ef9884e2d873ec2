package console

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
)

const writesShown = 10

// doubtList is a page of the writes in doubt. Remaining counts those of the whole list that have not been settled.
type doubtList struct {
	Rows      []shownDoubt
	Shown     window
	Remaining int
}

type shownDoubt struct {
	client.Doubt
	// Link is empty for a write that a sub-workflow made.
	Link string
}

// doubtsOf gives nil for none.
func doubtsOf(r *http.Request, contents *view.Contents) *doubtList {
	if len(contents.Doubts) == 0 {
		return nil
	}
	own := map[string]*pb.Slot{}
	for _, op := range contents.State.Operations() {
		if op.InDoubt {
			own[contents.State.Key(op)] = op.Slot
		}
	}
	list := &doubtList{Shown: windowOf(r, "doubts", writesShown, len(contents.Doubts), 0), Remaining: len(contents.RemainingDoubts())}
	for _, doubt := range contents.Doubts[list.Shown.Start:list.Shown.End] {
		row := shownDoubt{Doubt: doubt}
		if slot := own[doubt.Key]; slot != nil {
			row.Link = placeOfSlot(slot).Link()
		}
		list.Rows = append(list.Rows, row)
	}
	return list
}

// undoList is a page of the undos, with those first that need an operator.
type undoList struct {
	Rows         []shownUndo
	Shown        window
	Done, Failed int
}

type shownUndo struct {
	client.Undo
	Badge state
}

// undosOf gives nil for none.
func undosOf(r *http.Request, s *journal.State) *undoList {
	undos := s.AllUndos()
	if len(undos) == 0 {
		return nil
	}
	list := &undoList{Shown: windowOf(r, "undos", writesShown, len(undos), 0)}
	for _, undo := range undos {
		if undo.State == pb.Undo_STATE_DONE {
			list.Done++
		} else if undo.HasEnded() {
			list.Failed++
		}
	}
	order := []pb.Undo_State{pb.Undo_STATE_FAILED, pb.Undo_STATE_BEGUN, pb.Undo_STATE_UNSPECIFIED, pb.Undo_STATE_DONE}
	slices.SortStableFunc(undos, func(a, b *pb.Undo) int {
		return cmp.Compare(slices.Index(order, a.State), slices.Index(order, b.State))
	})
	for _, undo := range view.Each(undos[list.Shown.Start:list.Shown.End], view.Undo) {
		list.Rows = append(list.Rows, shownUndo{undo, stateOfUndo(undo.State, s.End != nil)})
	}
	return list
}

func stateOfUndo(undo client.UndoState, ended bool) state {
	switch {
	case undo == client.Undone:
		return state{"success", "Undone"}
	case undo == client.HalfUndone:
		return state{"error", "Half done"}
	case undo == client.UndoDue && !ended:
		return state{"open", "Due"}
	}
	return state{"error", "Not undone"}
}
