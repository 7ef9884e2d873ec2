package capacity

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// shareOfFree is how many times the free budget one owner may hold. Alone it
	// gets two thirds, and however many are greedy, room is left for a modest one.
	shareOfFree = 2
	// Work that holds less than this fraction of the budget has not really begun.
	smallFraction = 256
	// Work that holds costlyFrom bytes is costlyPatience times as patient, since giving up wastes what it has done.
	costlyFrom     = 4 << 20
	costlyPatience = 5
	// mostImpatient is the length of a line at which impatient work that has not begun is refused at once.
	mostImpatient = 32
)

// memory decides who may grow.
//
// Accounts that each wait for more could fill the budget between them. So one
// account, the leader, stands outside it and never waits. It ends or meets its
// own limit, and the oldest that waits then leads. A leader that must wait
// for other work yields: it stays outside the budget, and another may lead.
type memory struct {
	budget, ceiling int
	inUse, waiters  atomic.Int64

	mu     sync.Mutex
	leader *Account
	// yielded counts, by owner, the open accounts that have yielded the lead.
	yielded map[string]int
	// shared is what the accounts within the budget hold, and shares is the same by owner.
	shared int
	shares map[string]int
	lines  map[string]*memoryLine
}

// memoryLine is one owner's requests that wait, with the oldest account's first.
type memoryLine struct{ requests []*request }

type request struct {
	account *Account
	bytes   int
	since   time.Time
	granted chan struct{}
}

// add counts bytes, which may be negative, with no questions asked.
func (m *memory) add(a *Account, bytes int) {
	if a.closed {
		return
	}
	a.total += bytes
	m.inUse.Add(int64(bytes))
	if !m.overdraws(a) {
		m.share(a.owner, bytes)
	}
}

func (m *memory) overdraws(a *Account) bool { return a == m.leader || a.yielded }

func (m *memory) share(owner string, bytes int) {
	m.shared += bytes
	if m.shares[owner] += bytes; m.shares[owner] == 0 {
		delete(m.shares, owner)
	}
}

func (m *memory) fits(owner string, bytes int) bool {
	return m.shares[owner]+bytes <= shareOfFree*(m.budget-m.shared-bytes)
}

// lead makes an account the leader, or nobody.
func (m *memory) lead(a *Account) {
	if m.leader != nil {
		m.share(m.leader.owner, m.leader.total)
	}
	if m.leader = a; a != nil {
		m.share(a.owner, -a.total)
	}
}

// mayLead lets the lead pass only if the budget can take the present leader in.
// An owner that has yielded it does not lead again meanwhile, or its accounts could all overdraw, one after another.
func (m *memory) mayLead(a *Account) bool {
	if m.yielded[a.owner] > 0 {
		return false
	}
	return m.leader == nil || m.leader.total <= a.total || m.fits(m.leader.owner, m.leader.total)
}

func (m *memory) isSmall(bytes int) bool { return bytes <= m.budget/smallFraction }

// grant adds bytes if there is room. With others of its owner's ahead, large
// work does not begin: it would take what they need to finish.
func (m *memory) grant(a *Account, bytes int, hasOthersAhead bool) bool {
	switch {
	case m.overdraws(a), a.closed:
	case hasOthersAhead && m.isSmall(a.total) && !m.isSmall(bytes):
		return false
	case m.fits(a.owner, bytes):
	case m.mayLead(a):
		m.lead(a)
	default:
		return false
	}
	m.add(a, bytes)
	return true
}

func (m *memory) tryAcquire(a *Account, bytes int) bool {
	line, leader := m.lines[a.owner], m.leader
	granted := m.grant(a, bytes, line != nil && line.requests[0].account.age < a.age)
	if m.leader != leader {
		m.serve()
	}
	return granted
}

// acquire adds bytes once there is room. The caller holds mu, which is let go meanwhile.
func (m *memory) acquire(ctx context.Context, a *Account, bytes int) (err error) {
	if m.isHopeless(a) {
		a.refused.Store(true)
		return ErrFull
	}
	if m.tryAcquire(a, bytes) {
		return nil
	}
	if ctx.Value(noWaitKey{}) != nil {
		m.add(a, bytes)
		return nil
	}
	waiting := m.enqueue(a, bytes)
	var impatient <-chan time.Time
	if a.Patience > 0 {
		impatient = time.After(patienceOf(a) - a.waited)
	}
	m.mu.Unlock()
	select {
	case <-waiting.granted:
	case <-impatient:
		err = ErrFull
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	m.mu.Lock()
	a.waited += time.Since(waiting.since)
	if err == nil || !m.dequeue(waiting) {
		return nil
	}
	if ctx.Err() == nil {
		a.refused.Store(true)
	}
	m.serve()
	return err
}

// isHopeless keeps a flood of callers from filling their owner's share with the beginnings of their bodies.
func (m *memory) isHopeless(a *Account) bool {
	line := m.lines[a.owner]
	return a.Patience > 0 && a.total == 0 && line != nil && len(line.requests) >= mostImpatient
}

func patienceOf(a *Account) time.Duration {
	if a.total < costlyFrom {
		return a.Patience
	}
	return costlyPatience * a.Patience
}

func (m *memory) enqueue(a *Account, bytes int) *request {
	line := m.lines[a.owner]
	if line == nil {
		line = &memoryLine{}
		m.lines[a.owner] = line
	}
	waiting := &request{account: a, bytes: bytes, since: time.Now(), granted: make(chan struct{})}
	at, _ := slices.BinarySearchFunc(line.requests, a.age+1, func(r *request, age uint64) int { return cmp.Compare(r.account.age, age) })
	line.requests = slices.Insert(line.requests, at, waiting)
	m.waiters.Add(1)
	return waiting
}

// dequeue reports whether the request was still waiting.
func (m *memory) dequeue(r *request) bool {
	line := m.lines[r.account.owner]
	if line == nil {
		return false
	}
	at := slices.Index(line.requests, r)
	if at < 0 {
		return false
	}
	if line.requests = slices.Delete(line.requests, at, at+1); len(line.requests) == 0 {
		delete(m.lines, r.account.owner)
	}
	m.waiters.Add(-1)
	return true
}

// serve grants the requests for which there is now room.
func (m *memory) serve() {
	if m.leader != nil && m.leader.total == 0 {
		m.lead(nil)
	}
	for len(m.lines) > 0 {
		leader := m.leader
		lines := slices.SortedFunc(maps.Values(m.lines), func(a, b *memoryLine) int {
			return cmp.Compare(a.requests[0].account.age, b.requests[0].account.age)
		})
		for _, line := range lines {
			m.serveLine(line)
		}
		// A new leader leaves room in the budget, and may have a request that was passed over.
		if m.leader == leader {
			return
		}
	}
}

func (m *memory) serveLine(line *memoryLine) {
	for at := 0; at < len(line.requests); {
		r := line.requests[at]
		if !m.grant(r.account, r.bytes, line.requests[0].account != r.account) {
			at++
			continue
		}
		m.dequeue(r)
		close(r.granted)
	}
}

func (m *memory) hasLongLine(owner string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.lines[owner].isLong()
}

func (m *memory) hasAnyLongLine() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(m.lines)), (*memoryLine).isLong)
}

func (l *memoryLine) isLong() bool {
	return l != nil && isLong(len(l.requests), l.requests[len(l.requests)/2].since)
}
