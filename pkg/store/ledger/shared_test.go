package ledger_test

import (
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// hold asks for one of two places.
func (s subject) hold(member string, lasts time.Duration) time.Duration {
	s.Helper()
	wait, err := s.Hold(s.Context(), "roster", member, 2, lasts)
	s.want(err, nil)
	return wait
}

func (s subject) count() int {
	s.Helper()
	count, err := s.Count(s.Context(), "roster")
	s.want(err, nil)
	return count
}

func holds(s subject) {
	same(s, "the first wait", s.hold("a", long), 0)
	same(s, "the second wait", s.hold("b", 2*long), 0)
	same(s, "a repeat's wait", s.hold("a", long), 0)
	same(s, "the wait when full", s.hold("c", long).Round(long), long)
	members, err := s.Members(s.Context(), "roster")
	s.want(err, nil)
	same(s, "the members", len(members), 2)
	same(s, "what b has left", members["b"].Round(long), 2*long)

	s.hold("a", brief)
	s.eventually("a place to run out", func() bool { return s.hold("c", long) == 0 })
	s.want(s.Drop(s.Context(), "roster", "b", "missing"), nil)
	same(s, "the count", s.count(), 1)
	s.want(s.Drop(s.Context(), "roster"), nil)
	same(s, "the count after all are dropped", s.count(), 0)
}

func holdsAtOnce(s subject) {
	var admitted atomic.Int32
	var all sync.WaitGroup
	for i := range 50 {
		all.Go(func() {
			if wait, err := s.Hold(s.Context(), "roster", strconv.Itoa(i), 7, long); wait == 0 && err == nil {
				admitted.Add(1)
			}
		})
	}
	all.Wait()
	same(s, "those admitted", admitted.Load(), 7)
}

func bookings(s subject) {
	for _, turn := range []struct {
		member string
		wait   time.Duration
	}{{"a", 0}, {"b", long}, {"c", 2 * long}, {"b", long}, {"a", 0}, {"d", 3 * long}} {
		wait, err := s.Book(s.Context(), "roster", turn.member, long)
		s.want(err, nil)
		same(s, "the wait of "+turn.member, wait.Round(long), turn.wait)
	}
	same(s, "the turns to come", s.count(), 3)
}

func swaps(s subject) {
	swap := func(old, value string, keep time.Duration) string {
		stands, err := s.Swap(s.Context(), "key", []byte(old), []byte(value), keep)
		s.want(err, nil)
		return string(stands)
	}
	for _, step := range [][3]string{{"", "", ""}, {"", "a", "a"}, {"", "a", "a"}, {"", "b", "a"}, {"", "", "a"}, {"a", "b", "b"}, {"b", "", ""}} {
		same(s, "swapping "+step[0]+" for "+step[1], swap(step[0], step[1], long), step[2])
	}
	swap("", "c", brief)
	s.eventually("the value to expire", func() bool { return swap("", "", long) == "" })
}
