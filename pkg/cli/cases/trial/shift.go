package trial

import (
	"context"
	"math"
	"time"

	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/worker"
	"github.com/belay-engine/belay/pkg/worker/errorworkflow"
)

// shift is the life of one worker and one usher. There are none during a long wait, whose every second they would have to tick through.
type shift struct {
	ctx             context.Context
	end             context.CancelFunc
	tasks, failures lane
	crashed         bool
}

// lane implements worker.Lane.
type lane chan *message

func (l lane) Pull(ctx context.Context, _ int, take func(streams.Delivery)) error {
	select {
	case m := <-l:
		take(m)
	case <-ctx.Done():
	}
	return nil
}

// beginShift starts a worker and an usher, unless they are there. The caller holds mu.
func (w *world) beginShift() {
	if w.shift != nil {
		return
	}
	s := &shift{tasks: make(lane), failures: make(lane)}
	s.ctx, s.end = context.WithCancel(w.ctx)
	running := worker.New(worker.Config{
		Environment: w.env, Ledger: w.ledger, Outlet: w.queue, Lines: w.lines, Catalog: w.deployed, Memory: math.MaxInt32, Healthy: func() bool { return true },
	})
	w.running.Go(func() {
		running.Run(s.ctx, s.ctx,
			worker.Source{Lanes: []worker.Lane{s.tasks}, Slots: math.MaxInt32, Decode: worker.DecodeTask},
			worker.Source{Lanes: []worker.Lane{s.failures}, Slots: math.MaxInt32, Decode: errorworkflow.Starter{Environment: w.env, Ledger: w.ledger}.Task})
	})
	w.running.Go(func() { w.lines.usher(s.ctx) })
	w.shift = s
}

// deliver hands a message to the worker. The caller holds mu.
func (w *world) deliver(m *message) {
	w.beginShift()
	s, to := w.shift, w.shift.tasks
	if m.isFailure {
		to = s.failures
	}
	m.count++
	w.queue.taken = append(w.queue.taken, m)
	w.running.Go(func() {
		select {
		case to <- m:
		case <-s.ctx.Done():
		}
	})
}

// crash kills a worker. Its messages come again when they would have run out, and its leases are left to expire.
func (w *world) crash(s *shift) {
	w.changing(func() {
		if s.crashed {
			return
		}
		s.crashed, w.shift = true, nil
		s.end()
		for _, m := range w.queue.taken {
			w.queue.add(m, time.Now().Add(streams.AckWait))
		}
		w.queue.taken = nil
	})
}

// haltIfCrashed holds a dead worker's call until the test run is over, so that it records nothing and gives nothing back.
func (w *world) haltIfCrashed(s *shift) {
	var crashed bool
	if w.locked(func() { crashed = s.crashed }); crashed {
		<-w.ctx.Done()
	}
}
