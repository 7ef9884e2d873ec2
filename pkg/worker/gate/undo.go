package gate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
)

// ErrUndone is the error of a call whose business key has had its effect, and had it undone. The call goes on under the next key.
var ErrUndone = errors.New("the write under the business key has been undone")

// undoIsAwaited is how long other writes under a key wait for an undo that is under way.
const undoIsAwaited = time.Hour

// heedUndo returns what a record's undo means for a call under its key.
func (p *Pass) heedUndo(ctx context.Context, record *pb.Claim) error {
	switch record.Undo {
	case pb.Claim_UNDO_DONE:
		// It must last as long as the record under the next key, which is found only by way of it.
		record.UndoAt = time.Now().UnixNano()
		_, err := p.swap(ctx, p.claimed.found, pb.Encode(record))
		return cmp.Or(err, ErrUndone)
	case pb.Claim_UNDO_BEGUN:
		if time.Since(time.Unix(0, record.UndoAt)) < undoIsAwaited {
			return new(p.keyInUse())
		}
	}
	return unsent(fault.OutcomeUnknown, "the write of execution %d under the same business key may or may not have been undone", record.Execution)
}

// share notes that the call goes on from another's write, which a failure then no longer undoes.
func (p *Pass) share(ctx context.Context, record *pb.Claim) error {
	if record.SharedWith != 0 {
		return nil
	}
	record.SharedWith = p.Claim.Execution
	if stands, err := replace(ctx, p.store, p.Claim.Key, p.claimed.found, record); stands || err != nil {
		return err
	}
	return new(p.keyInUse())
}

// NoteUndo tells later writes under a business key how the undo of its write stands.
// It returns an execution that has gone on from that write, if there is one.
func NoteUndo(ctx context.Context, store ledger.Shared, key string, undo pb.Claim_Undo) (sharedWith uint64, err error) {
	for {
		found, err := persist(ctx, func() ([]byte, error) { return store.Swap(ctx, key, nil, nil, 0) })
		record := &pb.Claim{}
		if err = cmp.Or(err, proto.Unmarshal(found, record)); err != nil {
			return 0, err
		}
		// A key that has run out here may still stand at the API, so its end is noted all the same.
		if record.Undo == pb.Claim_UNDO_DONE || len(found) == 0 && undo != pb.Claim_UNDO_DONE {
			return 0, nil
		}
		record.Undo, record.UndoAt = undo, time.Now().UnixNano()
		if stands, err := replace(ctx, store, key, found, record); stands || err != nil {
			return record.SharedWith, err
		}
	}
}

// replace changes a record, which lasts from its write or, while it has an undo, from that.
func replace(ctx context.Context, store ledger.Shared, key string, old []byte, record *pb.Claim) (stands bool, err error) {
	since := record.At
	if record.Undo != pb.Claim_UNDO_UNSPECIFIED {
		since = record.UndoAt
	}
	ends := time.Unix(0, since).Add(cmp.Or(time.Duration(record.Remember), policy.DefaultRemember))
	value := pb.Encode(record)
	found, err := persist(ctx, func() ([]byte, error) { return store.Swap(ctx, key, old, value, max(time.Until(ends), time.Second)) })
	return bytes.Equal(found, value), err
}
