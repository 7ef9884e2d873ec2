package history

import (
	"bytes"
	"cmp"
	"context"

	"go.etcd.io/bbolt"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// scan visits the rows that match, newest first or else tree by tree, for as long as visit returns true.
// They include all that the stream held when it was called.
func (x *index) scan(ctx context.Context, filter Filter, visit func(*pb.Summary) bool) error {
	oldest, err := x.follower.CatchUp(ctx)
	if err = cmp.Or(err, x.flush()); err != nil {
		return err
	}
	return x.walk(ctx, filter.withStartsFor(x.longest.Load()), oldest, visit)
}

// walk is scan for the rows that the file has now, from a revision on.
func (x *index) walk(ctx context.Context, filter Filter, oldest uint64, visit func(*pb.Summary) bool) error {
	return x.db.View(func(tx *bbolt.Tx) error {
		rows := bucketsOf(tx).rows
		from, prefixes := x.narrowest(tx, filter)
		for _, prefix := range prefixes {
			var lanes []*lane
			for _, status := range endedStatuses() {
				if filter.takes(status) {
					lanes = append(lanes, newLane(from, prefix, status, filter.upperBound()))
				}
			}
			for key := nextOf(lanes); key != nil && ctx.Err() == nil; key = nextOf(lanes) {
				revision, summary := x.codec.decode(rows.Get(key))
				if x.positionOf(summary).Time < filter.Since {
					break
				}
				if revision >= oldest && filter.matches(summary) && !visit(summary) {
					return nil
				}
			}
		}
		return context.Cause(ctx)
	})
}

// narrowest returns the bucket, and the prefixes in it, that lead to all the rows that a filter can select.
func (x *index) narrowest(tx *bbolt.Tx, filter Filter) (from *bbolt.Bucket, prefixes [][]byte) {
	switch {
	case filter.Label != journal.Label{}:
		return tx.Bucket([]byte(termsBucket)), [][]byte{x.prefixOf(term{label: filter.Label})}
	case filter.Trees != nil:
		for tree := range filter.Trees {
			prefixes = append(prefixes, x.prefixOf(term{tree: tree}))
		}
		return tx.Bucket([]byte(termsBucket)), prefixes
	case filter.WorkflowID != "":
		return tx.Bucket([]byte(byWorkflowBucket)), [][]byte{workflowPrefix(filter.WorkflowID)}
	}
	return tx.Bucket([]byte(rowsBucket)), [][]byte{nil}
}

// lane walks the rows of one status backwards.
type lane struct {
	cursor *bbolt.Cursor
	prefix []byte
	key    []byte
}

func newLane(from *bbolt.Bucket, prefix []byte, status pb.Status, before Position) *lane {
	l := &lane{cursor: from.Cursor(), prefix: append(bytes.Clone(prefix), byte(status))}
	if at, _ := l.cursor.Seek(before.key(prefix, status)); at == nil {
		l.land(l.cursor.Last())
	} else {
		l.land(l.cursor.Prev())
	}
	return l
}

func (l *lane) land(key, _ []byte) {
	if l.key = nil; bytes.HasPrefix(key, l.prefix) {
		l.key = key[len(key)-positionSize:]
	}
}

func nextOf(lanes []*lane) []byte {
	var newest *lane
	for _, l := range lanes {
		if l.key != nil && (newest == nil || bytes.Compare(l.key[1:], newest.key[1:]) > 0) {
			newest = l
		}
	}
	if newest == nil {
		return nil
	}
	key := newest.key
	newest.land(newest.cursor.Prev())
	return key
}
