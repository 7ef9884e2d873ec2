package history

import (
	"bytes"
	"cmp"
	"context"

	"go.etcd.io/bbolt"

	"github.com/belay-engine/belay/pkg/pb"
)

// scan visits the rows that match, newest first, for as long as visit returns true.
// They include all that the stream held when it was called.
func (x *index) scan(ctx context.Context, filter Filter, visit func(*pb.Summary) bool) error {
	oldest, err := x.follower.CatchUp(ctx)
	if err = cmp.Or(err, x.flush()); err != nil {
		return err
	}
	return x.db.View(func(tx *bbolt.Tx) error {
		b := bucketsOf(tx)
		from, prefix := b.rows, []byte(nil)
		if filter.WorkflowID != "" {
			from, prefix = b.byWorkflow, workflowPrefix(filter.WorkflowID)
		}
		var lanes []*lane
		for _, status := range endedStatuses() {
			if filter.takes(status) {
				lanes = append(lanes, newLane(from, prefix, status, filter.upperBound()))
			}
		}
		for ctx.Err() == nil {
			key := nextOf(lanes)
			if key == nil {
				return nil
			}
			revision, summary := decodeRow(b.rows.Get(key))
			if position := x.positionOf(summary); position.Time < filter.Since {
				return nil
			}
			if revision >= oldest && filter.matches(summary) && !visit(summary) {
				return nil
			}
		}
		return context.Cause(ctx)
	})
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
