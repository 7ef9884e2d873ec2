package history

import (
	"cmp"
	"context"
	"encoding/binary"
	"time"

	"go.etcd.io/bbolt"

	"github.com/belay-engine/belay/pkg/pb"
)

// The lengths of time for which the index keeps counts.
const (
	FineGrain   = time.Minute
	CoarseGrain = 30 * time.Minute
)

// Counts are ended executions by outcome. Handled are the successes with a handled failure, which Success leaves out.
type Counts struct{ Success, Handled, Failed, Canceled int64 }

// Total counts every outcome.
func (c Counts) Total() int64 { return c.Success + c.Handled + c.Failed + c.Canceled }

// Plus returns the sum.
func (c Counts) Plus(o Counts) Counts {
	return Counts{c.Success + o.Success, c.Handled + o.Handled, c.Failed + o.Failed, c.Canceled + o.Canceled}
}

// Outcomes is what history holds of a stretch of time, by when each execution ended.
type Outcomes struct {
	Steps      []Counts
	ByWorkflow map[string]Counts
}

// Outcomes counts the executions of some steps of time. Its cost does not grow with their
// number. Step must be a multiple of a grain, and since a multiple of step.
func (h *History) Outcomes(ctx context.Context, since time.Time, step time.Duration, steps int) (Outcomes, error) {
	outcomes := Outcomes{make([]Counts, steps), map[string]Counts{}}
	_, err := h.executions.follower.CatchUp(ctx)
	if err = cmp.Or(err, h.executions.flush()); err != nil {
		return outcomes, err
	}
	grain := FineGrain
	if step%CoarseGrain == 0 {
		grain = CoarseGrain
	}
	return outcomes, h.executions.db.View(func(tx *bbolt.Tx) error {
		cursor := tx.Bucket([]byte(countsBucket)).Cursor()
		for key, value := cursor.Seek(period{grain, since.UnixNano(), ""}.key()); key != nil; key, value = cursor.Next() {
			p := periodOf(key)
			at := int((p.start - since.UnixNano()) / int64(step))
			if p.grain != grain || at >= steps {
				break
			}
			counts := decodeCounts(value)
			outcomes.Steps[at] = outcomes.Steps[at].Plus(counts)
			outcomes.ByWorkflow[p.workflowID] = outcomes.ByWorkflow[p.workflowID].Plus(counts)
		}
		return nil
	})
}

// period is one grain of time of one workflow.
type period struct {
	grain      time.Duration
	start      int64
	workflowID string
}

func (p period) key() []byte {
	key := binary.BigEndian.AppendUint64([]byte{byte(p.grain / time.Minute)}, uint64(p.start))
	return append(key, p.workflowID...)
}

func periodOf(key []byte) period {
	return period{time.Duration(key[0]) * time.Minute, int64(binary.BigEndian.Uint64(key[1:])), string(key[9:])}
}

func decodeCounts(value []byte) (counts Counts) {
	_, _ = binary.Decode(value, binary.BigEndian, &counts) // a missing value counts nothing
	return counts
}

// tally gathers a transaction's changes to the counts, so that a thousand executions cost one write.
type tally map[period]Counts

func (t tally) add(s *pb.Summary, by int64) {
	var change Counts
	switch {
	case s.Status == pb.Status_STATUS_ERROR:
		change.Failed = by
	case s.Status == pb.Status_STATUS_CANCELED:
		change.Canceled = by
	case s.Handled > 0:
		change.Handled = by
	default:
		change.Success = by
	}
	for _, grain := range [...]time.Duration{FineGrain, CoarseGrain} {
		p := period{grain, s.Stopped - s.Stopped%int64(grain), s.WorkflowId}
		t[p] = t[p].Plus(change)
	}
}

func (t tally) write(tx *bbolt.Tx) error {
	bucket := tx.Bucket([]byte(countsBucket))
	for p, change := range t {
		key := p.key()
		counts := decodeCounts(bucket.Get(key)).Plus(change)
		value, err := binary.Append(nil, binary.BigEndian, counts)
		if counts.Total() == 0 {
			err = cmp.Or(err, bucket.Delete(key))
		} else {
			err = cmp.Or(err, bucket.Put(key, value))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
