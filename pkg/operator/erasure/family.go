package erasure

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/operator"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/history"
)

// family is the executions with a label, and all that came of them.
type family struct {
	// named holds every id that belongs to it, whether or not a store has that execution.
	named map[uint64]bool
	// trees are those in which its executions' sub-workflows can lie.
	trees map[uint64]bool
	// executions are those that can be read, and deleted those of which a marker is left.
	executions, deleted map[uint64]*pb.Summary
	// letters are the open ones, by their chain.
	letters map[uint64]*pb.Summary
	// unshredded are the deleted ones that went with their workflow, which left their bytes behind.
	unshredded map[uint64]*pb.Summary
}

// gather finds a family. It takes in all of an earlier one, whose labels may have changed since.
func (s Stores) gather(ctx context.Context, label journal.Label, earlier *family) (*family, error) {
	f := &family{
		named: map[uint64]bool{}, trees: map[uint64]bool{}, executions: map[uint64]*pb.Summary{},
		deleted: map[uint64]*pb.Summary{}, letters: map[uint64]*pb.Summary{}, unshredded: map[uint64]*pb.Summary{},
	}
	found, err := s.History.All(ctx, history.Filter{Label: label})
	if earlier != nil {
		found = slices.AppendSeq(slices.AppendSeq(found, maps.Values(earlier.executions)), maps.Values(earlier.letters))
	}
	for err == nil {
		searched := len(f.trees)
		ids := f.name(found)
		if ids == nil && len(f.trees) == searched {
			break
		}
		if found, err = s.read(ctx, f, ids); err != nil {
			break
		}
		var below []*pb.Summary
		below, err = s.History.All(ctx, history.Filter{Trees: f.trees})
		found = append(found, slices.DeleteFunc(below, func(summary *pb.Summary) bool { return !f.isAbove(summary) })...)
	}
	return f, err
}

// name adds some executions, with their chains and their error workflows. It returns the ids that are new.
func (f *family) name(found []*pb.Summary) (ids []uint64) {
	add := func(id uint64) {
		if id != 0 && !f.named[id] {
			f.named[id], f.trees[id], ids = true, true, append(ids, id)
		}
	}
	for _, summary := range found {
		f.trees[summary.Tree()] = true
		add(summary.Id)
		add(summary.Handler)
		for number := range summary.Replay + 2 {
			add(journal.ReplayID(summary.Origin, number))
		}
	}
	return ids
}

func (f *family) isAbove(summary *pb.Summary) bool {
	return slices.ContainsFunc(summary.Ancestors, func(ancestor *pb.Ancestor) bool { return f.named[ancestor.Id] })
}

// read adds what the stores have under some ids, and returns it.
func (s Stores) read(ctx context.Context, f *family, ids []uint64) (found []*pb.Summary, err error) {
	// To look in the queues for each id that is nowhere would cost a reading of them each.
	queued, err := s.History.Queue.Listings(ctx)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	add := func(to map[uint64]*pb.Summary, id uint64, summary *pb.Summary) {
		mu.Lock()
		defer mu.Unlock()
		to[id], found = summary, append(found, summary)
	}
	err = operator.ForAll(ctx, ids, func(ctx context.Context, id uint64) error {
		get := s.History.Begun
		if queued[id] != "" {
			get = s.History.Get
		}
		switch record, err := get(ctx, id, false); {
		case err == nil:
			add(f.executions, id, record.Summary)
		case errors.Is(err, history.ErrDeleted):
			marker, err := s.Streams.Archived(ctx, id, false)
			if err != nil {
				return err
			}
			add(f.deleted, id, marker.Summary)
			if !marker.IsShredded() {
				add(f.unshredded, id, marker.Summary)
			}
		case !errors.Is(err, history.ErrNotFound):
			return err
		}
		letter, err := s.Letters.Read(ctx, id, false)
		if letter.Record != nil && !letter.Closed {
			add(f.letters, id, letter.Summary)
		}
		return err
	})
	return found, err
}

