package ledger_test

import (
	"time"

	"github.com/belay-engine/belay/pkg/store/ledger"
)

func unfinishedWrites(s subject) {
	write := func(token uint64, known int, part string, unfinished bool, lease time.Duration) {
		s.Helper()
		for range 2 { // as after a lost reply
			s.commit(ledger.Write{Token: token, Known: known, Part: []byte(part), Unfinished: unfinished, Lease: lease}, nil)
		}
	}
	seen := func() string {
		entry, err := s.Peek(s.Context(), id, true)
		s.want(err, nil)
		return string(entry.Journal)
	}
	s.create()
	write(owner, 0, "a", true, long)
	same(s, "the journal during its first write", seen(), "")
	write(owner, 1, "b", false, long)
	write(owner, 0, "a", true, long) // held up on its way
	write(owner, 2, "c", true, long)
	write(owner, 3, "d", true, brief)
	same(s, "the journal during a later write", seen(), "ab")

	entry := s.takeOver(rival, long)
	same(s, "the journal after a crash", string(entry.Journal), "ab")
	same(s, "its parts", entry.Parts, 2)
	s.commit(ledger.Write{Known: 4, Part: []byte("e"), Lease: long}, ledger.ErrFenced)

	write(rival, 2, "x", true, brief)
	same(s, "takeovers, when no write was finished between", s.takeOver(owner, long).Takeovers, 2)
	write(owner, 2, "y", false, long)
	same(s, "the journal at last", seen(), "aby")
}

func pages(s subject) {
	s.create()
	for known, part := range []string{"aa", "bb", "cccccc", "d"} {
		s.commit(ledger.Write{Known: known, Part: []byte(part), Lease: long}, nil)
	}
	for _, page := range []struct {
		known, most int
		journal     string
		read, next  int
	}{{0, 5, "aabb", 2, 6}, {2, 5, "", 2, 6}, {2, 6, "cccccc", 3, 1}, {3, 6, "d", 0, 0}, {0, 0, "aabbccccccd", 0, 0}} {
		entry := s.acquire(ledger.Claim{Known: page.known, MostBytes: page.most}, nil)
		same(s, "the page", string(entry.Journal), page.journal)
		same(s, "parts, parts read and next bytes", [3]int{entry.Parts, entry.PartsRead, entry.NextBytes}, [3]int{4, page.read, page.next})
	}
}
