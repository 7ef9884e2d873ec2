package backup

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// clockSkew is how far the clocks of a fleet may disagree.
const clockSkew = time.Minute

// Survey is what a first reading of a backup learns, before anything is written.
type Survey struct {
	Contents
	// Epochs are for the new ledger's Seed.
	Epochs []string
	// HasEvents is true if the backup needs the stream EVENTS.
	HasEvents bool

	traces        map[uint64]*trace
	historyMark   uint64
	lastSequences map[string]uint64
	keyring       []byte
}

// trace is all that a backup shows of one execution.
type trace struct {
	// It has a first task, a copy from the ledger, a record in HISTORY, a dead letter.
	queued, open, archived, lettered bool
	// endedOpen is true if the ledger's copy has its end, and saved if the record has its journal.
	endedOpen, saved bool
	// reported is true if a queued task tells its parent of its end.
	reported bool
	// buried is true once the restore has given it a tombstone.
	buried bool
	// recent is true if it may have begun after the backup did.
	recent bool
	// parent is the execution that started it, and sequence its place in HISTORY.
	parent, sequence uint64
	// origin is set if it stands in a line.
	origin uint64
	// children are those that the ledger's copy has started, each with whether it still awaits them.
	children map[uint64]bool
}

// fate is what a restore makes of an execution.
type fate int

const (
	// absent: the backup has no state of it.
	absent fate = iota
	// queued: it starts from its first task.
	queued
	// open: it goes on from the ledger's copy.
	open
	// archived: it has ended.
	archived
	// dropped: a sub-workflow that its parent will start again. Kept, it would not run twice, and the parent would wait for ever.
	dropped
	// revived: a sub-workflow whose report to its parent is in no copy. It goes back into the ledger, ended, to report again.
	revived
	// unreported: the same, but with no journal to report from. Its parent starts it again,
	// and it is stopped as state_lost before it does anything, which makes the parent a dead letter.
	unreported
)

func (s *Survey) fateOf(id uint64) fate {
	t := s.traces[id]
	switch {
	case t == nil || !t.queued && !t.open && !t.archived:
		return absent
	case t.recent && t.parent != 0 && s.isAheadOfParent(id, t.parent):
		return dropped
	case !t.archived && t.open:
		return open
	case !t.archived:
		return queued
	case t.reported || !s.awaits(t.parent, id):
		return archived
	case t.saved:
		return revived
	case t.open:
		return open
	case t.sequence > s.historyMark: // so it had done nothing when the ledger was copied
		return dropped
	}
	return unreported
}

func (s *Survey) isAheadOfParent(id, parent uint64) bool {
	switch s.fateOf(parent) {
	case absent, queued, dropped:
		return true
	case open:
		_, started := s.traces[parent].children[id]
		return !started
	}
	return false
}

func (s *Survey) awaits(parent, child uint64) bool {
	t := s.traces[parent]
	return t != nil && t.children[child] && s.fateOf(parent) == open
}

// willEndAgain reports whether an execution is restored to a state before its end, so that no report of that end may be kept.
func (s *Survey) willEndAgain(id uint64) bool {
	fate := s.fateOf(id)
	return fate == queued || fate == dropped || fate == open && !s.traces[id].endedOpen
}

// CheckKey fails unless one of the operator's keys opens the backup's secrets.
func (s *Survey) CheckKey(operatorKeys ...string) error {
	return credential.NewKeyring().Import(s.keyring, operatorKeys...)
}

func newSurvey() *Survey {
	return &Survey{traces: map[uint64]*trace{}, lastSequences: map[string]uint64{}}
}

// Inspect reads a backup to its end.
func Inspect(file io.Reader) (*Survey, error) {
	s := newSurvey()
	return s, read(file, func(part *pb.BackupPart) error {
		if err := s.note(part); err != nil {
			return fmt.Errorf("%w: it is damaged: %w", ErrUnusable, err)
		}
		return nil
	})
}

func (s *Survey) trace(id uint64) *trace {
	if s.traces[id] == nil {
		s.traces[id] = &trace{}
	}
	return s.traces[id]
}

func (s *Survey) note(part *pb.BackupPart) error {
	s.count(part)
	switch content := part.Content.(type) {
	case *pb.BackupPart_Start:
		s.Epochs = content.Start.Epochs
	case *pb.BackupPart_End:
		s.historyMark = content.End.HistoryMark
	case *pb.BackupPart_Task:
		return s.noteTask(content.Task)
	case *pb.BackupPart_Open:
		return s.noteOpen(content.Open)
	case *pb.BackupPart_Message:
		return s.noteMessage(content.Message)
	}
	return nil
}

func (s *Survey) noteTask(encoded []byte) error {
	var task pb.Task
	err := pb.DecodeSharing(encoded, &task)
	if task.Journal != nil {
		s.trace(task.Id).queued = true
	}
	if child := task.Signal.GetChild(); child != 0 && task.Signal.SealedResult != nil {
		s.trace(child).reported = true
	}
	return err
}

func (s *Survey) noteSummary(summary *pb.Summary) *trace {
	t := s.trace(summary.GetId())
	// An operator starts a replay, whichever execution started the first of its chain.
	if summary.GetReplay() == 0 {
		t.parent = summary.GetParent()
	}
	t.recent = time.Unix(0, summary.GetStarted()).After(s.Began.Add(-clockSkew))
	return t
}

func (s *Survey) noteOpen(execution *pb.OpenExecution) error {
	head, err := pb.DecodeHead(execution.Head)
	if err != nil {
		return err
	}
	t := s.noteSummary(head.GetSummary())
	t.open, t.endedOpen = true, head.GetSummary().GetStatus().Ended()
	var written pb.Journal
	if err := pb.DecodeSharing(execution.Journal, &written); err != nil {
		return err
	}
	latest := map[journal.Slot]uint64{}
	for _, entry := range written.Entries {
		op := entry.GetOperation()
		if op == nil {
			continue
		}
		slot := journal.SlotOf(op.Slot)
		if earlier := latest[slot]; earlier != 0 {
			t.children[earlier] = false
		}
		if op.Child != 0 {
			if t.children == nil {
				t.children = map[uint64]bool{}
			}
			latest[slot], t.children[op.Child] = op.Child, op.State == pb.Operation_STATE_WAITING && !t.endedOpen
		}
	}
	return nil
}

func (s *Survey) noteMessage(message *pb.StoredMessage) error {
	change := streams.ChangeOf(message)
	s.lastSequences[message.Stream] = message.Sequence
	switch message.Stream {
	case streams.EventsStream:
		s.HasEvents = true
	case streams.LinesStream:
		step, err := change.Line()
		if step.Ticket != nil {
			t := s.trace(step.ID)
			t.queued, t.origin = true, step.Ticket.Summary.GetOrigin()
		}
		return err
	case streams.CatalogStream:
		if change.Key == catalog.KeyringKey {
			s.keyring = message.Data
		}
	case streams.DeadLettersStream:
		letter, err := change.Summary()
		s.trace(letter.Summary.Origin).lettered = true
		return err
	case streams.HistoryStream:
		stored, err := change.Summary()
		if err != nil {
			return err
		}
		t := s.noteSummary(stored.Summary)
		t.archived, t.sequence = true, cmp.Or(t.sequence, message.Sequence)
		if t.parent != 0 {
			err = pb.DecodeSharing(message.Data, stored.Record)
			t.saved = len(stored.Journal) > 0
		}
		return err
	}
	return nil
}
