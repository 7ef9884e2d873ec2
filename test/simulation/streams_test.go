package simulation

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// change is write for what the world's mu guards.
func (p *process) change(what string, do func(*world)) error {
	return p.write(what, func() error {
		p.world.locked(func() { do(p.world) })
		return nil
	})
}

// look reads what the world's mu guards.
func (p *process) look(what string, read func(*world) error) error {
	err := p.pause(what)
	if err == nil {
		p.world.locked(func() { err = read(p.world) })
	}
	return err
}

func (s stores) ReceiveAnswers(_ context.Context, take func(*pb.Answer)) (string, error) {
	s.world.locked(func() { s.world.inboxes[s.name] = take })
	return s.name, nil
}

func (s stores) SendAnswer(inbox string, answer *pb.Answer) {
	if s.ctx.Err() == nil {
		s.world.locked(func() { s.world.inboxes[inbox](answer) })
	}
}

// SendStop loses the notice, so a running execution hears of its stop with its next write.
func (s stores) SendStop(uint64, string) {}

func (s stores) Enqueue(ctx context.Context, task *pb.Task) error { return s.Wake(ctx, task) }

func (s stores) Wake(ctx context.Context, task *pb.Task) error {
	return s.WakeAt(ctx, task, time.Now())
}

func (s stores) WakeAt(_ context.Context, task *pb.Task, at time.Time) error {
	return s.change(about("wake", task.Id), func(w *world) {
		w.noteReplay(task)
		w.enqueue(task, time.Until(at))
	})
}

func (s stores) KeepParked(_ context.Context, task *pb.Task) error {
	return s.change(about("keep parked", task.Id), func(w *world) { w.parked[task.Id] = task })
}

func (s stores) DropParked(_ context.Context, id uint64) error {
	return s.change(about("drop parked", id), func(w *world) { delete(w.parked, id) })
}

func foundIf(found bool) error {
	if !found {
		return streams.ErrNotFound
	}
	return nil
}

func (s stores) Parked(_ context.Context, id uint64) (task *pb.Task, err error) {
	err = s.look(about("parked", id), func(w *world) error {
		task = w.parked[id]
		return foundIf(task != nil)
	})
	return task, err
}

func withJournal(record *pb.Record, journal pb.Pieces) *pb.Record {
	return &pb.Record{Summary: record.Summary, CatalogRevision: record.CatalogRevision, Journal: journal.Join()}
}

func (s stores) Archive(_ context.Context, record *pb.Record, journal ...[]byte) error {
	record = withJournal(record, journal)
	summary := record.Summary
	return s.change(about("archive", summary.Id), func(w *world) {
		w.log("%s: archive %d %s %s %s", s.name, summary.Id, summary.Mode, summary.Status.Name(), summary.ErrorCode)
		// An end that the ledger loses before it is archived is one of the writes that are not promised.
		if earlier := w.history[summary.Id]; earlier != nil && !bytes.Equal(earlier.Journal, record.Journal) && !w.wiped {
			w.breaks(1, "execution %d ended twice", summary.Id)
		}
		w.history[summary.Id] = record
	})
}

func (s stores) Archived(_ context.Context, id uint64, _ bool) (stored streams.Stored, err error) {
	err = s.look(about("archived", id), func(w *world) error {
		stored.Record = w.history[id]
		return foundIf(stored.Record != nil)
	})
	return stored, err
}

func (s stores) Report(_ context.Context, record *pb.Record, journal ...[]byte) error {
	record = withJournal(record, journal)
	return s.change(about("report", record.Summary.Id), func(w *world) {
		w.reports.add(pb.Encode(record), 0)
		if record.Summary.Handler != 0 {
			w.alerts.add(pb.Encode(record), 0)
		}
	})
}

func (s stores) DeadLetter(_ context.Context, origin uint64, _ bool) (stored streams.Stored, err error) {
	err = s.look(about("letter", origin), func(w *world) error {
		stored = w.letters[origin]
		return foundIf(stored.Record != nil)
	})
	if stored.Closed {
		stored.Record = &pb.Record{Summary: stored.Summary}
	}
	stored.Record = proto.CloneOf(stored.Record)
	return stored, err
}

func (s stores) PutDeadLetter(_ context.Context, before streams.Stored, record *pb.Record, closed bool) error {
	var conflict error = &jetstream.APIError{ErrorCode: jetstream.JSErrCodeStreamWrongLastSequence}
	origin := record.Summary.Origin
	err := s.change(about("put letter", origin), func(w *world) {
		if w.letters[origin].Revision == before.Revision {
			w.noteLetter(record)
			w.lines.noteLetter(record.Summary)
			w.letters[origin], conflict = streams.Stored{Record: proto.CloneOf(record), Closed: closed, Revision: before.Revision + 1}, nil
		}
	})
	return cmp.Or(err, conflict)
}
