// Package capacity shares a process's memory and processors between workflows.
//
// Each piece of work, such as a task or a webhook call, opens an Account, which
// travels in its context. Code that is about to read, parse or build something
// large takes the bytes from that account first, and waits if there is no room.
// A script takes a Turn on a processor in the same way. In a context without a
// Pool, all of this does nothing.
//
// Whoever waits here must hold nothing else that other work waits for, such as a
// lock or one of a few connections. Code that does uses WithoutWaiting. Whoever
// holds memory and then waits for other work that takes some must first Yield.
package capacity

import (
	"context"
	"sync/atomic"
	"time"
)

// Size is what a process has.
type Size struct {
	// Budget is the bytes that all accounts share. One account at a time may overdraw it.
	Budget int
	// Ceiling is the most that an account can reach through Take or a Loan.
	Ceiling    int
	Processors int
}

// Pool is one process's memory and processors. It is safe for concurrent use.
type Pool struct {
	memory     memory
	processors processors
	opened     atomic.Uint64
}

// NewPool returns a pool that has no goroutine of its own.
func NewPool(size Size) *Pool {
	return &Pool{
		memory: memory{
			budget: size.Budget, ceiling: size.Ceiling, yielded: map[string]int{}, shares: map[string]int{}, lines: map[string]*memoryLine{},
		},
		processors: processors{count: size.Processors, lines: map[string]*turnLine{}},
	}
}

type (
	poolKey    struct{}
	accountKey struct{}
	noWaitKey  struct{}
)

// WithPool returns a context in which accounts draw on a pool.
func WithPool(ctx context.Context, pool *Pool) context.Context {
	return context.WithValue(ctx, poolKey{}, pool)
}

// PoolOf returns a context's pool, or nil, which has room for everything.
func PoolOf(ctx context.Context) *Pool {
	pool, _ := ctx.Value(poolKey{}).(*Pool)
	return pool
}

// WithoutWaiting returns a context in which memory is counted at once, whether or not there is room.
func WithoutWaiting(ctx context.Context) context.Context {
	return context.WithValue(ctx, noWaitKey{}, true)
}

// Usage is what a pool is doing.
type Usage struct {
	Bytes                                  int
	WaitingForMemory, WaitingForProcessors int
}

// Usage returns the present figures.
func (p *Pool) Usage() Usage {
	if p == nil {
		return Usage{}
	}
	return Usage{int(p.memory.inUse.Load()), int(p.memory.waiters.Load()), int(p.processors.waiters.Load())}
}

// A line is long if it has longLine waiters, or shortLine of which the middle one has waited for slowLine.
const (
	shortLine = 8
	longLine  = 256
	slowLine  = time.Second
)

func isLong(waiters int, middleSince time.Time) bool {
	return waiters >= longLine || waiters >= shortLine && time.Since(middleSince) > slowLine
}

// IsBusy reports whether more work would only wait.
func (p *Pool) IsBusy() bool {
	usage := p.Usage()
	return usage.WaitingForMemory >= shortLine || usage.WaitingForProcessors >= shortLine
}

// IsOverloaded is IsOverloadedBy for any owner.
func (p *Pool) IsOverloaded() bool {
	return p.IsBusy() && (p.memory.hasAnyLongLine() || p.processors.hasAnyLongLine())
}

// IsOverloadedBy reports whether one owner's work stands in a long line, for memory or for processors.
func (p *Pool) IsOverloadedBy(owner string) bool {
	return p.IsBusy() && (p.memory.hasLongLine(owner) || p.processors.hasLongLine(owner))
}
