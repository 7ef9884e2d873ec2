// Package scheduler admits work, and is the only writer of TASKS. It takes
// webhook calls, fires schedules, turns due wake-ups into tasks, and enqueues
// what operators ask for. It keeps nothing that it cannot rebuild, so
// any number of schedulers may run.
package scheduler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/scheduler/order"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/store/history"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// Why work is refused for now.
var (
	ErrUnavailable = errors.New("a store is unavailable")
	ErrBusy        = errors.New("too many tasks are queued")
)

// admitTimeout is how long a caller waits to hear that its work could not be stored.
const admitTimeout = 4 * time.Second

// Config is a scheduler's parts.
type Config struct {
	Environment *runner.Environment
	Streams     *streams.Streams
	Ledger      ledger.Ledger
	Catalog     *catalog.Catalog
	History     *history.History
	// Health returns why work cannot be stored now, or nil. Backlog returns how many tasks are queued.
	Health  func() error
	Backlog func() int
	// Room says how full the ledger is.
	Room func() ledger.Room
}

// Scheduler admits work.
type Scheduler struct {
	Config
	*Dispatcher
	// Usher keeps the lines of ordered executions. Its Run must be called.
	Usher *order.Usher
	// events is nil unless the scheduler takes events.
	events  atomic.Pointer[EventIntake]
	routes  Routes
	ids     ids
	wakeups *streams.Queue
	// overdue is how many overdue waits the latest sweep found.
	overdue atomic.Int64
}

// New returns a scheduler that hears workers' answers until ctx ends.
func New(ctx context.Context, config Config) (*Scheduler, error) {
	s := &Scheduler{Config: config, routes: config.Catalog}
	var err error
	if s.wakeups, err = s.Streams.Wakeups(ctx); err != nil {
		return nil, err
	}
	s.Dispatcher, err = NewDispatcher(ctx, Intake{
		Environment: s.Environment, Ledger: s.Ledger, Tasks: s.Streams, Health: s.Health, Backlog: s.Backlog, Room: s.Room,
	})
	s.Usher = order.New(order.Config{Store: s.Streams, Ledger: s.Ledger, Rules: func() *policy.File { return s.Catalog.InForce().File }, Enqueue: s.Enqueue})
	s.History.Queue = s.Usher.Before(s.History.Queue)
	return s, err
}

// Relay turns due wake-ups into tasks until drain ends. If ctx ends, it returns at once.
func (s *Scheduler) Relay(ctx, drain context.Context) {
	s.wakeups.Consume(ctx, drain, 4096, func(ctx context.Context, data []byte) error {
		task, err := pb.DecodeTask(data)
		if err != nil {
			return err
		}
		return s.send(ctx, task)
	})
}

// Run relays wake-ups, fires schedules and looks after the stores until drain ends.
func (s *Scheduler) Run(ctx, drain context.Context) {
	var running sync.WaitGroup
	running.Go(func() { s.Relay(ctx, drain) })
	running.Go(func() { s.fireSchedules(drain) })
	running.Go(func() { Repeat(drain, time.Second, "looking for lost executions", s.lostFinder()) })
	running.Go(func() { Repeat(drain, 10*time.Second, "trimming FAILURES", s.Streams.TrimFailures) })
	running.Go(func() { s.watchWaits(drain) })
	running.Go(func() { Repeat(drain, time.Minute, "tidying the stores", s.Streams.Tidy) })
	running.Wait()
}

// choreFailsFor is how long a chore must keep failing before that is logged as a warning.
const choreFailsFor = 30 * time.Second

// Repeat does a chore at intervals until ctx ends.
func Repeat(ctx context.Context, every time.Duration, what string, do func(context.Context) error) {
	succeeded, warned := time.Now(), false
	for streams.Pause(ctx, every) {
		switch err := do(ctx); {
		case err == nil:
			succeeded, warned = time.Now(), false
		case ctx.Err() == nil && !warned && time.Since(succeeded) > choreFailsFor:
			slog.Warn("a chore keeps failing", "doing", what, "error", err)
			warned = true
		}
	}
}

// idsKey, in STATE, holds the last id that has been reserved.
const idsKey = "ids"

// ids hands out execution ids from blocks that it reserves, larger as it gets busier.
type ids struct {
	mu               sync.Mutex
	next, end, block uint64
}

func (s *Scheduler) nextID(ctx context.Context) (uint64, error) {
	ids := &s.ids
	ids.mu.Lock()
	defer ids.mu.Unlock()
	if ids.next == ids.end {
		ctx, cancel := context.WithTimeout(ctx, admitTimeout)
		defer cancel()
		block := min(max(2*ids.block, 100), 100_000)
		var taken uint64
		_, err := streams.ChangeKey(ctx, s.Streams.State, idsKey, func(old []byte) (value []byte, err error) {
			if taken = 0; old != nil {
				taken, err = strconv.ParseUint(string(old), 10, 64)
			}
			return strconv.AppendUint(nil, taken+block, 10), err
		})
		if err != nil {
			return 0, fmt.Errorf("%w: nats: %w", ErrUnavailable, err)
		}
		ids.next, ids.end, ids.block = taken, taken+block, block
	}
	ids.next++
	return ids.next, nil
}
