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
	// slice is how far an owner may get ahead of one that waits.
	slice = 5 * time.Millisecond
	// credit is the most that an owner saves up by being idle.
	credit = 100 * time.Millisecond
	// stretch is how long an account runs before it goes behind its owner's
	// others. Short scripts thus finish one by one, and few have a heap at once.
	stretch = 500 * time.Millisecond
	// mostLines is how many owners are remembered before the idle ones are dropped.
	mostLines = 1024
)

// processors lets only so many scripts and parsers run at once, which leaves Go's scheduler
// quick for everything else. The owner that has used the least time goes first,
// and displaces another rather than wait for it.
type processors struct {
	count   int
	waiters atomic.Int64

	mu      sync.Mutex
	lines   map[string]*turnLine
	holders []*Turn
	// queued holds the lines that have waiters.
	queued []*turnLine
	// clock is the most time that any line has used.
	clock   time.Duration
	tickets uint64
	ticking bool
}

// turnLine is one owner's turns.
type turnLine struct {
	used time.Duration
	// running counts its holders, and those that are displaced and have yet to notice.
	running int
	// waiting is in the order of tickets.
	waiting []*Turn
}

// Turn is a script's or a parser's place on a processor. It is not safe for concurrent use. A nil *Turn does nothing.
type Turn struct {
	account *Account
	// line is set from Begin until End.
	line   *turnLine
	ticket uint64
	// since is when the turn began to wait, or was last charged.
	since     time.Time
	granted   chan struct{}
	displaced atomic.Bool
}

// NewTurn returns a turn that has not begun.
func (a *Account) NewTurn() *Turn {
	if a == nil {
		return nil
	}
	return &Turn{account: a}
}

// TurnFor returns the turn for work on so many bytes, which is nil if they are too few to keep others waiting.
func TurnFor(ctx context.Context, bytes int) *Turn {
	if bytes < Step || ctx.Value(noWaitKey{}) != nil {
		return nil
	}
	return AccountOf(ctx).NewTurn()
}

// IsOver reports whether the turn has ended, or must End because another needs the processor. It may then Begin again.
func (t *Turn) IsOver() bool { return t != nil && (t.line == nil || t.displaced.Load()) }

// Begin waits for a processor, unless the turn has one.
func (t *Turn) Begin(ctx context.Context) error {
	if t == nil || t.line != nil {
		return nil
	}
	granted := t.account.pool.processors.enter(t)
	if granted == nil {
		return nil
	}
	select {
	case <-granted:
		return nil
	case <-ctx.Done():
		t.End()
		return context.Cause(ctx)
	}
}

// End gives the processor up, if the turn has it.
func (t *Turn) End() {
	if t == nil || t.line == nil {
		return
	}
	p := &t.account.pool.processors
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if t.granted != nil {
		p.dequeue(t)
	} else {
		p.charge(t, now)
		p.dropHolder(t)
		t.line.running--
	}
	t.line = nil
	t.displaced.Store(false)
	p.dispatch(now)
}

// enter returns nil if the turn has a processor, or else the channel that says when.
func (p *processors) enter(t *Turn) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if t.account.ticket == 0 {
		p.renewTicket(t.account)
	}
	t.line, t.ticket, t.since = p.lineOf(t.account.owner), t.account.ticket, now
	if len(p.queued) == 0 && len(p.holders) < p.count && p.mayRunMore(t.line) {
		p.holders = append(p.holders, t)
		t.line.running++
		return nil
	}
	p.enqueue(t)
	p.dispatch(now)
	return t.granted
}

func (p *processors) renewTicket(a *Account) {
	p.tickets++
	a.ticket, a.stretch = p.tickets, 0
}

func (p *processors) lineOf(owner string) *turnLine {
	if line := p.lines[owner]; line != nil {
		return line
	}
	if len(p.lines) >= mostLines {
		maps.DeleteFunc(p.lines, func(_ string, line *turnLine) bool { return line.running == 0 && len(line.waiting) == 0 })
	}
	p.lines[owner] = &turnLine{}
	return p.lines[owner]
}

// mayRunMore bounds the scripts that run on when displaced, as one does in a built-in that never looks up.
func (p *processors) mayRunMore(line *turnLine) bool { return line.running < 2*p.count }

func (p *processors) enqueue(t *Turn) {
	line := t.line
	if len(line.waiting) == 0 {
		p.queued = append(p.queued, line)
	}
	at, _ := slices.BinarySearchFunc(line.waiting, t.ticket+1, func(other *Turn, ticket uint64) int { return cmp.Compare(other.ticket, ticket) })
	line.waiting, t.granted = slices.Insert(line.waiting, at, t), make(chan struct{})
	p.waiters.Add(1)
}

func (p *processors) dequeue(t *Turn) {
	line := t.line
	if line.waiting = without(line.waiting, t); len(line.waiting) == 0 {
		p.queued = without(p.queued, line)
	}
	t.granted = nil
	p.waiters.Add(-1)
}

func (p *processors) dropHolder(t *Turn) { p.holders = without(p.holders, t) }

func without[T comparable](list []T, member T) []T {
	if at := slices.Index(list, member); at >= 0 {
		return slices.Delete(list, at, at+1)
	}
	return list
}

func (p *processors) usedBy(line *turnLine) time.Duration { return max(line.used, p.clock-credit) }

func (p *processors) charge(t *Turn, now time.Time) {
	ran := now.Sub(t.since)
	t.since, t.line.used = now, p.usedBy(t.line)+ran
	p.clock = max(p.clock, t.line.used)
	if t.account.stretch += ran; t.account.stretch > stretch {
		p.renewTicket(t.account)
	}
	t.ticket = t.account.ticket
}

// compare puts the turn first that is most due.
func (p *processors) compare(a, b *Turn) int {
	return cmp.Or(cmp.Compare(p.usedBy(a.line), p.usedBy(b.line)), cmp.Compare(a.ticket, b.ticket))
}

func (p *processors) displaces(waiter, holder *Turn) bool {
	if waiter.line == holder.line {
		return waiter.ticket < holder.ticket
	}
	return p.usedBy(waiter.line)+slice < p.usedBy(holder.line)
}

func (p *processors) mostDue() (next *Turn) {
	for _, line := range p.queued {
		if first := line.waiting[0]; p.mayRunMore(line) && (next == nil || p.compare(first, next) < 0) {
			next = first
		}
	}
	return next
}

// dispatch gives processors to the waiters that are due, and looks again after a slice while any are left.
func (p *processors) dispatch(now time.Time) {
	if len(p.queued) == 0 {
		return
	}
	for _, holder := range p.holders {
		p.charge(holder, now)
	}
	for next := p.mostDue(); next != nil; next = p.mostDue() {
		if len(p.holders) == p.count {
			last := slices.MaxFunc(p.holders, p.compare)
			if !p.displaces(next, last) {
				break
			}
			p.dropHolder(last)
			last.displaced.Store(true)
		}
		close(next.granted)
		p.dequeue(next)
		next.since, p.holders = now, append(p.holders, next)
		next.line.running++
	}
	if len(p.queued) > 0 && !p.ticking {
		p.ticking = true
		time.AfterFunc(slice, p.tick)
	}
}

func (p *processors) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ticking = false
	p.dispatch(time.Now())
}

func (p *processors) hasLongLine(owner string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lines[owner].isLong()
}

func (p *processors) hasAnyLongLine() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(p.lines)), (*turnLine).isLong)
}

func (l *turnLine) isLong() bool {
	return l != nil && len(l.waiting) > 0 && isLong(len(l.waiting), l.waiting[len(l.waiting)/2].since)
}
