package backup

import (
	"encoding/base64"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

const (
	parent, child, grandchild = 1, 2, 3
	// The backup's mark lies between these places in HISTORY.
	beforeMark, mark, afterMark = 10, 20, 30
)

type parts = []*pb.BackupPart

func summaryOf(id uint64) *pb.Summary {
	return &pb.Summary{Id: id, Parent: id - 1, Started: time.Now().UnixNano(), Status: pb.Status_STATUS_RUNNING}
}

func task(task *pb.Task) *pb.BackupPart {
	return &pb.BackupPart{Content: &pb.BackupPart_Task{Task: pb.Encode(task)}}
}

func firstTask(id uint64) *pb.BackupPart { return task(&pb.Task{Id: id, Journal: []byte{0}}) }

// inLedger is an execution whose operation on its child has gone through the states.
func inLedger(id uint64, states ...pb.Operation_State) *pb.BackupPart {
	written := &pb.Journal{}
	for _, state := range states {
		op := &pb.Operation{Slot: &pb.Slot{Node: "Call"}, Child: id + 1, State: state}
		written.Entries = append(written.Entries, &pb.Entry{Fact: &pb.Entry_Operation{Operation: op}})
	}
	open := &pb.OpenExecution{Id: id, Journal: pb.Encode(written), Head: pb.Encode(&pb.Head{Summary: summaryOf(id)})}
	return &pb.BackupPart{Content: &pb.BackupPart_Open{Open: open}}
}

func inHistory(summary *pb.Summary, sequence uint64, journal string) *pb.BackupPart {
	return &pb.BackupPart{Content: &pb.BackupPart_Message{Message: &pb.StoredMessage{
		Stream: streams.HistoryStream, Sequence: sequence, Data: pb.Encode(&pb.Record{Summary: summary, Journal: []byte(journal)}),
		Headers: [][]byte{[]byte("Belay-Summary"), base64.RawStdEncoding.AppendEncode(nil, pb.Encode(summary))},
	}}}
}

func TestWhatARestoreMakesOfASubWorkflow(t *testing.T) {
	const waiting, succeeded = pb.Operation_STATE_WAITING, pb.Operation_STATE_SUCCEEDED
	awaiting := inLedger(parent, waiting)
	saved := func(id uint64) *pb.BackupPart { return inHistory(summaryOf(id), afterMark, "journal") }
	unsaved := func(sequence uint64) *pb.BackupPart { return inHistory(summaryOf(child), sequence, "") }
	old, replay := summaryOf(child), summaryOf(child)
	old.Started, replay.Replay = time.Now().Add(-time.Hour).UnixNano(), 1

	for name, test := range map[string]struct {
		backup parts
		// want is for the parent, the child and the grandchild.
		want [3]fate
	}{
		"both are under way":                 {parts{awaiting, inLedger(child)}, [3]fate{open, open}},
		"both ended during the backup":       {parts{awaiting, inLedger(child), saved(child), saved(parent)}, [3]fate{archived, archived}},
		"its parent has heard of its end":    {parts{inLedger(parent, waiting, succeeded), saved(child)}, [3]fate{open, archived}},
		"its report is queued":               {parts{task(&pb.Task{Id: parent, Signal: &pb.Signal{Child: child, SealedResult: []byte{0}}}), awaiting, saved(child)}, [3]fate{open, archived}},
		"its report was missed":              {parts{awaiting, saved(child)}, [3]fate{open, revived}},
		"with no journal, but an older copy": {parts{awaiting, inLedger(child, waiting), saved(grandchild), unsaved(afterMark)}, [3]fate{open, open, revived}},
		"with no journal, begun later":       {parts{awaiting, saved(grandchild), unsaved(afterMark)}, [3]fate{open, dropped, dropped}},
		"with no journal, begun earlier":     {parts{awaiting, unsaved(beforeMark)}, [3]fate{open, unreported}},
		"its parent is yet to start it":      {parts{inLedger(parent), saved(grandchild), saved(child)}, [3]fate{open, dropped, dropped}},
		"its parent is yet to begin":         {parts{firstTask(parent), inLedger(child)}, [3]fate{queued, dropped}},
		"its parent came after the backup":   {parts{saved(child)}, [3]fate{absent, dropped}},
		"its parent has left history":        {parts{inHistory(old, beforeMark, "")}, [3]fate{absent, archived}},
		"an operator replayed it":            {parts{inLedger(parent), inHistory(replay, afterMark, "")}, [3]fate{open, archived}},
	} {
		s := newSurvey()
		s.Began, s.historyMark = time.Now(), mark
		for _, part := range test.backup {
			if err := s.note(part); err != nil {
				t.Fatal(err)
			}
		}
		if got := [3]fate{s.fateOf(parent), s.fateOf(child), s.fateOf(grandchild)}; got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}
