// Package health watches the stores, so that a process can refuse work at once while one is down.
package health

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const (
	every = 250 * time.Millisecond
	// patience is how long a store may take to answer before it counts as down.
	patience = 3 * time.Second
)

// ErrDraining is why a process that is shutting down is not ready.
var ErrDraining = errors.New("shutting down")

// Check fails while its store cannot take work.
type Check func(context.Context) error

// Monitor runs checks in the background and keeps their latest results.
type Monitor struct {
	checks   []Check
	results  []atomic.Pointer[error]
	draining atomic.Bool
}

// New returns a monitor whose checks have each run once.
func New(ctx context.Context, checks ...Check) *Monitor {
	m := &Monitor{checks: checks, results: make([]atomic.Pointer[error], len(checks))}
	for i := range checks {
		m.probe(ctx, i)
	}
	return m
}

// Run keeps the results fresh until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	var running sync.WaitGroup
	for i := range m.checks {
		running.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case <-time.After(every):
					m.probe(ctx, i)
				}
			}
		})
	}
	running.Wait()
}

func (m *Monitor) probe(ctx context.Context, i int) {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := m.checks[i](limited)
	before := m.results[i].Swap(&err)
	switch wasDown := before != nil && *before != nil; {
	case ctx.Err() != nil:
	case err != nil && !wasDown:
		slog.Warn("a store is unavailable", "error", err)
	case err == nil && wasDown:
		slog.Info("a store is available again")
	}
}

// Stores returns why work cannot be stored now, or nil.
func (m *Monitor) Stores() error {
	for i := range m.results {
		if err := *m.results[i].Load(); err != nil {
			return err
		}
	}
	return nil
}

// Drain makes the process unready for good.
func (m *Monitor) Drain() { m.draining.Store(true) }

// Draining reports whether Drain has been called.
func (m *Monitor) Draining() bool { return m.draining.Load() }

// Ready returns why the process should get no traffic, or nil.
func (m *Monitor) Ready() error {
	if m.Draining() {
		return ErrDraining
	}
	return m.Stores()
}
