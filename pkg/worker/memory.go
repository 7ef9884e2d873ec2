package worker

import (
	"context"
	"sync"
)

// smallExecution is how much an execution may hold without being counted.
const smallExecution = 256 << 10

// memory shares the worker's budget among its executions. Past the budget, only
// small executions and the largest may grow. That one then ends or meets its own
// limit, so the rest always get their turn. If the rest fill the budget by
// themselves, no more tasks are taken.
type memory struct {
	budget int

	mu      sync.Mutex
	total   int
	holders map[*lease]struct{}
	freed   chan struct{}
}

func newMemory(budget int) *memory {
	return &memory{budget: budget, holders: map[*lease]struct{}{}, freed: make(chan struct{})}
}

func (m *memory) isShort() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.total <= m.budget {
		return false
	}
	largest := 0
	for l := range m.holders {
		largest = max(largest, l.held)
	}
	return m.total-largest > m.budget
}

func (m *memory) hold(ctx context.Context, l *lease, bytes int) {
	if bytes-l.held < smallExecution {
		return
	}
	m.mu.Lock()
	m.total, l.held, m.holders[l] = m.total+bytes-l.held, bytes, struct{}{}
	for m.total > m.budget && bytes > m.budget/64 && m.hasLargerThan(l) && ctx.Err() == nil {
		freed := m.freed
		m.mu.Unlock()
		select {
		case <-freed:
		case <-ctx.Done():
		}
		m.mu.Lock()
	}
	m.mu.Unlock()
}

func (m *memory) hasLargerThan(l *lease) bool {
	for other := range m.holders {
		if other.held > l.held || other.held == l.held && other.token > l.token {
			return true
		}
	}
	return false
}

func (m *memory) release(l *lease) {
	if l.held == 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.total -= l.held
	delete(m.holders, l)
	close(m.freed)
	m.freed = make(chan struct{})
}
