package ledger_test

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/store/ledger"
)

// The id and the tokens are too large for a float, which is all that Redis's Lua has.
const (
	id           uint64 = math.MaxInt64 - 1
	owner, rival uint64 = math.MaxUint64, math.MaxUint64 - 2

	long, brief = time.Hour, 5 * time.Millisecond
)

// contract is what every ledger must do.
func contract() map[string]func(subject) {
	return map[string]func(subject){
		"a missing entry":          missingEntry,
		"a lease excludes":         leaseExcludes,
		"one of many claims wins":  oneClaimWins,
		"a takeover fences":        takeoverFences,
		"a release is no takeover": releaseIsNoTakeover,
		"suspects":                 suspects,
		"the journal grows":        journalGrows,
		"a long journal":           longJournal,
		"unfinished writes":        unfinishedWrites,
		"pages":                    pages,
		"repeated writes":          repeatedWrites,
		"writes at once":           writesAtOnce,
		"creation by a write":      creationByWrite,
		"copies":                   copies,
		"tombstones":               tombstones,
		"listings":                 listings,
		"stops":                    stops,
		"early stops":              earlyStops,
		"reservations":             reservations,
		"tallies":                  tallies,
		"holds":                    holds,
		"holds at once":            holdsAtOnce,
		"bookings":                 bookings,
		"swaps":                    swaps,
	}
}

func (s subject) acquire(claim ledger.Claim, want error) ledger.Entry {
	s.Helper()
	claim.ID, claim.Token, claim.Lease = id, cmp.Or(claim.Token, owner), cmp.Or(claim.Lease, long)
	entry, err := s.Acquire(s.Context(), claim)
	s.want(err, want)
	return entry
}

func (s subject) create() ledger.Entry {
	s.Helper()
	return s.acquire(ledger.Claim{Create: true}, nil)
}

// takeOver waits for the lease to run out.
func (s subject) takeOver(token uint64, lease time.Duration) (entry ledger.Entry) {
	s.Helper()
	s.eventually("the lease to run out", func() bool {
		var err error
		entry, err = s.Acquire(s.Context(), ledger.Claim{ID: id, Token: token, Lease: lease})
		return err == nil
	})
	return entry
}

func (s subject) commit(write ledger.Write, want error) (stop string) {
	s.Helper()
	write.ID, write.Token = cmp.Or(write.ID, id), cmp.Or(write.Token, owner)
	stop, err := s.Commit(s.Context(), write)
	s.want(err, want)
	return stop
}

func (s subject) peek(withJournal bool, want error) ledger.Entry {
	s.Helper()
	entry, err := s.Peek(s.Context(), id, withJournal)
	s.want(err, want)
	return entry
}

func (s subject) holds(journal string, parts int) {
	s.Helper()
	entry := s.peek(true, nil)
	same(s, "the journal", string(entry.Journal), journal)
	same(s, "its parts", entry.Parts, parts)
}

func (s subject) proof() *ledger.Creation {
	return &ledger.Creation{Epoch: s.Epoch(id), NotAfter: time.Now().Add(long)}
}

func missingEntry(s subject) {
	s.acquire(ledger.Claim{}, ledger.ErrNotFound)
	s.commit(ledger.Write{Part: []byte("a")}, ledger.ErrFenced)
	s.commit(ledger.Write{Forget: long}, ledger.ErrFenced)
	s.peek(true, ledger.ErrNotFound)
}

func leaseExcludes(s subject) {
	s.create()
	s.acquire(ledger.Claim{Token: rival, Create: true}, ledger.ErrHeld)
	s.commit(ledger.Write{Token: rival, Part: []byte("a")}, ledger.ErrFenced)
	s.commit(ledger.Write{Token: rival, Forget: long}, ledger.ErrFenced)
	same(s, "takeovers after a repeated claim", s.create().Takeovers, 0)

	s.commit(ledger.Write{Lease: brief}, nil)
	s.commit(ledger.Write{Lease: long}, nil)
	time.Sleep(2 * brief)
	s.acquire(ledger.Claim{Token: rival}, ledger.ErrHeld)
	s.holds("", 0)
}

func oneClaimWins(s subject) {
	var won, held atomic.Int32
	var claims sync.WaitGroup
	for token := range uint64(100) {
		claims.Go(func() {
			if _, err := s.Acquire(s.Context(), ledger.Claim{ID: id, Token: token + 1, Lease: long, Create: true}); err == nil {
				won.Add(1)
			} else if errors.Is(err, ledger.ErrHeld) {
				held.Add(1)
			}
		})
	}
	claims.Wait()
	same(s, "winners and losers", [2]int32{won.Load(), held.Load()}, [2]int32{1, 99})
}

