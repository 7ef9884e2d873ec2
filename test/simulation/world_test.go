package simulation

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/server/settings"
	"github.com/belay-engine/belay/pkg/store/conversation"
	"github.com/belay-engine/belay/pkg/store/ledger/localledger"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// world is the stores, the third-party API and the people. It outlives every process.
type world struct {
	t         *testing.T
	fenced    bool
	hasAgents bool
	began     time.Time
	clock     clock
	env       runner.Environment
	ctx       context.Context
	cancel    context.CancelFunc
	running   sync.WaitGroup

	tasks, errors, alerts, reports *queue

	mu     sync.Mutex
	random *rand.Rand
	// faults is how many more may strike, each write with a chance of one in odds.
	faults, odds int
	processes    int
	// busy counts the frozen workers and the people who may yet act.
	busy    int
	inboxes map[string]func(*pb.Answer)

	ledger  *localledger.Ledger
	holders map[uint64]uint64
	parked  map[uint64]*pb.Task
	history map[uint64]*pb.Record
	letters map[uint64]streams.Stored
	// sessions are those of Simple Memory.
	sessions conversation.InMemory
	// lines is nil in a world without rules about order.
	lines *lineStream
	deployed
	facts

	seen   map[string]int
	trace  strings.Builder
	broken []string
}

func newWorld(t *testing.T, seed uint64, fenced bool) *world {
	random := rand.New(rand.NewPCG(seed, 0))
	w := &world{
		t: t, fenced: fenced, began: time.Now(), clock: clock{seed: seed, sleepers: map[int64][]string{}}, random: random, odds: pick(random, 5, 15, 40),
		inboxes: map[string]func(*pb.Answer){}, ledger: localledger.InMemory(), holders: map[uint64]uint64{}, parked: map[uint64]*pb.Task{},
		history: map[uint64]*pb.Record{}, letters: map[uint64]streams.Stored{}, facts: newFacts(), seen: map[string]int{},
	}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	w.tasks, w.errors, w.alerts, w.reports = newQueue(w, "tasks"), newQueue(w, "errors"), newQueue(w, "alerts"), newQueue(w, "reports")
	w.env = runner.Environment{
		Settings: settings.Defaults().Settings, Keyring: credential.NewKeyring(), Epoch: func(id uint64) string { return w.store().Epoch(id) },
	}
	w.env.HandBackEachNode = random.IntN(4) == 0
	w.deploy()
	return w
}

func (w *world) close() {
	w.cancel()
	w.running.Wait()
	time.Sleep(time.Minute) // a commit that lingers has no one to wait for it
	_ = w.store().Close()
}

// draw is only for a goroutine that has the present instant to itself.
func (w *world) draw(below int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.random.IntN(below)
}

func (w *world) store() *localledger.Ledger {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ledger
}

// log and breaks are called with mu held, or while nothing runs.
func (w *world) log(format string, args ...any) {
	fmt.Fprintf(&w.trace, "%v ", time.Since(w.began))
	fmt.Fprintf(&w.trace, format+"\n", args...)
}

