// Package localledger keeps the ledger in one file, for a single process.
package localledger

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/group"
	"github.com/belay-engine/belay/pkg/store/ledger"
)

// The first byte of a key says what it holds.
const (
	entryKind    = 'e' // id: a pb.LedgerEntry
	partKind     = 'p' // id and number: a part of the journal
	listingKind  = 'l' // id: the listing
	reservedKind = 'r' // key: a pb.LedgerEntry with the value as its head
	expiryKind   = 'x' // time and another key: nothing
	epochKey     = "~epoch"
)

// Ledger implements ledger.Ledger.
type Ledger struct {
	store   store
	epoch   string
	changes *group.Committer[func(table) error]
	// failing is true if the latest write failed.
	failing atomic.Bool

	rosters

	// Tallies only thin out alerts, so they are not worth a write.
	mu      sync.Mutex
	tallies map[string][]tallied
}

type tallied struct {
	member uint64
	at     time.Time
}

func start(s store) (*Ledger, error) {
	l := &Ledger{store: s, tallies: map[string][]tallied{}}
	err := s.update(func(t table) {
		if l.epoch = string(t.get([]byte(epochKey))); l.epoch == "" {
			l.epoch = rand.Text()[:10]
			t.put([]byte(epochKey), []byte(l.epoch))
		}
	})
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	l.changes = group.New(1024, 0, l.flush)
	return l, nil
}

// flush makes a group of changes in one transaction. A change that is refused writes nothing.
func (l *Ledger) flush(calls []*group.Call[func(table) error]) {
	err := l.store.update(func(t table) {
		for _, call := range calls {
			call.Err = call.Request(t)
		}
		expire(t, 2*len(calls))
	})
	l.failing.Store(err != nil)
	if err != nil {
		for _, call := range calls {
			call.Err = err
		}
	}
}

// change does not give up when ctx ends, because the function writes to its caller's variables.
func (l *Ledger) change(ctx context.Context, apply func(table) error) error {
	return l.changes.Do(context.WithoutCancel(ctx), apply)
}

func key(kind byte, numbers ...uint64) []byte {
	k := append(make([]byte, 0, 1+8*len(numbers)), kind)
	for _, n := range numbers {
		k = binary.BigEndian.AppendUint64(k, n)
	}
	return k
}

// load returns an empty entry in place of one that is missing or has expired.
func load(t table, k []byte) *pb.LedgerEntry {
	e := &pb.LedgerEntry{}
	if proto.Unmarshal(t.get(k), e) != nil || e.Expires != 0 && e.Expires <= time.Now().UnixNano() {
		return &pb.LedgerEntry{}
	}
	return e
}

func saveFor(t table, k []byte, e *pb.LedgerEntry, keep time.Duration) {
	e.Expires = time.Now().Add(keep).UnixNano()
	t.put(k, pb.Encode(e))
	t.put(append(key(expiryKind, uint64(e.Expires)), k...), []byte{})
}

// expire removes some of what has expired. Each write removes more than it can add.
func expire(t table, most int) {
	var due [][]byte
	now := uint64(time.Now().UnixNano())
	t.scan(key(expiryKind), func(k, _ []byte) bool {
		if len(due) == most || binary.BigEndian.Uint64(k[1:]) > now {
			return false
		}
		due = append(due, slices.Clone(k))
		return true
	})
	for _, k := range due {
		if target := k[9:]; proto.Size(load(t, target)) == 0 {
			t.delete(target)
		}
		t.delete(k)
	}
}

func view(t table, id uint64, e *pb.LedgerEntry, known, mostBytes int) ledger.Entry {
	entry := ledger.Entry{Parts: int(e.Parts - e.Unfinished), Head: e.Head, Takeovers: int(e.Takeovers), Stop: e.Stop, Forgotten: e.Forgotten}
	for part := known + 1; part <= entry.Parts; part++ {
		data := t.get(key(partKind, id, uint64(part)))
		if mostBytes > 0 && len(entry.Journal)+len(data) > mostBytes {
			entry.PartsRead, entry.NextBytes = part-1, len(data)
			break
		}
		entry.Journal = append(entry.Journal, data...)
	}
	return entry
}

// Acquire implements ledger.Ledger.
func (l *Ledger) Acquire(ctx context.Context, claim ledger.Claim) (entry ledger.Entry, err error) {
	err = l.change(ctx, func(t table) error {
		k, now := key(entryKind, claim.ID), time.Now()
		e := load(t, k)
		switch {
		case e.Forgotten:
			return ledger.ErrEnded
		case e.Token == 0 && !claim.Create:
			return ledger.ErrNotFound
		case e.Token == claim.Token || e.Until == 0:
		case e.Until > now.UnixNano():
			return ledger.ErrHeld
		default:
			e.Takeovers++
		}
		if claim.SuspectFrom > 0 && int(e.Takeovers) >= claim.SuspectFrom {
			return ledger.ErrSuspect
		}
		if e.Token != claim.Token {
			dropUnfinished(t, claim.ID, e)
		}
		e.Token, e.Until, e.Expires = claim.Token, now.Add(claim.Lease).UnixNano(), 0
		t.put(k, pb.Encode(e))
		entry = view(t, claim.ID, e, claim.Known, claim.MostBytes)
		return nil
	})
	return entry, err
}

func dropUnfinished(t table, id uint64, e *pb.LedgerEntry) {
	for ; e.Unfinished > 0; e.Parts, e.Unfinished = e.Parts-1, e.Unfinished-1 {
		t.delete(key(partKind, id, uint64(e.Parts)))
	}
}

