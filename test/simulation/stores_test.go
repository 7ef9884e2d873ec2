package simulation

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// stores is the ledger and the streams as one process reaches them. The methods that no worker calls are left out.
type stores struct {
	ledger.Ledger
	*process
}

func (s stores) Epoch(id uint64) string      { return s.world.store().Epoch(id) }
func (s stores) Check(context.Context) error { return s.pause() }

func (s stores) Acquire(ctx context.Context, claim ledger.Claim) (entry ledger.Entry, err error) {
	err = s.write("acquire", func() error {
		entry, err = s.world.store().Acquire(ctx, claim)
		s.world.locked(func() {
			if s.world.log("%s: acquire %d: %v", s.name, claim.ID, err); err == nil {
				s.world.holders[claim.ID] = claim.Token
			}
		})
		return err
	})
	return entry, err
}

func (s stores) Commit(ctx context.Context, write ledger.Write) (stop string, err error) {
	w := s.world
	err = s.write("commit", func() error {
		stop, err = w.store().Commit(ctx, write)
		if !w.fenced && errors.Is(err, ledger.ErrFenced) && write.Creation == nil {
			w.locked(func() { write.Token = w.holders[write.ID] })
			stop, err = w.store().Commit(ctx, write)
		}
		var journal []byte
		if err == nil && len(write.Part) > 0 {
			entry, _ := w.store().Peek(ctx, write.ID, true)
			journal = entry.Journal
		}
		w.locked(func() {
			if len(write.Part) > 0 || write.Forget > 0 || err != nil {
				w.log("%s: commit %d part %d, forget %t: %v", s.name, write.ID, write.Known+1, write.Forget > 0, err)
			}
			if err == nil {
				w.holders[write.ID] = write.Token
				w.noteRecorded(journal)
			}
		})
		return err
	})
	return stop, err
}

func (s stores) RequestStop(ctx context.Context, id uint64, reason string) error {
	return s.write("stop", func() error { return s.world.store().RequestStop(ctx, id, reason) })
}

func (s stores) Tally(ctx context.Context, key string, member uint64, window time.Duration) (int, error) {
	return s.world.store().Tally(ctx, key, member, window)
}

func (s stores) SendAnswer(string, *pb.Answer) {}
func (s stores) SendStop(uint64, string)       {}

func (s stores) Wake(ctx context.Context, task *pb.Task) error {
	return s.WakeAt(ctx, task, time.Now())
}

func (s stores) WakeAt(_ context.Context, task *pb.Task, at time.Time) error {
	return s.write("wake", func() error {
		if task.Journal != nil {
			s.world.locked(func() { s.world.accepted = append(s.world.accepted, task.Id) })
		}
		s.world.enqueue(task, time.Until(at))
		return nil
	})
}

// change is write for what the world's mu guards.
func (s stores) change(what string, do func(*world)) error {
	return s.write(what, func() error {
		s.world.locked(func() { do(s.world) })
		return nil
	})
}

func (s stores) KeepParked(_ context.Context, task *pb.Task) error {
	return s.change("keep parked", func(w *world) { w.parked[task.Id] = task })
}

func (s stores) DropParked(_ context.Context, id uint64) error {
	return s.change("drop parked", func(w *world) { delete(w.parked, id) })
}

func (s stores) Parked(_ context.Context, id uint64) (task *pb.Task, err error) {
	if s.world.locked(func() { task = s.world.parked[id] }); task == nil {
		err = streams.ErrNotFound
	}
	return task, cmp.Or(s.pause(), err)
}

func (s stores) Archive(_ context.Context, record *pb.Record) error {
	return s.change("archive", func(w *world) {
		summary := record.Summary
		w.log("%s: archive %d %s %s %s", s.name, summary.Id, summary.Mode, summary.Status.Name(), summary.ErrorCode)
		// An end that the ledger loses before it is archived is one of the writes that are not promised.
		if earlier := w.history[summary.Id]; earlier != nil && !bytes.Equal(earlier.Journal, record.Journal) && !w.wiped {
			w.breaks(1, "execution %d ended twice", summary.Id)
		}
		w.history[summary.Id] = record
	})
}

func (s stores) Archived(_ context.Context, id uint64, _ bool) (stored streams.Stored, err error) {
	if s.world.locked(func() { stored.Record = s.world.history[id] }); stored.Record == nil {
		err = streams.ErrNotFound
	}
	return stored, cmp.Or(s.pause(), err)
}

func (s stores) Report(_ context.Context, record *pb.Record) error {
	return s.write("report", func() error {
		if s.world.events.add(pb.Encode(record), 0); record.Summary.Handler != 0 {
			s.world.alerts.add(pb.Encode(record), 0)
		}
		return nil
	})
}

func (s stores) DeadLetter(_ context.Context, origin uint64, _ bool) (stored streams.Stored, err error) {
	if s.world.locked(func() { stored = s.world.letters[origin] }); stored.Record == nil {
		err = streams.ErrNotFound
	}
	return stored, cmp.Or(s.pause(), err)
}

func (s stores) PutDeadLetter(_ context.Context, before streams.Stored, record *pb.Record, closed bool) error {
	var conflict error = &jetstream.APIError{ErrorCode: jetstream.JSErrCodeStreamWrongLastSequence}
	err := s.change("dead letter", func(w *world) {
		if origin := record.Summary.Origin; w.letters[origin].Revision == before.Revision {
			w.letters[origin], conflict = streams.Stored{Record: record, Closed: closed, Revision: before.Revision + 1}, nil
		}
	})
	return cmp.Or(err, conflict)
}
