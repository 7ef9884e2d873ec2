package localledger

import (
	"bytes"
	"path/filepath"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/belay-engine/belay/pkg/store/ledger"
)

func openFile(t *testing.T) (*Ledger, *file) {
	t.Helper()
	l, err := Open(filepath.Join(t.TempDir(), "ledger.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l, l.store.(*file)
}

func TestASmallCommitDoesNotWriteLargePartsAgain(t *testing.T) {
	l, f := openFile(t)
	if _, err := l.Acquire(t.Context(), ledger.Claim{ID: 1, Token: 1, Lease: time.Minute, Create: true}); err != nil {
		t.Fatal(err)
	}
	parts := 0
	commit := func(size int) (written int64) {
		before := f.db.Stats()
		if _, err := l.Commit(t.Context(), ledger.Write{ID: 1, Token: 1, Lease: time.Minute, Known: parts, Part: make([]byte, size)}); err != nil {
			t.Fatal(err)
		}
		parts++
		after := f.db.Stats()
		return after.TxStats.GetPageAlloc() - before.TxStats.GetPageAlloc()
	}
	for range 3 {
		commit(2 << 20)
	}
	for range 20 {
		if written := commit(100); written > 64<<10 {
			t.Fatalf("a commit of 100 bytes wrote %d", written)
		}
	}
}

func TestAValueCanChangeBetweenSmallAndLarge(t *testing.T) {
	_, f := openFile(t)
	key := []byte("key")
	expect := func(want []byte) {
		t.Helper()
		var got, scanned []byte
		err := f.view(func(table table) {
			got = bytes.Clone(table.get(key))
			table.scan(key, func(_, value []byte) bool {
				scanned = bytes.Clone(value)
				return false
			})
		})
		if err != nil || !bytes.Equal(got, want) || !bytes.Equal(scanned, want) {
			t.Fatalf("got %d bytes and scanned %d, want %d (%v)", len(got), len(scanned), len(want), err)
		}
	}
	// Format 1 stored a large value like any other.
	value := bytes.Repeat([]byte("1"), 2*apartFrom)
	if err := f.db.Update(func(tx *bbolt.Tx) error { return tx.Bucket([]byte(bucketName)).Put(key, value) }); err != nil {
		t.Fatal(err)
	}
	expect(value)
	for step, size := range []int{apartFrom, 3 * apartFrom, apartFrom - 1, 1, apartFrom} {
		value = bytes.Repeat([]byte{byte(step)}, size)
		if err := f.update(func(table table) { table.put(key, value) }); err != nil {
			t.Fatal(err)
		}
		expect(value)
	}
	if err := f.update(func(table table) { table.delete(key) }); err != nil {
		t.Fatal(err)
	}
	expect(nil)
}