func (w *world) breaks(guarantee int, format string, args ...any) {
	w.broken = append(w.broken, fmt.Sprintf("guarantee %d: %s", guarantee, fmt.Sprintf(format, args...)))
	w.log("BROKEN %s", w.broken[len(w.broken)-1])
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// later has a person act after a delay, in a process of their own. The caller holds mu.
func (w *world) later(delay time.Duration, act func(*process)) {
	p := w.newProcess("person")
	w.busy++
	w.running.Go(func() {
		if streams.Pause(w.ctx, delay) && p.pause("acting") == nil {
			act(p)
		}
		p.kill()
		w.locked(func() { w.busy-- })
	})
}

// play runs some executions while people interfere, and then twice has every dead letter replayed, all under faults.
func (w *world) play() {
	w.locked(func() {
		w.faults = 1 + w.random.IntN(8)
		w.spawn()
		w.spawn()
		for id := range uint64(1 + w.random.IntN(2)) {
			w.later(0, func(p *process) { p.admit(id + 1) })
		}
	})
	for round := 0; ; round++ {
		w.locked(w.interfere)
		if !w.finish() {
			return
		}
		var goesOn bool
		w.locked(func() {
			w.audit()
			goesOn = round < 2 && w.broken == nil && w.replayAll()
		})
		if !goesOn {
			return
		}
	}
}

func (w *world) someItems(name string) []item.Item {
	items := make([]item.Item, 1+w.draw(3))
	for i := range items {
		items[i].JSON = item.NewObject(1).SetText("id", fmt.Sprint(name, ".", i))
	}
	return items
}

func (p *process) admit(id uint64) {
	w, plan := p.world, p.world.plans[mainID]
	draft := p.environment().Draft(plan, &pb.Start{Id: id, Mode: journal.ModeWebhook}, time.Now().UnixNano())
	draft.Trigger(p.ctx, plan.Compiled("In"), w.someItems(journal.FormatID(id)), 0)
	task := draft.Task(nil)
	w.locked(func() {
		w.enqueue(task, 0)
		if w.random.IntN(4) == 0 {
			w.enqueue(task, pick(w.random, 0, time.Second, 130*time.Second))
		}
	})
}

// enqueue is called with mu held.
func (w *world) enqueue(task *pb.Task, delay time.Duration) {
	if task.Kind == pb.Task_KIND_START {
		w.accepted[task.Id] = true
	}
	if w.lines.takes(w, task) {
		return
	}
	if task.Queue == journal.ErrorQueue {
		w.errors.add(pb.Encode(task), delay)
	} else {
		w.tasks.add(pb.Encode(task), delay)
	}
}

// wipe is Redis coming back empty, and the scheduler's search for what it lost. The caller holds mu.
func (w *world) wipe() {
	_ = w.ledger.Close()
	w.ledger, w.wiped = localledger.InMemory(), true
	for _, id := range slices.Sorted(maps.Keys(w.parked)) {
		w.enqueue(pb.Look(id, w.parked[id].Queue), time.Second)
	}
}

// finish lets all work end: whenever nothing is left to do, people lift their pauses and follow the links that they were sent.
func (w *world) finish() bool {
	var stuck string
	for idle := 0; idle < 2; {
		if !w.settleDown() {
			w.locked(func() { w.breaks(1, "work was still open after an hour") })
			return false
		}
		listings, _ := w.store().Listings(w.ctx)
		var paused bool
		w.locked(func() { paused = len(w.pauses) > 0 })
		if len(listings) == 0 && !paused {
			return true
		}
		w.locked(func() {
			if progress := fmt.Sprint(w.commits, len(w.pauses), w.faults); progress == stuck {
				idle++
			} else {
				stuck, idle = progress, 0
			}
			w.later(0, (*process).unblock)
		})
	}
	listings, _ := w.store().Listings(w.ctx)
	w.locked(func() {
		if !w.skippedAfterUndo {
			w.breaks(1, "executions %v wait for good", slices.Sorted(maps.Keys(listings)))
		}
	})
	return false
}

// settleDown waits until no message is left, and reports whether that happened.
func (w *world) settleDown() bool {
	const patience = 15 * time.Minute
	for began, unblocked := time.Now(), time.Now(); time.Since(began) < time.Hour; {
		time.Sleep(time.Second)
		w.clock.await("looking")
		open := 0
		w.locked(func() {
			open = w.busy + w.lines.moving() + len(w.tasks.messages) + len(w.errors.messages) + len(w.alerts.messages) + len(w.reports.messages)
		})
		if open == 0 {
			return true
		}
		// An execution that waits for the turn of a paused one keeps asking for it.
		if time.Since(unblocked) > patience {
			unblocked = time.Now()
			w.locked(func() { w.later(0, (*process).unblock) })
		}
	}
	return false
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
