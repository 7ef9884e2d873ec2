package runner

import (
	"time"

	"github.com/belay-engine/belay/pkg/pb"
)

// linger is how long an operation's result waits for the next commit to take it along.
const linger = 20 * time.Millisecond

// commits lets items that run side by side share one write to the ledger.
type commits struct {
	// writing is held for the length of a write, and guards the fields down to closed.
	// Setting err takes the runner's mu as well.
	writing chan struct{}
	lease   Lease
	written uint64
	err     error
	closed  bool

	// These are guarded by the runner's mu.
	drained   uint64
	timer     *time.Timer
	lingering bool
}

// turn waits for the write under way, and returns the function that lets the next one begin.
func (c *commits) turn() func() {
	c.writing <- struct{}{}
	return func() { <-c.writing }
}

// commit returns once all that has been recorded is durable.
func (r *Runner) commit() error {
	r.mu.Lock()
	needed := r.commits.drained
	if r.State.Unsaved() || r.headStale {
		needed++
	}
	r.mu.Unlock()

	defer r.commits.turn()()
	if r.commits.written >= needed {
		return r.commits.err
	}
	return r.write(false)
}

// Renew extends the lease, and saves what has been computed so far. It may be
// called beside Run, and does nothing if the runner has since got another lease.
func (r *Runner) Renew(lease Lease) error {
	defer r.commits.turn()()
	if lease != r.commits.lease {
		return nil
	}
	return r.write(false)
}

// close commits the entry that parks or ends the execution. Nothing is written after it.
func (r *Runner) close(record func(), release bool) error {
	defer r.commits.turn()()
	r.mu.Lock()
	record()
	r.headStale = true
	r.mu.Unlock()
	err := r.write(release)
	r.commits.closed = true
	if err == nil && r.State.End != nil && r.tracing.execution.IsSampled() {
		r.env.Tracer.Ended(r.State.Start, r.State.Summary(r.Plan.Name))
	}
	if err == nil && r.env.Observer != nil {
		r.env.Observer.Released(r)
	}
	return err
}

// commitFailure returns the error of a write that has failed. It does not wait for one under way.
func (r *Runner) commitFailure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.commits.err
}

func (r *Runner) stopCommits() {
	defer r.commits.turn()()
	r.commits.closed = true
}

func (r *Runner) write(release bool) error {
	c := &r.commits
	if c.err != nil || c.closed {
		return c.err
	}
	r.mu.Lock()
	part := r.State.Drain()
	var head *pb.Head
	if r.headStale {
		head, r.headStale = r.currentHead(), false
	}
	if c.drained++; c.lingering {
		c.timer.Stop()
		c.lingering = false
	}
	drained := c.drained
	r.mu.Unlock()

	err := c.lease.Write(part, head, release)
	r.mu.Lock()
	c.err, c.written = err, drained
	r.mu.Unlock()
	return err
}

// commitSoon makes sure that a result is saved even if no commit follows for a while. The caller holds mu.
func (r *Runner) commitSoon() {
	c := &r.commits
	switch {
	case c.lingering:
	case c.timer == nil:
		c.timer = time.AfterFunc(linger, func() { _ = r.commit() }) // the next commit reports a failure
	default:
		c.timer.Reset(linger)
	}
	c.lingering = true
}

func (r *Runner) currentHead() *pb.Head {
	return &pb.Head{
		Summary: r.State.Summary(r.Plan.Name), CallNode: r.State.Park.GetCallNode(), EarlierCalls: r.State.Calls,
		Answer: r.head.Answer, Inbox: r.head.Inbox, SealedFirstAnswer: r.head.SealedFirstAnswer,
	}
}
