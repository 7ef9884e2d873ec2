// Package group lets concurrent callers share one write to a store, and so one sync.
package group

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// ErrClosed is returned for a request that came after Close.
var ErrClosed = errors.New("closed")

// A fast disk syncs so often that a busy process would spend its time on small groups.
// So the next flush keeps a distance that grows with the number of callers, which shows how busy it is.
const (
	// With fewer callers, the shortest wait that a timer gives would leave the process idle.
	manyCallers      = 24
	spacingPerCaller = 50 * time.Microsecond
	longestSpacing   = 4 * time.Millisecond
)

// Call is one caller's request. The flush function sets Err.
type Call[T any] struct {
	Request T
	Err     error
}

// Committer flushes one group at a time. A request that arrives during a flush
// joins the next, so groups grow with the load and requests that come one by one never wait.
type Committer[T any] struct {
	flush  func([]*Call[T])
	limit  int
	linger time.Duration

	mu    sync.Mutex
	queue []*Call[T]
	// flushed is closed once all of the queue has been flushed.
	flushed chan struct{}
	callers func() int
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

// PaceBy names a count of all who may soon call. Without one, only the callers in the last group are counted.
func (c *Committer[T]) PaceBy(callers func() int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.callers = callers
}

// Do returns once the request has been flushed. If ctx ends first, it may still be.
func (c *Committer[T]) Do(ctx context.Context, request T) error {
	call := &Call[T]{Request: request}
	flushed := c.add(call)
	if flushed == nil {
		return ErrClosed
	}
	select {
	case <-flushed:
		return call.Err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Post is Do for a request whose outcome does not matter. It returns at once.
func (c *Committer[T]) Post(request T) { c.add(&Call[T]{Request: request}) }

// add returns nil if the committer is closed.
func (c *Committer[T]) add(call *Call[T]) (flushed <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil
	}
	if c.queue == nil {
		c.flushed = make(chan struct{})
		c.arrived <- struct{}{} // run took the last signal before it took the queue
	}
	c.queue = append(c.queue, call)
	return c.flushed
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
	var next time.Time
	for range c.arrived {
		time.Sleep(time.Until(next))
		c.mu.Lock()
		queue, flushed, callers := c.queue, c.flushed, c.callers
		c.queue = nil
		c.mu.Unlock()
		next = time.Now().Add(max(c.linger, spacingAfter(len(queue), callers)))
		for calls := range slices.Chunk(queue, c.limit) {
			c.flush(calls)
		}
		close(flushed)
	}
}

// spacingAfter never holds up a caller who came alone, however many others are busy elsewhere.
func spacingAfter(size int, callers func() int) time.Duration {
	if size > 1 && callers != nil {
		size = max(size, callers())
	}
	if size < manyCallers {
		return 0
	}
	return min(time.Duration(size)*spacingPerCaller, longestSpacing)
}
