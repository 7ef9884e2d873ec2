// Package group lets concurrent callers share one write to a store, and so one sync.
package group

import (
	"context"
	"errors"
	"sync"
	"time"
)

// ErrClosed is returned for a request that came after Close.
var ErrClosed = errors.New("closed")

// A fast disk syncs so often that a busy process would spend its time on small groups.
// So the next flush keeps a distance that grows with the last group, which shows how busy it is.
const (
	largeGroup     = 8
	spacingPerCall = 25 * time.Microsecond
	longestSpacing = 4 * time.Millisecond
)

// Call is one caller's request. The flush function sets Err.
type Call[T any] struct {
	Request T
	Err     error
	done    chan struct{}
}

// Committer flushes one group at a time. A request that arrives during a flush
// joins the next, so groups grow with the load and requests that come one by one never wait.
type Committer[T any] struct {
	flush  func([]*Call[T])
	limit  int
	linger time.Duration

	mu      sync.Mutex
	queue   []*Call[T]
	closed  bool
	arrived chan struct{}
	stopped chan struct{}
}

// New starts a committer for groups of at most limit requests. Linger is the
// least time between flushes, for writes that no caller's answer waits on.
func New[T any](limit int, linger time.Duration, flush func([]*Call[T])) *Committer[T] {
	c := &Committer[T]{flush: flush, limit: limit, linger: linger, arrived: make(chan struct{}, 1), stopped: make(chan struct{})}
	go c.run()
	return c
}

// Do returns once the request has been flushed. If ctx ends first, it may still be.
func (c *Committer[T]) Do(ctx context.Context, request T) error {
	call := &Call[T]{Request: request, done: make(chan struct{})}
	c.mu.Lock()
	if c.closed {
		c.mu.Unlock()
		return ErrClosed
	}
	if c.queue = append(c.queue, call); len(c.queue) == 1 {
		select {
		case c.arrived <- struct{}{}:
		default:
		}
	}
	c.mu.Unlock()
	select {
	case <-call.done:
		return call.Err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Close flushes what is queued and stops.
func (c *Committer[T]) Close() {
	c.mu.Lock()
	if !c.closed {
		c.closed = true
		close(c.arrived)
	}
	c.mu.Unlock()
	<-c.stopped
}

func (c *Committer[T]) run() {
	defer close(c.stopped)
	var last time.Time
	spacing := c.linger
	for range c.arrived {
		time.Sleep(spacing - time.Since(last))
		last = time.Now()
		c.mu.Lock()
		queue := c.queue
		c.queue = nil
		c.mu.Unlock()
		if spacing = c.linger; len(queue) >= largeGroup {
			spacing = max(spacing, min(time.Duration(len(queue))*spacingPerCall, longestSpacing))
		}
		for len(queue) > 0 {
			calls := queue[:min(len(queue), c.limit)]
			queue = queue[len(calls):]
			c.flush(calls)
			for _, call := range calls {
				close(call.done)
			}
		}
	}
}
