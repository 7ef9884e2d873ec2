// Package scheduler admits work, and is the only writer of TASKS. It takes
// webhook calls, fires schedules, turns due wake-ups into tasks, and starts and
// stops executions for operators. It keeps nothing that it cannot rebuild, so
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

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/store/deadletter"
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
	Letters deadletter.Letters
	ids     ids
	callers callers
	wakeups *streams.Queue
	// overdue is how many overdue waits the latest sweep found.
	overdue atomic.Int64
}

// New returns a scheduler that hears workers' answers until ctx ends.
func New(ctx context.Context, config Config) (*Scheduler, error) {
	s := &Scheduler{Config: config, Letters: deadletter.Letters{Store: config.Streams, Keyring: config.Environment.Keyring}}
	var err error
	if s.wakeups, err = s.Streams.Wakeups(ctx); err != nil {
		return nil, err
	}
	s.callers.inbox, err = s.Streams.ReceiveAnswers(ctx, s.callers.deliver)
	return s, err
}

// Relay turns due wake-ups into tasks until drain ends. If ctx ends, it returns at once.
func (s *Scheduler) Relay(ctx, drain context.Context) {
	s.wakeups.Consume(ctx, drain, 4096, func(ctx context.Context, data []byte) error {
		task := &pb.Task{}
		if err := proto.Unmarshal(data, task); err != nil {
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
	running.Go(func() { repeat(drain, time.Second, "looking for lost executions", s.lostFinder()) })
	running.Go(func() { repeat(drain, time.Second, "finishing a resume", s.finishResumes) })
	running.Go(func() { repeat(drain, 10*time.Second, "trimming FAILURES", s.Streams.TrimFailures) })
	running.Go(func() { s.watchWaits(drain) })
	running.Go(func() { repeat(drain, time.Minute, "tidying the stores", s.Streams.Tidy) })
	running.Wait()
}

// choreFailsFor is how long a chore must keep failing before that is logged as a warning.
const choreFailsFor = 30 * time.Second

func repeat(ctx context.Context, every time.Duration, what string, do func(context.Context) error) {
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

// mayAdmit refuses new executions quickly while they could not be run.
func (s *Scheduler) mayAdmit() error {
	if err := s.Health(); err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if limit := s.Environment.Limits.QueuedTasks; s.Backlog() >= limit {
		return fmt.Errorf("%w: the limit is %d (BELAY_MAX_QUEUED_TASKS)", ErrBusy, limit)
	}
	if s.Room() >= ledger.Tight {
		return fmt.Errorf("%w: open executions have nearly filled Redis (maxmemory)", ErrBusy)
	}
	return nil
}

// enqueue returns once the task is on disk.
func (s *Scheduler) enqueue(ctx context.Context, task *pb.Task) error {
	ctx, cancel := context.WithTimeout(ctx, admitTimeout+time.Duration(len(task.Journal)>>20)*time.Second)
	defer cancel()
	if err := s.send(ctx, task); err != nil {
		return fmt.Errorf("%w: nats: %w", ErrUnavailable, err)
	}
	return nil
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
