package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/deadletter"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/store/turn"
	"github.com/belay-engine/belay/pkg/worker"
	"github.com/belay-engine/belay/pkg/worker/errorworkflow"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

var (
	errDead      = errors.New("the process is dead")
	errLostReply = errors.New("the store did not answer")
)

// process is one life of a worker, or one request to a scheduler. All that it does to the world goes through write or pause.
type process struct {
	world         *world
	name          string
	ctx, draining context.Context
	kill, drain   context.CancelFunc
	// A worker that crashes or drains is replaced.
	isWorker bool
	// thaws is guarded by the world's mu.
	thaws time.Time
}

type processKey struct{}

func processOf(ctx context.Context) *process { return ctx.Value(processKey{}).(*process) }

// newProcess is called with mu held.
func (w *world) newProcess(role string) *process {
	w.processes++
	p := &process{world: w, name: fmt.Sprint(role, w.processes)}
	p.ctx, p.kill = context.WithCancel(context.WithValue(w.ctx, processKey{}, p))
	p.draining, p.drain = context.WithCancel(p.ctx)
	return p
}

func (p *process) environment() *runner.Environment {
	env, stores := p.world.env, stores{process: p}
	env.Catalog, env.Ledger, env.Turns = catalog{process: p}, stores, &turn.Waiters{Ledger: stores}
	env.Conversations = stores
	env.Policies = &runner.Policies{Source: catalog{process: p}}
	env.Wake = func(ctx context.Context, task *pb.Task) error {
		return streams.Persist(ctx, "waking", func() error { return stores.Wake(ctx, task) })
	}
	return &env
}

// spawn is called with mu held.
func (w *world) spawn() {
	p := w.newProcess("worker")
	p.isWorker = true
	env, stores := p.environment(), stores{process: p}
	running := worker.New(worker.Config{
		Environment: env, Ledger: stores, Outlet: stores, Lines: stores, Catalog: catalog{process: p}, Memory: 1 << 30, Healthy: func() bool { return true },
	})
	w.running.Go(func() {
		running.Run(p.ctx, p.draining,
			worker.Source{Lanes: []worker.Lane{consumer{w.tasks, p}}, Slots: 64, Decode: worker.DecodeTask},
			worker.Source{Lanes: []worker.Lane{consumer{w.errors, p}}, Slots: 64, Decode: worker.DecodeTask},
			worker.Source{Lanes: []worker.Lane{consumer{w.alerts, p}}, Slots: 64, Decode: errorworkflow.Starter{Environment: env, Ledger: stores}.Task})
	})
	letters := deadletter.Letters{Store: stores, Keyring: env.Keyring}
	w.running.Go(func() {
		for p.draining.Err() == nil {
			_ = consumer{w.reports, p}.Pull(p.ctx, 1, func(d streams.Delivery) {
				if report, _ := d.Data(p.ctx); letters.Apply(p.ctx, report) == nil {
					d.Ack(p.ctx)
				}
			})
		}
	})
}

func (p *process) frozenFor() (left time.Duration) {
	p.world.locked(func() { left = time.Until(p.thaws) })
	return left
}

// pause is the time that a message takes, and then for as long as the process is frozen.
// Unless it fails, the caller has the present instant to itself.
func (p *process) pause(what string) error {
	// A thaw wakes like messages together, and only their ages tell them apart.
	name := fmt.Sprint(p.name, what, detailMark, time.Now().UnixNano())
	for p.ctx.Err() == nil {
		p.world.clock.await(name)
		left := p.frozenFor()
		if left <= 0 && p.ctx.Err() == nil {
			return nil
		}
		streams.Pause(p.ctx, left)
	}
	return errDead
}

// write changes the world. A fault can strike before it, and again between it and its reply.
func (p *process) write(what string, change func() error) error {
	if err := p.pause(what); err != nil {
		return err
	}
	if err := p.risk("before ", what, nil); err != nil {
		return err
	}
	err := change()
	return cmp.Or(p.risk("after ", what, change), err)
}

// risk may let a fault strike.
func (p *process) risk(when, what string, repeat func() error) error {
	switch p.drawFault(when, what) {
	case "crash":
		p.kill()
		return errDead
	case "drain":
		p.drain()
		return p.pause(what) // by then the worker has heard
	case "freeze":
		return p.pause(what)
	case "lost reply":
		return errLostReply
	case "duplicate":
		if repeat != nil {
			_ = repeat()
		}
	}
	return nil
}

func (p *process) drawFault(when, what string) (fault string) {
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
		frozen := pick(w.random, 6*time.Second, 12*time.Second, 12*time.Second, 20*time.Second, 20*time.Second, 135*time.Second)
		p.thaws = time.Now().Add(frozen)
		w.later(frozen+10*time.Second, func(*process) {})
	case (fault == "crash" || fault == "drain") && p.isWorker && p.draining.Err() == nil:
		w.spawn()
	}
	w.faults--
	w.seen[fault]++
	w.log("%s: %s %s%s", p.name, fault, when, what)
	return fault
}
