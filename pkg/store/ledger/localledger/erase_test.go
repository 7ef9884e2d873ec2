package localledger

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func TestScrubbingBesideOtherCallsTakesOnlyWhatWasRemoved(t *testing.T) {
	path, ctx := filepath.Join(t.TempDir(), "ledger.db"), t.Context()
	l, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	const keys = 200
	valueOf := func(word string, n int) []byte { return bytes.Repeat(fmt.Appendf(nil, "%s-%d;", word, n), 1+n*20) }
	var calls errgroup.Group
	calls.SetLimit(8)
	for n := range keys {
		calls.Go(func() (err error) {
			old := []byte(nil)
			for _, value := range [][]byte{valueOf("removed", n), valueOf("kept", n)} {
				if old, err = l.Swap(ctx, fmt.Sprint(n), old, value, time.Hour); err != nil {
					return err
				}
			}
			if n%10 == 0 {
				_, err = l.Scrub(ctx)
			}
			return err
		})
	}
	err = calls.Wait()
	if err == nil {
		_, err = l.Scrub(ctx)
	}
	if err != nil || l.Close() != nil {
		t.Fatal(err)
	}
	if content, err := os.ReadFile(path); err != nil || bytes.Contains(content, []byte("removed")) {
		t.Errorf("the file still holds a removed value (%v)", err)
	}
	if l, err = Open(path); err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	for n := range keys {
		if stands, err := l.Swap(ctx, fmt.Sprint(n), nil, nil, 0); err != nil || !bytes.Equal(stands, valueOf("kept", n)) {
			t.Fatalf("key %d has lost its value (%v)", n, err)
		}
	}
}