func takeoverFences(s subject) {
	s.acquire(ledger.Claim{Create: true, Lease: brief}, nil)
	same(s, "takeovers", s.takeOver(1, brief).Takeovers, 1)
	same(s, "takeovers", s.takeOver(rival, long).Takeovers, 2)
	s.commit(ledger.Write{Part: []byte("late"), Lease: long}, ledger.ErrFenced)

	s.commit(ledger.Write{Token: rival, Lease: long}, nil)
	same(s, "takeovers after a renewal", s.peek(false, nil).Takeovers, 2)
	s.commit(ledger.Write{Token: rival, Part: []byte("a"), Lease: long}, nil)
	same(s, "takeovers after progress", s.peek(false, nil).Takeovers, 0)
	s.holds("a", 1)
}

func suspects(s subject) {
	s.acquire(ledger.Claim{Create: true, SuspectFrom: 1}, nil)
	s.acquire(ledger.Claim{Token: rival, SuspectFrom: 1}, ledger.ErrHeld)
	s.commit(ledger.Write{Lease: brief}, nil)
	s.eventually("the claim to be refused", func() bool {
		_, err := s.Acquire(s.Context(), ledger.Claim{ID: id, Token: rival, Lease: long, SuspectFrom: 1})
		return errors.Is(err, ledger.ErrSuspect)
	})
	same(s, "takeovers after a refusal", s.peek(false, nil).Takeovers, 0)
	same(s, "takeovers", s.acquire(ledger.Claim{Token: rival, SuspectFrom: 2}, nil).Takeovers, 1)
}

func releaseIsNoTakeover(s subject) {
	s.create()
	s.commit(ledger.Write{}, nil)
	same(s, "takeovers", s.acquire(ledger.Claim{Token: rival}, nil).Takeovers, 0)
	s.commit(ledger.Write{}, ledger.ErrFenced)
}

func journalGrows(s subject) {
	s.create()
	s.commit(ledger.Write{Part: []byte("a\x00"), Head: []byte("first"), Lease: long}, nil)
	s.commit(ledger.Write{Part: []byte("\xffb"), Known: 1, Head: []byte("second"), Lease: long}, nil)
	s.commit(ledger.Write{Part: []byte("c"), Known: 2}, nil)
	s.holds("a\x00\xffbc", 3)
	same(s, "a journal that was not asked for", len(s.peek(false, nil).Journal), 0)

	entry := s.acquire(ledger.Claim{Token: rival, Known: 1}, nil)
	same(s, "the unknown parts", string(entry.Journal), "\xffbc")
	same(s, "the head", string(entry.Head), "second")
	same(s, "parts, to a caller that knows too many", s.acquire(ledger.Claim{Token: rival, Known: 9}, nil).Parts, 3)
}

func longJournal(s subject) {
	s.create()
	journal := strings.Repeat("x", 4<<20)
	s.commit(ledger.Write{Part: []byte(journal), Lease: long}, nil)
	var rest strings.Builder
	for known := 1; known < 300; known++ {
		rest.WriteString(strconv.Itoa(known))
		s.commit(ledger.Write{Part: []byte(strconv.Itoa(known)), Known: known, Lease: long}, nil)
	}
	s.holds(journal+rest.String(), 300)
}

func repeatedWrites(s subject) {
	s.create()
	first := ledger.Write{Part: []byte("a"), Head: []byte("first"), Lease: long}
	s.commit(first, nil)
	s.commit(first, nil)
	s.holds("a", 1)

	s.commit(ledger.Write{Part: []byte("b"), Known: 1, Head: []byte("second")}, nil)
	s.commit(first, nil)
	s.holds("ab", 2)
	same(s, "the head after a late copy", string(s.acquire(ledger.Claim{Token: rival}, nil).Head), "second")

	s.commit(ledger.Write{Token: rival, Part: []byte("after a gap"), Known: 3}, ledger.ErrFenced)
}

func creationByWrite(s subject) {
	s.commit(ledger.Write{Creation: &ledger.Creation{Epoch: "another", NotAfter: time.Now().Add(long)}}, ledger.ErrFenced)
	s.commit(ledger.Write{Creation: &ledger.Creation{Epoch: s.Epoch(id), NotAfter: time.Now().Add(-time.Second)}}, ledger.ErrFenced)
	s.peek(false, ledger.ErrNotFound)

	write := ledger.Write{Part: []byte("a"), Lease: long, Creation: s.proof()}
	s.commit(write, nil)
	s.commit(write, nil)
	s.commit(ledger.Write{Token: rival, Part: []byte("b"), Creation: s.proof()}, ledger.ErrFenced)
	s.acquire(ledger.Claim{Token: rival}, ledger.ErrHeld)
	s.holds("a", 1)
}

