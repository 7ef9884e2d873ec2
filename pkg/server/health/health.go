// Package health watches the stores, so that a process can refuse work at once while one is down.
package health

import (
	"cmp"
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

// Check looks at one store.
type Check struct {
	Name string
	// Run fails while the store cannot take work.
	Run func(context.Context) error
	// Every is the pause between two runs, if it is not the usual one.
	Every time.Duration
	// AdmissionOnly has a failure keep new work out, while workers go on with what has been accepted.
	AdmissionOnly bool
}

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
				case <-time.After(cmp.Or(m.checks[i].Every, every)):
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
	err := m.checks[i].Run(limited)
	before := m.results[i].Swap(&err)
	switch wasDown := before != nil && *before != nil; {
	case ctx.Err() != nil:
	case err != nil && !wasDown:
		slog.Warn("a store is unavailable", "check", m.checks[i].Name, "error", err)
	case err == nil && wasDown:
		slog.Info("a store is available again", "check", m.checks[i].Name)
	}
}

// Results yields each check with its latest result.
func (m *Monitor) Results(yield func(Check, error) bool) {
	for i, check := range m.checks {
		if !yield(check, *m.results[i].Load()) {
			return
		}
	}
}

// Stores returns why new work cannot be stored now, or nil.
func (m *Monitor) Stores() error {
	for _, err := range m.Results {
		if err != nil {
			return err
		}
	}
	return nil
}

// MayWork reports whether a worker should take tasks.
func (m *Monitor) MayWork() bool {
	for check, err := range m.Results {
		if err != nil && !check.AdmissionOnly {
			return false
		}
	}
	return true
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
