package redisledger

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
)

// Suspect is the part of the ledger that is on a new or emptied server. Nothing else uses it meanwhile.
type Suspect struct {
	// Mark is the time up to which it is whole. Empty is true if a shard has nothing left.
	Mark  time.Time
	Empty bool
	// Lossy is true if the latest writes may be missing with nothing to show for it: a
	// replica may have taken over, or the last server is not known to have synced every write.
	Lossy bool

	ledger *Ledger
	found  survey
}

// Findings are what was learnt about a Suspect.
type Findings struct {
	// LostWrites is true unless it is known to be whole.
	LostWrites bool
	// Epochs, if known, go to the shards that have lost theirs.
	Epochs []string
}

// Recover has reconcile put a suspect part of the ledger right, and then lets Check pass.
// One process does that at a time, and the others get ErrRecovering.
func (l *Ledger) Recover(ctx context.Context, reconcile func(context.Context, *Suspect) (Findings, error)) error {
	direct := newLedger(l.client, l.prefix) // with no pass, it calls any server
	defer direct.calls.Close()
	return direct.alone(ctx, func(ctx context.Context) error {
		found, err := direct.survey(ctx)
		if err != nil || !anyShard(found.needsRecovery) {
			return err
		}
		findings, err := reconcile(ctx, newSuspect(direct, found))
		if err != nil {
			return err
		}
		if now, err := direct.inspectMasters(ctx); err != nil || now.lives() != found.lives() {
			return errors.Join(err, ErrRecovering)
		}
		return direct.adopt(ctx, found, findings)
	})
}

func newSuspect(l *Ledger, found survey) *Suspect {
	s := &Suspect{Mark: time.Now(), ledger: l, found: found}
	for i, h := range found.holders {
		if !found.needsRecovery(i) {
			continue
		}
		if h.mark.Before(s.Mark) {
			s.Mark = h.mark
		}
		s.Empty = s.Empty || h.epoch == ""
		s.Lossy = s.Lossy || h.lossy || found.ofShard[i].promoted
	}
	return s
}

// turnLasts is how long after a process dies in a recovery another takes it up.
const turnLasts = 5 * time.Second

// alone runs do unless another process is running it. If the turn is lost, do's context ends.
func (l *Ledger) alone(ctx context.Context, do func(context.Context) error) error {
	const roster = "recovery"
	member := rand.Text()
	hold := func(ctx context.Context) error {
		wait, err := l.Hold(ctx, roster, member, 1, turnLasts)
		if wait > 0 {
			return ErrRecovering
		}
		return err
	}
	if err := hold(ctx); err != nil {
		return err
	}
	turn, end := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for renew := time.Tick(turnLasts / 5); turn.Err() == nil; {
			select {
			case <-turn.Done():
			case <-renew:
				if err := hold(turn); err != nil {
					end(err)
				}
			}
		}
	})
	err := do(turn)
	end(nil)
	renewing.Wait()
	_ = l.Drop(ctx, roster, member) // the turn also runs out by itself
	return err
}

// Holds reports whether an execution belongs to this part of the ledger.
func (s *Suspect) Holds(id uint64) bool { return s.found.needsRecovery(int(id % shards)) }

// Listings is ledger.Ledger's, for this part.
func (s *Suspect) Listings(ctx context.Context) (map[uint64]string, error) {
	listings, err := s.ledger.Listings(ctx)
	maps.DeleteFunc(listings, func(id uint64, _ string) bool { return !s.Holds(id) })
	return listings, err
}

// Peek is ledger.Ledger's.
func (s *Suspect) Peek(ctx context.Context, id uint64, withJournal bool) (ledger.Entry, error) {
	return s.ledger.Peek(ctx, id, withJournal)
}

// MarkLost makes an execution's entry Lost, whether or not anything is left of it.
func (s *Suspect) MarkLost(ctx context.Context, id uint64) error { return s.doubt(ctx, id, "lost") }

// MarkDoubtful makes it Lost unless it proves whole: by a write from the holder
// of its lease, or by a claim that names onlyMessage, if that is set, as Untouched.
func (s *Suspect) MarkDoubtful(ctx context.Context, id, onlyMessage uint64) error {
	if onlyMessage == 0 {
		return s.doubt(ctx, id, "open")
	}
	return s.doubt(ctx, id, strconv.FormatUint(onlyMessage, 10))
}

// holderAnswersWithin keeps other claims off while a lease's holder, which the outage kept from renewing, finds Redis again.
const holderAnswersWithin = 5 * time.Second

func (s *Suspect) doubt(ctx context.Context, id uint64, doubt string) error {
	_, key := s.ledger.locate(id)
	_, err := s.ledger.run(ctx, s.ledger.doubt, []string{key}, doubt, ledger.EarlyStopLasts.Milliseconds(), holderAnswersWithin.Milliseconds())
	return err
}

// Restore repeats the write that a receipt describes, if it belongs to this part. A park cannot be repeated.
func (s *Suspect) Restore(ctx context.Context, receipt *pb.Receipt) error {
	l := s.ledger
	keys := l.keysOf(receipt)
	if keys == nil {
		return nil
	}
	master, err := l.masterOf(ctx, keys[0])
	if err != nil || !anyShard(func(i int) bool { return s.found.needsRecovery(i) && s.found.ofShard[i].client == master }) {
		return err
	}
	if receipt.Kind == pb.Receipt_KIND_STOP {
		return l.RequestStop(ctx, receipt.Id, string(receipt.Value))
	}
	_, err = l.run(ctx, l.restore, keys, receipt.Value, time.Until(time.Unix(0, receipt.Expires)).Milliseconds(), receipt.Id)
	return err
}

// keysOf returns where a receipt's value lies: a key, or an entry and its shard's listings. A park has none.
func (l *Ledger) keysOf(receipt *pb.Receipt) []string {
	switch receipt.Kind {
	case pb.Receipt_KIND_RESERVATION:
		return []string{l.reservedKey(receipt.Key)}
	case pb.Receipt_KIND_SWAP:
		return []string{l.swappedKey(receipt.Key)}
	case pb.Receipt_KIND_TOMBSTONE, pb.Receipt_KIND_STOP:
		shard, key := l.locate(receipt.Id)
		return []string{key, shard.listings}
	}
	return nil
}
