// Package worker takes tasks from queues and sees each through: it gets the
// lease, runs the execution, publishes what follows, and acknowledges.
//
// The unacknowledged task is the outbox. Whatever comes after a commit is safe
// to do twice, and is done again by whoever next gets a task of that execution.
package worker

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// Outlet is where a worker publishes, and what it looks up. *streams.Streams implements it.
type Outlet interface {
	Wake(context.Context, *pb.Task) error
	WakeAt(context.Context, *pb.Task, time.Time) error
	KeepParked(context.Context, *pb.Task) error
	DropParked(ctx context.Context, id uint64) error
	Parked(ctx context.Context, id uint64) (*pb.Task, error)
	Archive(ctx context.Context, record *pb.Record, journal ...[]byte) error
	Archived(ctx context.Context, id uint64, withJournal bool) (streams.Stored, error)
	Report(ctx context.Context, record *pb.Record, journal ...[]byte) error
	SendAnswer(inbox string, answer *pb.Answer)
	SendStop(id uint64, reason string)
}

// Catalog is what a worker needs of the catalog besides what its runners do.
type Catalog interface {
	Await(ctx context.Context, revision uint64) error
}

// Config is a worker's parts and bounds.
type Config struct {
	Environment *runner.Environment
	Ledger      ledger.Ledger
	Outlet      Outlet
	Lines       Lines
	Catalog     Catalog
	// Memory is the process's budget, a quarter of which parked executions may keep besides.
	Memory int
	// Healthy says whether the stores are up; while they are not, no tasks are taken.
	Healthy func() bool
	// Room, if set, says how full the ledger is.
	Room func() ledger.Room
	// Ended, if set, hears of each execution that this worker ends.
	Ended func(*pb.Summary)
}

// Worker runs tasks. It is safe for concurrent use.
type Worker struct {
	Config
	parked    *parkedCache
	isolation isolation
	// committing counts the running executions that wait on the ledger.
	committing atomic.Int64
	// transit counts the bytes of large journals on their way to or from the ledger.
	transit *semaphore.Weighted

	mu      sync.Mutex
	jobs    map[*job]struct{}
	intakes []*intake
}

// New returns a worker.
func New(config Config) *Worker {
	w := &Worker{Config: config, parked: newParkedCache(config.Memory / 4), jobs: map[*job]struct{}{}}
	w.transit = semaphore.NewWeighted(mostInTransit)
	w.isolation.open()
	return w
}

// Run takes tasks until drain ends. It then lets running operations finish,
// hands the rest back, and returns. If ctx ends, it lets go of everything at
// once, as a crash would.
func (w *Worker) Run(ctx, drain context.Context, sources ...Source) {
	defer context.AfterFunc(drain, w.isolation.close)()
	var jobs, beats sync.WaitGroup
	beating, stopBeating := context.WithCancel(ctx)
	beats.Go(func() { w.heartbeat(beating) })
	for _, source := range sources {
		in := newIntake(source)
		w.mu.Lock()
		w.intakes = append(w.intakes, in)
		w.mu.Unlock()
		for lane := range source.Lanes {
			jobs.Go(func() { w.pull(ctx, drain, in, lane, &jobs) })
		}
	}
	jobs.Wait()
	stopBeating()
	beats.Wait()
}

// Stop interrupts an execution if this worker is running it.
func (w *Worker) Stop(id uint64, reason string) {
	for _, j := range w.running() {
		if l := j.lease.Load(); l != nil && l.id == id {
			l.stopFor(reason)
		}
	}
}

func (w *Worker) running() []*job {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.jobs))
}

const (
	beatEvery = 250 * time.Millisecond
	// renewAfter is how long a lease or a delivery goes without a word. Several
	// renewals in a row can be late before either runs out.
	renewAfter = 2 * time.Second
	// visibleAfter is how long an execution may run before the ledger knows of it.
	visibleAfter = 500 * time.Millisecond
)

func (w *Worker) heartbeat(ctx context.Context) {
	var renewals sync.WaitGroup
	defer renewals.Wait()
	for streams.Pause(ctx, beatEvery) {
		now := time.Now()
		w.parked.expire(now)
		for _, j := range w.running() {
			if now.Sub(j.reported) >= renewAfter {
				j.reported = now
				j.delivery.Working()
			}
			if l := j.lease.Load(); l != nil && l.needsRenewal(now) && l.renewing.CompareAndSwap(false, true) {
				renewals.Go(func() {
					defer l.renewing.Store(false)
					_ = l.runner.Renew(l) // a lost lease cancels the run by itself
				})
			}
		}
	}
}