func tombstones(s subject) {
	s.create()
	s.commit(ledger.Write{Part: []byte("a"), Lease: long}, nil)
	forget := ledger.Write{Forget: long, Head: []byte("answer")}
	s.commit(forget, nil)
	s.commit(forget, nil)
	s.want(s.RequestStop(s.Context(), id, "too late"), nil)
	s.acquire(ledger.Claim{Token: rival, Create: true}, ledger.ErrEnded)
	s.commit(ledger.Write{Lease: long}, ledger.ErrFenced)
	s.commit(ledger.Write{Token: rival, Creation: s.proof()}, ledger.ErrFenced)
	s.holds("", 0)
	entry := s.peek(true, nil)
	same(s, "forgotten", entry.Forgotten, true)
	same(s, "the head", string(entry.Head), "answer")

	_, err := s.Acquire(s.Context(), ledger.Claim{ID: 1, Token: owner, Lease: long, Create: true})
	s.want(err, nil)
	s.commit(ledger.Write{ID: 1, Forget: brief}, nil)
	s.eventually("the tombstone to expire", func() bool {
		_, err := s.Peek(s.Context(), 1, false)
		return errors.Is(err, ledger.ErrNotFound)
	})
}

func listings(s subject) {
	const count = 40
	for n := uint64(1); n <= count; n++ {
		proof := &ledger.Creation{Epoch: s.Epoch(n), NotAfter: time.Now().Add(long)}
		s.commit(ledger.Write{ID: n, Listing: strconv.FormatUint(n, 10), Creation: proof}, nil)
	}
	s.create()
	s.commit(ledger.Write{ID: 1, Forget: long}, nil)
	s.commit(ledger.Write{ID: 2}, nil)
	found, err := s.Listings(s.Context())
	s.want(err, nil)
	same(s, "listings", len(found), count-1)
	for n := uint64(2); n <= count; n++ {
		same(s, "a listing", found[n], strconv.FormatUint(n, 10))
	}
}

func stops(s subject) {
	s.create()
	same(s, "the stop", s.commit(ledger.Write{Lease: long}, nil), "")
	s.want(s.RequestStop(s.Context(), id, journal.UndoFirst+"halted"), nil)
	s.want(s.RequestStop(s.Context(), id, journal.UndoFirst+"canceled"), nil)
	same(s, "the stop that an undo comes before", s.commit(ledger.Write{Lease: long}, nil), journal.UndoFirst+"halted")
	s.want(s.RequestStop(s.Context(), id, "first"), nil)
	s.want(s.RequestStop(s.Context(), id, "second"), nil)
	same(s, "the stop", s.commit(ledger.Write{Part: []byte("a")}, nil), "first")
	same(s, "the stop", s.acquire(ledger.Claim{Token: rival}, nil).Stop, "first")
}

func earlyStops(s subject) {
	s.want(s.RequestStop(s.Context(), id, "early"), nil)
	s.peek(false, ledger.ErrNotFound)
	s.acquire(ledger.Claim{}, ledger.ErrNotFound)
	s.commit(ledger.Write{Creation: s.proof()}, ledger.ErrFenced)
	same(s, "the stop", s.create().Stop, "early")
}

func reservations(s subject) {
	reserve := func(key, value string, keep time.Duration) string {
		stands, err := s.Reserve(s.Context(), key, []byte(value), keep)
		s.want(err, nil)
		return string(stands)
	}
	same(s, "a new reservation", reserve("a", "first", long), "first")
	same(s, "a second one", reserve("a", "second", brief), "first")
	same(s, "one under another key", reserve("b", "short", brief), "short")
	s.eventually("the reservation to expire", func() bool { return reserve("b", "next", long) == "next" })
	same(s, "the lasting one", reserve("a", "third", long), "first")
}

func tallies(s subject) {
	tally := func(key string, member uint64, window time.Duration) int {
		count, err := s.Tally(s.Context(), key, member, window)
		s.want(err, nil)
		return count
	}
	same(s, "the first", tally("a", owner, long), 1)
	same(s, "the second", tally("a", rival, long), 2)
	same(s, "the first again", tally("a", owner, long), 1)
	same(s, "the third", tally("a", 3, long), 3)

	same(s, "another key", tally("b", 1, brief), 1)
	time.Sleep(2 * brief)
	same(s, "after the window", tally("b", 2, brief), 1)
}
