package localledger

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// store runs transactions on ordered keys.
type store interface {
	view(func(table)) error
	update(func(table)) error
	// scrub takes what has been removed out of the store's file.
	scrub(context.Context) error
	close() error
}

// table is one transaction. What it returns is valid only until the transaction ends.
type table interface {
	get(key []byte) []byte
	put(key, value []byte)
	delete(key []byte)
	// scan visits in order the keys from one on that are of its kind, for as long as visit returns true.
	scan(from []byte, visit func(key, value []byte) bool)
}

// ErrLocked means that another process has the file open.
var ErrLocked = errors.New("in use by another process")

// Open opens or creates the ledger in a file, and locks it.
func Open(path string) (*Ledger, error) {
	// The free list is rebuilt on opening, which saves writing it at every commit.
	options := &bbolt.Options{Timeout: time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType}
	db, err := bbolt.Open(path, 0o600, options)
	if errors.Is(err, bolterrors.ErrTimeout) {
		err = ErrLocked
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return start(&file{db: db, pageSize: db.Info().PageSize})
}

const bucketName = "ledger"

type file struct {
	db       *bbolt.DB
	pageSize int
	// scrubbing is held by each reader, and by scrub alone.
	scrubbing sync.RWMutex
}

func (f *file) view(read func(table)) error {
	f.scrubbing.RLock()
	defer f.scrubbing.RUnlock()
	return f.db.View(func(tx *bbolt.Tx) error {
		read(&fileTable{bucket: tx.Bucket([]byte(bucketName))})
		return nil
	})
}

func (f *file) update(write func(table)) error {
	return f.db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists([]byte(bucketName))
		if err != nil {
			return err
		}
		t := &fileTable{bucket: bucket}
		write(t)
		return t.err
	})
}

func (f *file) close() error { return f.db.Close() }