func (f *family) has(id uint64) bool { return f.executions[id] != nil || f.deleted[id] != nil }

func (f *family) open() []*pb.Summary {
	return slices.DeleteFunc(slices.Collect(maps.Values(f.executions)), func(summary *pb.Summary) bool { return summary.Status.Ended() })
}

func (f *family) hasEndedAny(stopped []*pb.Summary) bool {
	return slices.ContainsFunc(stopped, func(summary *pb.Summary) bool {
		return f.executions[summary.Id] == nil || f.executions[summary.Id].Status.Ended()
	})
}

// all returns the executions without their data. Among them are those that no store has, and whose first
// tasks may yet come: an error workflow that has not started, and a replay that only its letter names.
func (f *family) all() []*pb.Summary {
	all := map[uint64]*pb.Summary{}
	unstarted := func(id, origin uint64, replay uint32) {
		if id != 0 && !f.has(id) {
			all[id] = &pb.Summary{Id: id, Origin: origin, Replay: replay, Status: pb.Status_STATUS_CANCELED}
		}
	}
	for id, summary := range f.executions {
		all[id] = summary.Blank()
		unstarted(summary.Handler, summary.Handler, 0)
	}
	maps.Copy(all, f.deleted)
	for origin, letter := range f.letters {
		unstarted(letter.Handler, letter.Handler, 0)
		if letter.LetterState == pb.LetterState_LETTER_STATE_REPLAYING {
			unstarted(journal.ReplayID(origin, letter.Replay+1), origin, letter.Replay+1)
		}
		if !f.has(letter.Id) { // history has dropped it, and the ledger may still remember its keys
			all[letter.Id] = letter.Blank()
		}
	}
	return slices.Collect(maps.Values(all))
}

func (f *family) erasure() *pb.Erasure {
	executions, latest := f.all(), map[uint64]*pb.Summary{}
	for _, summary := range executions {
		if known := latest[summary.Origin]; known == nil || known.Replay < summary.Replay {
			latest[summary.Origin] = summary
		}
	}
	return &pb.Erasure{Executions: executions, Letters: slices.Collect(maps.Values(latest)), SweepsLetters: true}
}

// unreportedDoubts counts the writes that a stop has just left in doubt, and that are not yet in a letter.
func (f *family) unreportedDoubts(stopped []*pb.Summary) (count int) {
	for _, summary := range stopped {
		isParents := f.executions[summary.Parent].GetInDoubt() > 0
		if f.letters[summary.Origin] == nil && !isParents {
			count += int(f.executions[summary.Id].GetInDoubt())
		}
	}
	return count
}

func (f *family) report() Report {
	report := Report{Executions: len(f.executions), DeadLetters: len(f.letters), Stopped: len(f.open())}
	dropped := slices.Collect(maps.Values(f.unshredded))
	for _, letter := range f.letters {
		report.InDoubt += int(letter.InDoubt)
		report.NotUndone += int(letter.NotUndone)
		if !f.has(letter.Origin) {
			dropped = append(dropped, &pb.Summary{Id: letter.Origin})
		}
	}
	causes := map[uint64]*pb.Summary{}
	for _, summary := range f.executions {
		if cause := cmp.Or(summary.Parent, summary.Handles); cause != 0 && !f.named[cause] {
			causes[cause] = &pb.Summary{Id: cause}
		}
	}
	if len(causes) > 0 {
		report.Remains = append(report.Remains, "The executions that started some of these lack the label, and keep what they passed on and got back: "+
			listIDs(slices.Collect(maps.Values(causes)))+".")
	}
	if dropped != nil {
		report.Remains = append(report.Remains, "History had already dropped some of these, whose bytes may lie in its files until the executions beside them have expired: "+listIDs(dropped)+".")
	}
	return report
}
