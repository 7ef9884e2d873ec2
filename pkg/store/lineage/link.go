package lineage

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
)

// linkLasts is as long as a wait can be.
const linkLasts = 100 * 365 * 24 * time.Hour

func linkKey(link *pb.Link) string { return fmt.Sprint("link ", link.Id) }

// heirOf sorts by when the execution started, so that a late write of an earlier replay changes nothing.
func heirOf(start *pb.Start) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(start.Started)), start.Id)
}

// Inherit leads the resume URLs of a chain to an execution that they do not name.
func Inherit(ctx context.Context, store ledger.Shared, link *pb.Link, start *pb.Start) (err error) {
	heir := heirOf(start)
	for stands := []byte(nil); bytes.Compare(stands, heir) < 0 && err == nil; {
		stands, err = store.Swap(ctx, linkKey(link), stands, heir, linkLasts)
	}
	return err
}

// Disinherit reverses Inherit, once the execution has ended.
func Disinherit(ctx context.Context, store ledger.Shared, link *pb.Link, start *pb.Start) error {
	_, err := store.Swap(ctx, linkKey(link), heirOf(start), nil, 0)
	return err
}

// Heir returns the execution that the resume URLs with an id lead to.
func Heir(ctx context.Context, store ledger.Shared, id uint64) (uint64, error) {
	heir, err := read(ctx, store, linkKey(&pb.Link{Id: id}))
	if len(heir) < 16 {
		return id, err
	}
	return binary.BigEndian.Uint64(heir[8:]), err
}
