package localledger

import (
	"bytes"
	"context"
	"errors"
	"os"

	"github.com/belay-engine/belay/pkg/pb"
)

// Rewrite implements ledger.Eraser.
func (l *Ledger) Rewrite(ctx context.Context, old *pb.Receipt, value []byte) (stands *pb.Receipt, err error) {
	k := key(entryKind, old.Id)
	switch old.Kind {
	case pb.Receipt_KIND_RESERVATION:
		k = append(key(reservedKind), old.Key...)
	case pb.Receipt_KIND_SWAP:
		k = append(key(swappedKind), old.Key...)
	}
	err = l.change(ctx, func(t table) error {
		e := load(t, k)
		if e.Expires != 0 && bytes.Equal(e.Head, old.Value) {
			e.Head = value
			t.put(k, pb.Encode(e))
		}
		stands = receiptOf(k, e)
		return nil
	})
	return stands, err
}

// Scrub implements ledger.Eraser.
func (l *Ledger) Scrub(ctx context.Context) ([]string, error) { return nil, l.store.scrub(ctx) }

func (m *memory) scrub(context.Context) error { return nil }

// scrubbedAtOnce is how many pages are looked at while all other calls wait.
const scrubbedAtOnce = 1024

// scrub zeroes the free pages. A page is never changed in place, so those are all that can hold an old value.
func (f *file) scrub(ctx context.Context) (err error) {
	raw, err := os.OpenFile(f.db.Path(), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, raw.Close()) }()
	info, err := raw.Stat()
	if err != nil {
		return err
	}
	pages := int(info.Size()) / f.pageSize
	for first := 0; first < pages && ctx.Err() == nil; first += scrubbedAtOnce {
		if err := f.zeroFreePages(raw, first, min(first+scrubbedAtOnce, pages)); err != nil {
			return err
		}
	}
	return errors.Join(raw.Sync(), context.Cause(ctx))
}

// zeroFreePages keeps out readers, who may still be on a freed page, and writers, who may take one.
func (f *file) zeroFreePages(raw *os.File, first, end int) error {
	f.scrubbing.Lock()
	defer f.scrubbing.Unlock()
	tx, err := f.db.Begin(true)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it has written nothing
	size := f.pageSize
	held, zeroes := make([]byte, size), make([]byte, size)
	for id := first; id < end; id++ {
		page, err := tx.Page(id)
		if err != nil {
			return err
		}
		if page != nil && page.Type != "free" { // there is none past the last that was ever committed
			continue
		}
		_, err = raw.ReadAt(held, int64(id*size))
		if err == nil && !bytes.Equal(held, zeroes) {
			_, err = raw.WriteAt(zeroes, int64(id*size))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
