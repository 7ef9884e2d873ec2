package history

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// The index's buckets. A position is a status, a time and an id, so that keys sort as lists do.
const (
	rowsBucket       = "rows"      // position: the revision and the summary
	byWorkflowBucket = "workflows" // workflow id, a zero byte and position: nothing
	termsBucket      = "terms"     // the hash of a term, and position: nothing
	countsBucket     = "counts"    // a period: its Counts
	linksBucket      = "links"     // an id: a position or another id, as the index's kind has it
)

const (
	flushEvery = 250 * time.Millisecond
	// flushAt bounds the memory that a rebuild takes.
	flushAt = 20_000
)

// index lists the summaries of one stream, newest first. It is a scratch file,
// rebuilt from the stream at each start, so that its size costs no heap.
type index struct {
	db       *bbolt.DB
	follower *streams.Follower
	// letters is true for DEADLETTERS, where a later execution replaces its chain's row.
	letters bool
	codec   rowCodec
	seed    maphash.Seed
	// longest is the most time that any execution has taken, so a search by end knows how far back their starts can lie.
	longest atomic.Int64

	mu      sync.Mutex
	pending []streams.Stored
}

func openIndex(dir string, follower *streams.Follower, letters bool) (*index, error) {
	file, err := os.CreateTemp(dir, "belay-index-")
	if err != nil {
		return nil, err
	}
	db, err := bbolt.Open(file.Name(), 0o600, &bbolt.Options{NoSync: true, NoGrowSync: true, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType})
	_ = os.Remove(file.Name()) // where an open file can be removed, a crash then leaves nothing behind
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	return &index{db: db, follower: follower, letters: letters, codec: newRowCodec(), seed: maphash.MakeSeed()}, db.Update(func(tx *bbolt.Tx) error {
		for _, name := range []string{rowsBucket, byWorkflowBucket, termsBucket, countsBucket, linksBucket} {
			if _, err := tx.CreateBucket([]byte(name)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (x *index) close() {
	path := x.db.Path()
	_ = x.db.Close()
	_ = os.Remove(path)
}

func (x *index) run(ctx context.Context) {
	var following sync.WaitGroup
	defer following.Wait()
	following.Go(func() { x.follower.Run(ctx, x.take) })
	for ticks := 1; streams.Pause(ctx, flushEvery); ticks++ {
		err := x.flush()
		if err == nil && ticks%20 == 0 && !x.letters {
			err = x.prune(ctx)
		}
		if err != nil && ctx.Err() == nil {
			slog.Debug("the index is behind", "error", err)
		}
	}
}

func (x *index) take(change streams.Change) {
	stored, err := change.Summary()
	if err != nil {
		slog.Error("a stored summary cannot be read", "key", change.Key, "error", err)
		return
	}
	x.mu.Lock()
	x.pending = append(x.pending, stored)
	full := len(x.pending)%flushAt == 0
	x.mu.Unlock()
	if full {
		_ = x.flush() // what fails stays pending
	}
}

func (x *index) flush() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(x.pending) == 0 {
		return nil
	}
	err := x.db.Update(func(tx *bbolt.Tx) error {
		b := bucketsOf(tx)
		for _, stored := range x.pending {
			if err := x.apply(b, stored); err != nil {
				return err
			}
		}
		return b.write(tx)
	})
	if err == nil {
		x.pending = nil
	}
	return err
}

type buckets struct {
	rows, byWorkflow, links *bbolt.Bucket
	tally                   tally
	terms                   termChanges
}

func bucketsOf(tx *bbolt.Tx) buckets {
	b := buckets{tx.Bucket([]byte(rowsBucket)), tx.Bucket([]byte(byWorkflowBucket)), tx.Bucket([]byte(linksBucket)), tally{}, termChanges{}}
	b.rows.FillPercent, b.byWorkflow.FillPercent = 0.9, 0.9 // keys mostly arrive in order
	return b
}

// write stores what the transaction has gathered.
func (b buckets) write(tx *bbolt.Tx) error {
	return cmp.Or(b.tally.write(tx), b.terms.write(tx.Bucket([]byte(termsBucket))))
}

func (x *index) positionOf(s *pb.Summary) Position {
	if x.letters {
		return Position{s.Stopped, s.Origin}
	}
	return Position{s.Started, s.Id}
}

func (p Position) key(prefix []byte, status pb.Status) []byte {
	key := append(bytes.Clone(prefix), byte(status))
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(key, uint64(p.Time)), p.ID)
}

const positionSize = 17

func idKey(id uint64) []byte { return binary.BigEndian.AppendUint64(nil, id) }

func workflowPrefix(id string) []byte { return append([]byte(id), 0) }

func (x *index) apply(b buckets, stored streams.Stored) error {
	s := stored.Summary
	key := x.positionOf(s).key(nil, s.Status)
	var err error
	switch {
	case x.letters && stored.Closed:
		return cmp.Or(x.remove(b, b.links.Get(idKey(s.Origin))), b.links.Delete(idKey(s.Origin)))
	case stored.Closed:
		return x.remove(b, key)
	case x.letters:
		err = cmp.Or(x.remove(b, b.links.Get(idKey(s.Origin))), b.links.Put(idKey(s.Origin), key))
	case s.Replay > 0 && s.Status == pb.Status_STATUS_SUCCESS:
		err = b.links.Put(idKey(s.RetryOf), idKey(s.Id))
	}
	err = cmp.Or(err, x.remove(b, key)) // a record that is stored twice counts once
	x.longest.Store(max(x.longest.Load(), s.Stopped-s.Started))
	b.tally.add(s, 1)
	b.terms.note(x.termPrefixes(s), key, true)
	row := x.codec.encode(stored.Revision, s)
	return cmp.Or(err, b.rows.Put(key, row), b.byWorkflow.Put(append(workflowPrefix(s.WorkflowId), key...), []byte{}))
}

func (x *index) remove(b buckets, key []byte) error {
	_, summary := x.codec.decode(b.rows.Get(key))
	if summary == nil {
		return nil
	}
	b.tally.add(summary, -1)
	b.terms.note(x.termPrefixes(summary), key, false)
	return cmp.Or(b.byWorkflow.Delete(append(workflowPrefix(summary.WorkflowId), key...)), b.rows.Delete(key))
}

// prune removes the rows whose messages the stream has dropped. They are the
// oldest, but for executions that ran long, so it looks a little past the first that stays.
func (x *index) prune(ctx context.Context) error {
	oldest, err := x.follower.CatchUp(ctx)
	if err != nil || oldest <= 1 {
		return err
	}
	return x.db.Update(func(tx *bbolt.Tx) error {
		b := bucketsOf(tx)
		var dropped [][]byte
		for _, status := range endedStatuses() {
			cursor, staying := b.rows.Cursor(), 0
			for key, row := cursor.Seek([]byte{byte(status)}); key != nil && key[0] == byte(status) && staying < 5000; key, row = cursor.Next() {
				if binary.BigEndian.Uint64(row) >= oldest {
					staying++
				} else {
					dropped = append(dropped, bytes.Clone(key))
				}
			}
		}
		for _, key := range dropped {
			if err := cmp.Or(x.remove(b, key), b.links.Delete(key[positionSize-8:])); err != nil {
				return err
			}
		}
		return b.write(tx)
	})
}

func endedStatuses() []pb.Status {
	return []pb.Status{pb.Status_STATUS_SUCCESS, pb.Status_STATUS_ERROR, pb.Status_STATUS_CANCELED}
}
