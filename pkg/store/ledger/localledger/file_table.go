package localledger

import (
	"cmp"
	"errors"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// apartFrom is the size from which a value is the only one in a bucket of its own. Otherwise it
// would share a page with its neighbours, and be written again whenever one of them changed.
const apartFrom = 16 << 10

// fileTable is a transaction on the file.
type fileTable struct {
	bucket *bbolt.Bucket
	err    error
}

func (t *fileTable) get(key []byte) []byte {
	if value := t.bucket.Get(key); value != nil {
		return value
	}
	if own := t.bucket.Bucket(key); own != nil {
		return own.Get(key)
	}
	return nil
}

func (t *fileTable) put(key, value []byte) {
	if len(value) >= apartFrom {
		t.putApart(key, value)
		return
	}
	err := t.bucket.Put(key, value)
	if errors.Is(err, bolterrors.ErrIncompatibleValue) {
		t.delete(key)
		err = t.bucket.Put(key, value)
	}
	t.err = cmp.Or(t.err, err)
}

func (t *fileTable) putApart(key, value []byte) {
	t.delete(key)
	own, err := t.bucket.CreateBucket(key)
	if err == nil {
		err = own.Put(key, value)
	}
	t.err = cmp.Or(t.err, err)
}

func (t *fileTable) delete(key []byte) {
	err := t.bucket.Delete(key)
	if errors.Is(err, bolterrors.ErrIncompatibleValue) {
		err = t.bucket.DeleteBucket(key)
	}
	t.err = cmp.Or(t.err, err)
}

func (t *fileTable) scan(from []byte, visit func(key, value []byte) bool) {
	cursor := t.bucket.Cursor()
	for key, value := cursor.Seek(from); key != nil && key[0] == from[0]; key, value = cursor.Next() {
		if value == nil {
			value = t.get(key)
		}
		if !visit(key, value) {
			return
		}
	}
}
