package history

import (
	"hash/maphash"
	"maps"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// term is something that rows are looked up by: a label, or the tree of a sub-workflow.
type term struct {
	label journal.Label
	tree  uint64
}

// prefixOf is a hash, so the file holds no label. Terms may share one; every row that is found is checked.
func (x *index) prefixOf(t term) []byte { return idKey(maphash.Comparable(x.seed, t)) }

func (x *index) termPrefixes(s *pb.Summary) (prefixes [][]byte) {
	for name, value := range s.Labels {
		prefixes = append(prefixes, x.prefixOf(term{label: journal.Label{Name: name, Value: value}}))
	}
	if len(s.Ancestors) > 0 {
		prefixes = append(prefixes, x.prefixOf(term{tree: s.Tree()}))
	}
	return prefixes
}

// termChanges gathers a transaction's keys, true for those that it adds. They come in no order, and the bucket takes them far faster sorted.
type termChanges map[string]bool

func (c termChanges) note(prefixes [][]byte, key []byte, added bool) {
	for _, prefix := range prefixes {
		c[string(prefix)+string(key)] = added
	}
}

func (c termChanges) write(bucket *bbolt.Bucket) (err error) {
	for _, key := range slices.Sorted(maps.Keys(c)) {
		if c[key] {
			err = bucket.Put([]byte(key), []byte{})
		} else {
			err = bucket.Delete([]byte(key))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
