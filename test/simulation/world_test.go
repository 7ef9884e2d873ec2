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

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/server/settings"
	"github.com/belay-engine/belay/pkg/store/ledger/localledger"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// world is the stores, the third-party API and the operator. It outlives every worker.
type world struct {
	t       *testing.T
	fenced  bool
	began   time.Time
	rules   rules
	plans   map[string]*engine.Plan
	env     *runner.Environment
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	tasks, errors, alerts, events *queue

	mu     sync.Mutex
	random *rand.Rand
	// faults is how many more may strike, each write with a chance of one in odds.
	faults, odds int
	processes    int
	// busy counts the frozen workers, which may yet act.
	busy     int
	ledger   *localledger.Ledger
	holders  map[uint64]uint64
	wiped    bool
	parked   map[uint64]*pb.Task
	history  map[uint64]*pb.Record
	letters  map[uint64]streams.Stored
	accepted []uint64
	keys     map[string]*keyLog

	seen   map[string]int
	trace  strings.Builder
	broken []string
}

func newWorld(t *testing.T, seed uint64, fenced bool) *world {
	random := rand.New(rand.NewPCG(seed, 0))
	w := &world{
		t: t, fenced: fenced, began: time.Now(), random: random, plans: map[string]*engine.Plan{}, ledger: localledger.InMemory(),
		holders: map[uint64]uint64{}, parked: map[uint64]*pb.Task{}, history: map[uint64]*pb.Record{}, letters: map[uint64]streams.Stored{},
		keys: map[string]*keyLog{}, seen: map[string]int{}, odds: pick(random, 3, 8, 20),
	}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	w.tasks, w.errors, w.alerts, w.events = newQueue(w), newQueue(w), newQueue(w), newQueue(w)
	w.env = &runner.Environment{
		Settings: settings.Defaults().Settings, Catalog: catalog{plans: w.plans}, Keyring: credential.NewKeyring(),
		Epoch: func(id uint64) string { return w.store().Epoch(id) },
	}
	w.env.HandBackEachNode = random.IntN(4) == 0
	w.deploy(random)
	w.govern(seed)
	return w
}

func (w *world) close() {
	w.cancel()
	w.running.Wait()
	_ = w.store().Close()
}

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
	fmt.Fprintf(&w.trace, "%10.3f %s\n", time.Since(w.began).Seconds(), fmt.Sprintf(format, args...))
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

// play runs some executions, and then twice replays every dead letter, all under faults.
func (w *world) play() {
	w.faults = 1 + w.draw(8)
	w.spawn()
	w.spawn()
	for id := range uint64(1 + w.draw(2)) {
		items := make([]item.Item, 1+w.draw(3))
		for i := range items {
			items[i].JSON = item.NewObject(1).SetText("id", fmt.Sprint(id, ".", i))
		}
		draft := w.env.Draft(w.plans[mainID], &pb.Start{Id: id + 1, Mode: journal.ModeWebhook}, time.Now().UnixNano())
		draft.Trigger(w.ctx, w.plans[mainID].Compiled("In"), items, 0)
		w.admit(draft.Task(nil))
	}
	if w.draw(10) == 0 {
		w.stop(1)
	}
	for round := 0; w.settleDown(); round++ {
		if w.locked(w.audit); round == 2 || w.broken != nil || !w.replayAll() {
			return
		}
	}
	w.locked(func() { w.breaks(1, "work was still open after a day") })
}

func (w *world) admit(task *pb.Task) {
	w.locked(func() { w.accepted = append(w.accepted, task.Id) })
	w.enqueue(task, 0)
	if w.draw(4) == 0 {
		w.enqueue(task, time.Duration(w.draw(3))*100*time.Second)
	}
}

func (w *world) enqueue(task *pb.Task, delay time.Duration) {
	if task.Queue == journal.ErrorQueue {
		w.errors.add(pb.Encode(task), delay)
	} else {
		w.tasks.add(pb.Encode(task), delay)
	}
}

func (w *world) stop(id uint64) {
	time.Sleep(time.Duration(w.draw(3000)) * time.Millisecond)
	_ = w.store().RequestStop(w.ctx, id, string(fault.Canceled)) // lost if the ledger is wiped meanwhile
	w.enqueue(&pb.Task{Id: id, Queue: journal.DefaultQueue}, 0)
}

// wipe is Redis coming back empty, and the scheduler's search for what it lost. The caller holds mu.
func (w *world) wipe() {
	lost := w.ledger
	w.ledger, w.wiped = localledger.InMemory(), true
	var parked []*pb.Task
	for _, id := range slices.Sorted(maps.Keys(w.parked)) {
		parked = append(parked, &pb.Task{Id: id, Queue: w.parked[id].Queue})
	}
	w.running.Go(func() {
		_ = lost.Close()
		for _, task := range parked {
			w.enqueue(task, time.Second)
		}
	})
}

// settleDown waits until no message is left, and reports whether that happened.
func (w *world) settleDown() bool {
	for began := time.Now(); time.Since(began) < 24*time.Hour; {
		time.Sleep(5 * time.Second)
		open := 0
		w.locked(func() { open = w.busy + w.tasks.open + w.errors.open + w.alerts.open + w.events.open })
		if open == 0 {
			return true
		}
	}
	return false
}

// replayAll is an operator who looks each write in doubt up at the API, settles it truthfully, and replays.
func (w *world) replayAll() bool {
	var letters []streams.Stored
	w.locked(func() {
		w.faults = w.random.IntN(5)
		for _, origin := range slices.Sorted(maps.Keys(w.letters)) {
			if letter := w.letters[origin]; !letter.Closed && letter.Summary.ErrorCode != string(fault.StateLost) {
				letters = append(letters, letter)
			}
		}
	})
	for _, letter := range letters {
		state, err := journal.Load(letter.Journal, w.env.Keyring)
		doubts, doubtsErr := engine.JournalDoubts(letter.Journal, w.env.Keyring)
		if err != nil || doubtsErr != nil {
			w.t.Fatal(err, doubtsErr)
		}
		before, plan := state.Start, w.plans[state.Start.WorkflowId]
		replay := &pb.Replay{Number: before.Replay.GetNumber() + 1, Of: before.Id, Settled: map[string]bool{}}
		w.locked(func() {
			w.seen["replay"]++
			for _, doubt := range doubts {
				if log := w.keys[doubt.Key]; w.random.IntN(4) > 0 && (log != nil || !strings.HasPrefix(doubt.Summary, "run workflow")) {
					replay.Settled[doubt.Key] = log != nil && log.applied > 0
				}
			}
			w.log("replay of %d, settled %v", before.Id, replay.Settled)
		})
		start := &pb.Start{
			Id: journal.ReplayID(before.Origin, replay.Number), Origin: before.Origin, Root: before.Root, Mode: journal.ModeRetry,
			WorkflowId: plan.ID, VersionId: plan.VersionID, Started: time.Now().UnixNano(), Queue: before.Queue,
			Handles: before.Handles, HandlerDepth: before.HandlerDepth, Replay: replay,
		}
		if _, err := (engine.Replay{Start: start, Before: plan, After: plan}).Begin(state); err != nil {
			w.locked(func() { w.breaks(5, "dead letter %d cannot be replayed: %v", before.Origin, err) })
			continue
		}
		w.admit(w.env.Redraft(plan, state).Task(letter.Journal))
	}
	return letters != nil
}
