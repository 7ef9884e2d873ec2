package capacity

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
)

// Step is the least that is worth counting. Smaller amounts are bounded by a
// worker's slots, so ordinary executions never meet the pool's lock.
const Step = 64 << 10

// ErrFull is what an account with limited patience gets when no room comes.
var ErrFull = errors.New("there is no room in memory (BELAY_MEMORY_LIMIT)")

// Account is what one piece of work holds. A nil *Account does nothing.
type Account struct {
	// Patience, if set before the account is used, is how long it waits for room in all before ErrFull.
	// One that already holds much waits a few times as long.
	Patience time.Duration

	pool *Pool
	// age is lower for older accounts, which are served first.
	age     uint64
	refused atomic.Bool
	// owner is the workflow whose share the account uses.
	owner string

	// The memory's mu guards these. total is held, taken and all loans together.
	total       int
	held, taken atomic.Int64
	waited      time.Duration
	yielded     bool
	closed      bool

	// The processors' mu guards these.
	ticket  uint64
	stretch time.Duration
}

// Open returns an account, and a context that carries it. It must be closed.
func Open(ctx context.Context, owner string) (context.Context, *Account) {
	pool := PoolOf(ctx)
	if pool == nil {
		return ctx, nil
	}
	account := &Account{pool: pool, owner: owner, age: pool.opened.Add(1)}
	return context.WithValue(ctx, accountKey{}, account), account
}

// AccountOf returns a context's account, or nil.
func AccountOf(ctx context.Context) *Account {
	account, _ := ctx.Value(accountKey{}).(*Account)
	return account
}

// Owner returns whose share the account uses.
func (a *Account) Owner() string {
	if a == nil {
		return ""
	}
	return a.owner
}

// Assign moves the account to another owner. Nothing may use the account meanwhile.
func (a *Account) Assign(owner string) {
	if a == nil || a.owner == owner {
		return
	}
	if a.total == 0 {
		a.owner = owner
		return
	}
	m := &a.pool.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	total := a.total
	m.add(a, -total)
	a.owner = owner
	m.add(a, total)
	m.serve()
}

// Close gives everything back. Whatever is done with the account afterwards is not counted.
func (a *Account) Close() {
	if a == nil {
		return
	}
	m := &a.pool.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	if a.total > 0 || a.yielded {
		m.add(a, -a.total)
		defer m.serve()
	}
	if a.yielded {
		m.yielded[a.owner]--
	}
	a.yielded, a.closed = false, true
}

// Yield comes before a wait for work of another owner, which may need to overdraw
// the budget while this account does. The account keeps its owner from then on.
func (a *Account) Yield() {
	if a == nil {
		return
	}
	m := &a.pool.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.leader == a {
		m.leader, a.yielded = nil, true
		m.yielded[a.owner]++
		m.serve()
	}
}

// WasRefused reports whether the account has met ErrFull.
func (a *Account) WasRefused() bool { return a != nil && a.refused.Load() }

// Take waits for room for bytes that are about to be built. They count until the
// next Hold. Past the ceiling it fails with a fatal fault.
func Take(ctx context.Context, bytes int) error {
	if bytes < Step {
		return nil
	}
	loan := Borrow(ctx)
	defer loan.Keep(bytes)
	return loan.Cover(ctx, bytes)
}

// Reserve is Take for data that has been accepted, and must be handled whatever its size.
func Reserve(ctx context.Context, bytes int) error {
	if bytes < Step {
		return nil
	}
	loan := Borrow(ctx)
	defer loan.Keep(bytes)
	return loan.Reserve(ctx, bytes)
}

// Hold states all that the work holds, in place of what it has taken since the
// last Hold. Half of any growth is data that exists, and counts at once; Hold
// waits for room for the other half, which is its copy in the journal. Only one
// goroutine may call it at a time.
func (a *Account) Hold(ctx context.Context, bytes int) {
	if a == nil {
		return
	}
	if change := bytes - int(a.held.Load()); a.taken.Load() == 0 && -Step < change && change < Step {
		return
	}
	m := &a.pool.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	growth := bytes - int(a.held.Swap(int64(bytes))) - int(a.taken.Swap(0))
	if growth <= 0 {
		m.add(a, growth)
		m.serve()
		return
	}
	m.add(a, growth-growth/2)
	if m.acquire(ctx, a, growth/2) != nil {
		m.add(a, growth/2) // interrupted work ends at once
	}
}

// Loan is memory that one reader or script has for a while, beside others of the same account.
// It is not safe for concurrent use. The zero value does nothing.
type Loan struct {
	account *Account
	bytes   int
}

// Borrow returns an empty loan from a context's account.
func Borrow(ctx context.Context) Loan { return Loan{account: AccountOf(ctx)} }

// HasAccountOf reports whether two loans are from one account.
func (l *Loan) HasAccountOf(other Loan) bool { return l.account == other.account }

// Covers reports whether the loan is enough for so many bytes.
func (l *Loan) Covers(bytes int) bool { return bytes <= l.bytes || bytes < Step || l.account == nil }

// TryCover is Cover if that needs no waiting, and otherwise reports false.
func (l *Loan) TryCover(bytes int) bool {
	if l.Covers(bytes) {
		return true
	}
	m := &l.account.pool.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	growth := bytes - l.bytes
	if l.account.total+growth > m.ceiling || !m.tryAcquire(l.account, growth) {
		return false
	}
	l.bytes = bytes
	return true
}

// Cover grows the loan to a size, and waits for room. Past the ceiling it fails with a fatal fault.
func (l *Loan) Cover(ctx context.Context, bytes int) error {
	if l.Covers(bytes) {
		return nil
	}
	m := &l.account.pool.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	growth := bytes - l.bytes
	if err := m.checkCeiling(l.account.total + growth); err != nil {
		return err
	}
	if err := m.acquire(ctx, l.account, growth); err != nil {
		return err
	}
	// Items that run side by side may have been served together.
	if err := m.checkCeiling(l.account.total); err != nil {
		m.add(l.account, -growth)
		m.serve()
		return err
	}
	l.bytes = bytes
	return nil
}

// Reserve is Cover without the ceiling.
func (l *Loan) Reserve(ctx context.Context, bytes int) error {
	if l.Covers(bytes) {
		return nil
	}
	m := &l.account.pool.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	err := m.acquire(ctx, l.account, bytes-l.bytes)
	if err == nil {
		l.bytes = bytes
	}
	return err
}

func (m *memory) checkCeiling(bytes int) error {
	if bytes <= m.ceiling {
		return nil
	}
	return fault.Fatal(fault.Limit, "the execution needs more than the limit of %d MiB, which is half of its process's memory (BELAY_MEMORY_LIMIT)", m.ceiling>>20)
}

// Shrink gives back all but so many bytes.
func (l *Loan) Shrink(bytes int) {
	if bytes >= l.bytes {
		return
	}
	m := &l.account.pool.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	m.add(l.account, bytes-l.bytes)
	l.bytes = bytes
	m.serve()
}

// Keep empties the loan. Up to so many of its bytes stay with the account, as if it had taken them.
func (l *Loan) Keep(bytes int) {
	if l.Shrink(bytes); l.bytes > 0 {
		l.account.taken.Add(int64(l.bytes))
		l.bytes = 0
	}
}
