package simulation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/deadletter"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/worker"
	"github.com/belay-engine/belay/pkg/worker/errorworkflow"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

var (
	errDead      = errors.New("the process is dead")
	errLostReply = errors.New("the store did not answer")
)

// process is one life of a worker. All that it does to the world goes through write or pause.
type process struct {
	world         *world
	name          string
	ctx, draining context.Context
	kill, drain   context.CancelFunc
	// thaws is guarded by the world's mu.
	thaws time.Time
}

type processKey struct{}

func processOf(ctx context.Context) *process { return ctx.Value(processKey{}).(*process) }

func (w *world) spawn() {
	p := &process{world: w}
	w.locked(func() { w.processes++; p.name = fmt.Sprint("worker", w.processes) })
	p.ctx, p.kill = context.WithCancel(context.WithValue(w.ctx, processKey{}, p))
	p.draining, p.drain = context.WithCancel(p.ctx)

	env, stores := *w.env, stores{process: p}
	env.Wake = func(ctx context.Context, task *pb.Task) error {
		return streams.Persist(ctx, "waking", func() error { return stores.Wake(ctx, task) })
	}
	env.Policies = &runner.Policies{Source: w.rules}
	env.Ledger = stores
	running := worker.New(worker.Config{
		Environment: &env, Ledger: stores, Outlet: stores, Catalog: env.Catalog.(catalog), Memory: 1 << 30, Healthy: func() bool { return true },
	})
	w.running.Go(func() {
		running.Run(p.ctx, p.draining,
			worker.Source{Lanes: []worker.Lane{consumer{w.tasks, p}}, Slots: 8, Decode: worker.DecodeTask},
			worker.Source{Lanes: []worker.Lane{consumer{w.errors, p}}, Slots: 8, Decode: worker.DecodeTask},
			worker.Source{Lanes: []worker.Lane{consumer{w.alerts, p}}, Slots: 8, Decode: errorworkflow.Handlers{Environment: &env, Ledger: stores}.Task})
	})
	w.running.Go(func() {
		for p.draining.Err() == nil {
			_ = consumer{w.events, p}.Pull(p.ctx, 1, func(d streams.Delivery) {
				if event, _ := d.Data(p.ctx); (deadletter.Letters{Store: stores}).Apply(p.ctx, event) == nil {
					d.Ack(p.ctx)
				}
			})
		}
	})
}

func (p *process) isRunning() (running bool) {
	p.world.locked(func() { running = p.ctx.Err() == nil && !p.thaws.After(time.Now()) })
	return running
}

// pause is the time that a message takes, and then for as long as the process is frozen.
func (p *process) pause() error {
	wait := time.Duration(p.world.draw(2e6))
	for wait > 0 && streams.Pause(p.ctx, wait) {
		p.world.locked(func() { wait = time.Until(p.thaws) })
	}
	if p.ctx.Err() != nil {
		return errDead
	}
	return nil
}

// write changes the world. A fault can strike before it, and again between it and its reply.
func (p *process) write(what string, change func() error) error {
	if err := p.step("before "+what, nil); err != nil {
		return err
	}
	err := change()
	if lost := p.step("after "+what, change); lost != nil {
		return lost
	}
	return err
}

func (p *process) step(where string, repeat func() error) error {
	if p.ctx.Err() != nil {
		return errDead
	}
	w := p.world
	switch fault := p.drawFault(where); fault {
	case "crash", "drain":
		if p.draining.Err() == nil {
			defer w.spawn()
		}
		if p.drain(); fault == "crash" {
			p.kill()
		}
	case "lost reply":
		return errLostReply
	case "duplicate":
		if repeat != nil {
			_ = repeat()
		}
	}
	return p.pause()
}

func (p *process) drawFault(where string) (fault string) {
	w := p.world
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.faults == 0 || w.random.IntN(w.odds) != 0 {
		return ""
	}
	fault = pick(w.random, "crash", "crash", "crash", "freeze", "freeze", "drain", "lost reply", "duplicate")
	switch {
	case w.random.IntN(40) == 0:
		fault = "wipe"
		w.wipe()
	case fault == "freeze":
		// Past the lease, or past the tombstone as well.
		frozen := pick(w.random, 6*time.Second, 12*time.Second, 20*time.Second, 200*time.Second)
		p.thaws = time.Now().Add(frozen)
		w.busy++
		w.running.Go(func() {
			streams.Pause(w.ctx, frozen+10*time.Second)
			w.locked(func() { w.busy-- })
		})
	}
	w.faults--
	w.seen[fault]++
	w.log("%s: %s %s", p.name, fault, where)
	return fault
}
