package gate

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
)

// Claim is a write's wish to be the only one under a business key.
//
// The ledger holds a record for each key, written before the request leaves. A
// place on a roster, which a dead worker loses, says that its sender is still
// at work. So a record that is not done, found by the holder of that place, is doubt.
type Claim struct {
	Key string
	// Owner names the operation through all its tries and replays.
	Owner     string
	Execution uint64
	Hash      []byte
	Remember  time.Duration
	// ReuseChanged takes the recorded result even if it is that of another request.
	ReuseChanged bool
	// Repeatable allows sending while another owner's write is in doubt, as does an
	// operator's word, given by Cleared, that such a write did not take effect.
	Repeatable bool
	Cleared    time.Time
}

// Done is the error of a call whose business key has had its effect.
type Done struct {
	Execution uint64
	// SealedResult is nil if the answer was too large to keep.
	SealedResult []byte
	// Reused is false if the same operation made the write, in an earlier execution of its chain.
	Reused bool
}

func (d *Done) Error() string { return fmt.Sprintf("execution %d has made this call", d.Execution) }

// largestResult bounds what the ledger keeps for one key.
const largestResult = 256 << 10

// claimed holds the key's record as the pass found it and as it left it, encoded.
type claimed struct {
	found, staked []byte
	// inheritsDoubt is true if the call repeats another owner's write in doubt.
	inheritsDoubt bool
}

// InheritsDoubt reports, after Enter, whether another execution's write under the key may have taken effect.
func (p *Pass) InheritsDoubt() bool { return p.claimed.inheritsDoubt }

func (p *Pass) swap(ctx context.Context, old, value []byte) ([]byte, error) {
	return persist(ctx, func() ([]byte, error) { return p.store.Swap(ctx, p.Claim.Key, old, value, p.Claim.Remember) })
}

func (p *Pass) checkClaim(ctx context.Context) (err error) {
	claim := p.Claim
	if claim == nil {
		return nil
	}
	if err := p.take(ctx, "key "+claim.Key, 1, p.keyInUse()); err != nil {
		return err
	}
	if p.claimed.found, err = p.swap(ctx, nil, nil); err != nil || len(p.claimed.found) == 0 {
		return err
	}
	record := &pb.Claim{}
	if err := proto.Unmarshal(p.claimed.found, record); err != nil {
		return err
	}
	switch {
	case record.Undo != pb.Claim_UNDO_UNSPECIFIED:
		return p.heedUndo(ctx, record)
	case record.Done && (claim.ReuseChanged || bytes.Equal(record.Hash, claim.Hash)):
		done := &Done{record.Execution, record.SealedResult, record.Owner != claim.Owner}
		if done.Reused {
			err = p.share(ctx, record)
		}
		return cmp.Or(err, error(done))
	case record.Done:
		return unsent(fault.RequestChanged, "execution %d has sent another request under the same business key", record.Execution)
	case record.Owner == claim.Owner, time.Unix(0, record.At).Before(claim.Cleared):
		return nil // the operation's own journal has decided on its own doubt
	}
	if p.claimed.inheritsDoubt = true; claim.Repeatable {
		return nil
	}
	return unsent(fault.OutcomeUnknown, "the write of execution %d under the same business key may or may not have taken effect", record.Execution)
}

func (p *Pass) keyInUse() Wait {
	return Wait{Reason: KeyInUse, Rule: p.Rules.Idempotency().Name, For: soonestRepoll, Polls: true}
}

func unsent(code fault.Code, format string, execution uint64) error {
	failure := fault.New(code, format, execution)
	failure.Delivery, failure.Permanent = fault.Unsent, true
	return failure
}

func (p *Pass) record() *pb.Claim {
	return &pb.Claim{Owner: p.Claim.Owner, Execution: p.Claim.Execution, Hash: p.Claim.Hash, At: time.Now().UnixNano(), Remember: int64(p.Claim.Remember)}
}

// stakeClaim is what keeps two senders apart if a place has run out under a frozen worker.
func (p *Pass) stakeClaim(ctx context.Context) error {
	if p.Claim == nil {
		return nil
	}
	staked := pb.Encode(p.record())
	stands, err := p.swap(ctx, p.claimed.found, staked)
	if err != nil {
		return err
	}
	if !bytes.Equal(stands, staked) {
		return new(p.keyInUse())
	}
	p.claimed.staked = staked
	return nil
}

// findOwnClaim takes up the record that an earlier pass of the same operation staked, if that still stands.
func (p *Pass) findOwnClaim(ctx context.Context, inDoubt bool) {
	if p.Claim == nil {
		return
	}
	record := &pb.Claim{}
	found, err := p.swap(ctx, nil, nil)
	if err != nil || proto.Unmarshal(found, record) != nil || record.Owner != p.Claim.Owner || record.Done {
		p.Claim = nil
		return
	}
	if p.claimed.staked = found; inDoubt {
		p.claimed.found = found
	}
}

// finishClaim leaves the record in doubt if it cannot write, which is the safe side.
func (p *Pass) finishClaim(ctx context.Context, sealedResult []byte, failure *fault.Error) {
	switch {
	case p.Claim == nil:
	case failure == nil:
		done := p.record()
		if done.Done = true; len(sealedResult) <= largestResult {
			done.SealedResult = sealedResult
		}
		_, _ = p.swap(ctx, p.claimed.staked, pb.Encode(done))
	case failure.Delivery != fault.InDoubt:
		_, _ = p.swap(ctx, p.claimed.staked, p.claimed.found)
	}
}

// ReadClaim returns the record of a business key, which is empty if there is none.
func ReadClaim(ctx context.Context, store ledger.Shared, key string) (*pb.Claim, error) {
	found, err := store.Swap(ctx, key, nil, nil, 0)
	record := &pb.Claim{}
	return record, cmp.Or(err, proto.Unmarshal(found, record))
}
