package history

import (
	"bytes"
	"context"

	"go.etcd.io/bbolt"
)

// CountLetters returns how many dead letters are open, by workflow. It reads only the index's keys.
func (h *History) CountLetters(ctx context.Context) (map[string]int, error) {
	x := h.letters
	if _, err := x.follower.CatchUp(ctx); err != nil {
		return nil, err
	}
	if err := x.flush(); err != nil {
		return nil, err
	}
	counts := map[string]int{}
	return counts, x.db.View(func(tx *bbolt.Tx) error {
		cursor := bucketsOf(tx).byWorkflow.Cursor()
		for key, _ := cursor.First(); key != nil; {
			prefix, count := key[:len(key)-positionSize], 0
			for ; bytes.HasPrefix(key, prefix); key, _ = cursor.Next() {
				count++
			}
			counts[string(prefix[:len(prefix)-1])] = count
		}
		return nil
	})
}