// Commit implements ledger.Ledger.
func (l *Ledger) Commit(ctx context.Context, w ledger.Write) (stop string, err error) {
	err = l.change(ctx, func(t table) error {
		k, now := key(entryKind, w.ID), time.Now()
		e := load(t, k)
		creates := w.Creation != nil && e.Token == 0 && e.Stop == "" && w.Creation.Epoch == l.epoch && !now.After(w.Creation.NotAfter)
		if e.Token != w.Token && !creates || e.Forgotten && w.Forget == 0 {
			return ledger.ErrFenced
		}
		if w.Forget > 0 {
			forget(t, w, e)
			return nil
		}
		parts := uint32(w.Known + min(len(w.Part), 1))
		if stop = e.Stop; int(e.Parts) < w.Known {
			return ledger.ErrFenced
		} else if parts < e.Parts {
			return nil
		}
		if e.Token, e.Until = w.Token, 0; w.Lease > 0 {
			e.Until = now.Add(w.Lease).UnixNano()
		}
		if len(w.Part) > 0 {
			if w.Unfinished {
				e.Parts, e.Unfinished = parts, e.Unfinished+parts-e.Parts
			} else {
				e.Parts, e.Unfinished, e.Takeovers = parts, 0, 0
			}
			t.put(key(partKind, w.ID, uint64(parts)), w.Part)
		}
		if len(w.Head) > 0 {
			e.Head = w.Head
		}
		if w.Listing != "" {
			t.put(key(listingKind, w.ID), []byte(w.Listing))
		}
		t.put(k, pb.Encode(e))
		return nil
	})
	return stop, err
}

func forget(t table, w ledger.Write, e *pb.LedgerEntry) {
	for part := range uint64(e.Parts) {
		t.delete(key(partKind, w.ID, part+1))
	}
	t.delete(key(listingKind, w.ID))
	saveFor(t, key(entryKind, w.ID), &pb.LedgerEntry{Token: w.Token, Forgotten: true, Head: w.Head}, w.Forget)
}

// Peek implements ledger.Ledger.
func (l *Ledger) Peek(_ context.Context, id uint64, withJournal bool) (entry ledger.Entry, err error) {
	found := false
	err = l.store.view(func(t table) {
		e := load(t, key(entryKind, id))
		known := int(e.Parts)
		if withJournal {
			known = 0
		}
		entry, found = view(t, id, e, known, 0), e.Token != 0
	})
	if err == nil && !found {
		return ledger.Entry{}, ledger.ErrNotFound
	}
	return entry, err
}

// RequestStop implements ledger.Ledger.
func (l *Ledger) RequestStop(ctx context.Context, id uint64, reason string) error {
	return l.change(ctx, func(t table) error {
		k := key(entryKind, id)
		switch e := load(t, k); {
		case e.Stop != "" && (!strings.HasPrefix(e.Stop, journal.UndoFirst) || strings.HasPrefix(reason, journal.UndoFirst)):
		case e.Token == 0:
			saveFor(t, k, &pb.LedgerEntry{Stop: reason}, ledger.EarlyStopLasts)
		default:
			e.Stop = reason
			t.put(k, pb.Encode(e))
		}
		return nil
	})
}

// Listings implements ledger.Ledger.
func (l *Ledger) Listings(context.Context) (map[uint64]string, error) {
	listings := map[uint64]string{}
	return listings, l.store.view(func(t table) {
		t.scan(key(listingKind), func(k, listing []byte) bool {
			listings[binary.BigEndian.Uint64(k[1:])] = string(listing)
			return true
		})
	})
}

// Reserve implements ledger.Ledger.
func (l *Ledger) Reserve(ctx context.Context, name string, value []byte, keep time.Duration) (stands []byte, err error) {
	err = l.change(ctx, func(t table) error {
		k := append(key(reservedKind), name...)
		e := load(t, k)
		if e.Expires == 0 {
			e.Head = value
			saveFor(t, k, e, keep)
		}
		stands = e.Head
		return nil
	})
	return stands, err
}

// Release implements ledger.Ledger.
func (l *Ledger) Release(ctx context.Context, name string, value []byte) error {
	return l.change(ctx, func(t table) error {
		if k := append(key(reservedKind), name...); bytes.Equal(load(t, k).Head, value) {
			t.delete(k)
		}
		return nil
	})
}

// Tally implements ledger.Ledger.
func (l *Ledger) Tally(_ context.Context, name string, member uint64, window time.Duration) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, members := time.Now(), l.tallies[name]
	for len(members) > 0 && now.Sub(members[0].at) >= window {
		members = members[1:]
	}
	// A repeat is a redelivery, so it is recent; looking further back would make a flood quadratic.
	for at := len(members) - 1; at >= max(len(members)-4096, 0); at-- {
		if members[at].member == member {
			return at + 1, nil
		}
	}
	l.tallies[name] = append(members, tallied{member, now})
	return len(members) + 1, nil
}

// Epoch implements ledger.Ledger.
func (l *Ledger) Epoch(uint64) string { return l.epoch }

// Check implements ledger.Ledger. It spends a write only after one has failed.
func (l *Ledger) Check(ctx context.Context) error {
	if l.failing.Load() {
		return l.change(ctx, func(table) error { return nil })
	}
	return l.store.view(func(table) {})
}

// Close implements ledger.Ledger.
func (l *Ledger) Close() error {
	l.changes.Close()
	return l.store.close()
}
