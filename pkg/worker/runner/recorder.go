package runner

import (
	"cmp"
	"maps"
	"sync"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

const (
	// linger is how long an operation's result waits for the next commit to take it along.
	linger = 20 * time.Millisecond
	// briefLinger is how much longer a write's result waits once a model's turn has begun, after which a commit is seldom near.
	briefLinger = 2 * time.Millisecond
)

// recorder guards an execution's state, and commits it. Items that run side by side share one write to the ledger.
type recorder struct {
	workflowName string

	// mu guards the state and the fields down to holdsWrite.
	mu        sync.Mutex
	state     *journal.State
	head      *pb.Head
	headStale bool
	labels    map[string]string // those of the latest head
	drained   uint64
	timer     *time.Timer
	lingering bool
	// holdsWrite is true while the outcome of a write has the whole linger before it.
	holdsWrite bool

	// writing is held for the length of a write, and guards the rest. Setting err takes mu as well.
	// It is nil until there is a lease, so a draft or a rehearsal stores nothing.
	writing chan struct{}
	lease   Lease
	written uint64
	err     error
	closed  bool
}

func (r *recorder) open(state *journal.State, workflowName string) {
	r.state, r.workflowName, r.head = state, workflowName, &pb.Head{}
}

func (r *recorder) attach(lease Lease, head *pb.Head) {
	if r.writing == nil {
		r.writing = make(chan struct{}, 1)
	}
	defer r.awaitWrite()()
	r.lease, r.closed = lease, false
	r.locked(func() {
		r.headStale = head == nil || r.state.Park != nil
		r.head = cmp.Or(head, r.head)
	})
}

func (r *recorder) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *recorder) operation(slot journal.Slot) *pb.Operation {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state.Operation(slot)
}

func (r *recorder) hide(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state.Mask.Hide(text)
}

func (r *recorder) encodeError(failure *fault.Error) *pb.Error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state.Mask.EncodeError(failure)
}

func (r *recorder) decodeError(encoded *pb.Error) *fault.Error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state.Mask.DecodeError(encoded)
}

// awaitWrite waits for the write under way, and returns the function that lets the next one begin.
func (r *recorder) awaitWrite() func() {
	r.writing <- struct{}{}
	return func() { <-r.writing }
}

// commit returns once all that has been recorded is durable.
func (r *recorder) commit() error {
	r.mu.Lock()
	needed := r.drained
	if r.state.Unsaved() || r.headStale {
		needed++
	}
	r.mu.Unlock()

	defer r.awaitWrite()()
	if r.written >= needed {
		return r.err
	}
	return r.write(false)
}

// commitIntent returns once the intent is durable and the lease is known to
// hold. A worker that was frozen after its commit finds out here, before it sends.
func (r *recorder) commitIntent() error {
	if err := r.commit(); err != nil {
		return err
	}
	return r.ensureLease()
}

func (r *recorder) ensureLease() (err error) {
	for err == nil && !r.lease.Fresh() {
		err = r.renew(r.lease)
	}
	return err
}

// recordSoon records outcomes of operations, and makes sure that they are saved, in one write, even if no commit follows for a while.
func (r *recorder) recordSoon(ops ...*pb.Operation) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, op := range ops {
		r.state.RecordOperation(op)
		r.holdsWrite = r.holdsWrite || engine.IsWrite(op)
	}
	switch {
	case r.lingering:
	case r.timer == nil:
		r.timer = time.AfterFunc(linger, func() { _ = r.commit() }) // the next commit reports a failure
	default:
		r.timer.Reset(linger)
	}
	r.lingering = true
}

// recordBeside is commitIntent for an operation that need not wait for the ledger. The outcome of a write before it is saved meanwhile.
func (r *recorder) recordBeside(intent *pb.Operation) error {
	r.recordSoon(intent)
	r.locked(func() {
		if r.holdsWrite {
			r.timer.Reset(briefLinger)
			r.holdsWrite = false
		}
	})
	return cmp.Or(r.failure(), r.ensureLease())
}

func (r *recorder) renew(lease Lease) error {
	defer r.awaitWrite()()
	if lease != r.lease {
		return nil
	}
	return r.write(false)
}

// close commits the entry that parks or ends the execution. Nothing is written after it.
// A park gives the lease up; after the end, the worker keeps it until it has published what follows.
func (r *recorder) close(record func()) error {
	defer r.awaitWrite()()
	r.locked(func() {
		record()
		r.headStale = true
	})
	err := r.write(r.state.End == nil)
	r.closed = true
	return err
}

// failure returns the error of a write that has failed. It does not wait for one under way.
func (r *recorder) failure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

func (r *recorder) stop() {
	defer r.awaitWrite()()
	r.closed = true
}

func (r *recorder) write(release bool) error {
	if r.err != nil || r.closed {
		return r.err
	}
	r.mu.Lock()
	part := r.state.DrainSharing()
	var head *pb.Head
	if r.headStale || !maps.Equal(r.labels, r.state.Labels) {
		head, r.headStale, r.labels = r.currentHead(), false, r.state.Labels
	}
	if r.lingering {
		r.timer.Stop()
		r.lingering, r.holdsWrite = false, false
	}
	r.drained++
	drained := r.drained
	r.mu.Unlock()

	err := r.lease.Write(part, head, release)
	r.mu.Lock()
	r.err, r.written = err, drained
	r.mu.Unlock()
	return err
}

func (r *recorder) currentHead() *pb.Head {
	return &pb.Head{
		Summary: r.state.Summary(r.workflowName), CallNode: r.state.Park.GetCallNode(), LinkNumber: r.state.Link.Number, Turns: r.state.Turns,
		Answer: r.head.Answer, Inbox: r.head.Inbox, SealedFirstAnswer: r.head.SealedFirstAnswer, FreesKey: r.head.FreesKey,
	}
}
