package worker

import (
	"context"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// Source is a queue with slots of its own, so that one queue's backlog starves no other.
type Source struct {
	Name string
	// Lanes are the steady one and, for TASKS, those for bursts and for overflow, which give way when the worker is busy.
	Lanes []Lane
	Slots int
	// Decode turns a message into a task.
	Decode func(context.Context, []byte) (*pb.Task, error)
}

// The places of the lanes in Source.Lanes.
const steadyLane, overflowLane = 0, 2

// Lane is one line of a queue. *streams.Queue implements it.
type Lane interface {
	Pull(ctx context.Context, messages int, take func(streams.Delivery)) error
}

// DecodeTask is Source.Decode for TASKS.
func DecodeTask(_ context.Context, data []byte) (*pb.Task, error) { return pb.DecodeTask(data) }

const (
	// One request asks for at most mostPulled messages, and for about tasksPulled
	// tasks. That spreads a burst over the fleet.
	mostPulled  = 16
	tasksPulled = 256
	// mostCommitting is how many executions may wait on the ledger before no more
	// of a burst are taken. More would add nothing but delay for every other task.
	mostCommitting = 256
	// busyOverflowPace is the time between two messages that a busy worker takes from the overflow lane.
	busyOverflowPace = 100 * time.Millisecond
	// bundledWaits is how long a bundled task waits for a slot before it is left to another worker.
	bundledWaits = 250 * time.Millisecond
)

// intake is a source's slots on one worker.
type intake struct {
	Source
	used chan struct{}
	// held counts the tasks that have a slot or wait for one.
	held  atomic.Int64
	freed chan struct{}
}

func newIntake(source Source) *intake {
	return &intake{Source: source, used: make(chan struct{}, source.Slots), freed: make(chan struct{}, len(source.Lanes))}
}

// pull asks only for as many tasks as there are free slots, or for one message, which may hold more.
func (w *Worker) pull(ctx, drain context.Context, in *intake, lane int, jobs *sync.WaitGroup) {
	pool, messages := capacity.PoolOf(ctx), mostPulled
	for drain.Err() == nil && ctx.Err() == nil {
		if lane == overflowLane && pool.IsBusy() {
			// It still moves, or new work that keeps the worker busy would pass it for ever.
			if !streams.Pause(drain, busyOverflowPace) || pool.IsOverloaded() {
				continue
			}
		}
		if lane != steadyLane && w.committing.Load() > mostCommitting {
			streams.Pause(drain, 2*time.Millisecond)
			continue
		}
		free := in.Slots - int(in.held.Load())
		if free <= 0 {
			select {
			case <-in.freed:
			case <-drain.Done():
			}
			continue
		}
		if !w.Healthy() || w.isolation.isReserved() {
			streams.Pause(drain, 50*time.Millisecond)
			continue
		}
		if lane == overflowLane {
			messages = 1
		}
		asked, got := min(max(free/streams.MaxBundle, 1), messages), 0
		err := in.Lanes[lane].Pull(ctx, asked, func(delivery streams.Delivery) {
			got++
			in.held.Add(1)
			jobs.Go(func() {
				ctx, account := capacity.Open(ctx, in.Name)
				defer account.Close()
				w.handle(ctx, in, delivery)
			})
		})
		messages = min(max(asked*tasksPulled/max(got, 1), 1), mostPulled)
		if err != nil {
			slog.Debug("pulling tasks failed", "error", err)
			streams.Pause(drain, 200*time.Millisecond)
		}
		// Those tasks get the processor before more are taken, so a busy worker leaves work for idle ones.
		runtime.Gosched()
	}
}

// slot is one job's place in an intake.
type slot struct {
	*intake
	taken, given bool
}

func (s *slot) take(ctx context.Context, bundled bool) bool {
	select {
	case s.used <- struct{}{}:
		s.taken = true
		return true
	default:
	}
	var impatient <-chan time.Time
	if bundled {
		impatient = time.After(bundledWaits)
	}
	select {
	case s.used <- struct{}{}:
		s.taken = true
	case <-impatient:
	case <-ctx.Done():
	}
	return s.taken
}

// free may be called more than once.
func (s *slot) free() {
	if s.given {
		return
	}
	if s.given = true; s.taken {
		<-s.used
	}
	if s.held.Add(-1) == int64(s.Slots)-1 {
		for range s.Lanes {
			select {
			case s.freed <- struct{}{}:
			default:
			}
		}
	}
}
