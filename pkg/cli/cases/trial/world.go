// Package trial runs a case on the real scheduler, worker and nodes, in one process and in virtual time.
// Only the queues, the catalog and the other side of each call are its own.
package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/belay-engine/belay/pkg/cli/cases/casefile"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/scheduler"
	"github.com/belay-engine/belay/pkg/store/conversation"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/ledger/localledger"
	"github.com/belay-engine/belay/pkg/store/turn"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

const (
	// horizon is how far a test run looks ahead. What is due later is left waiting.
	horizon = 10 * 365 * 24 * time.Hour
	// longWait is the time with nothing to do for which no worker is kept. Up to it, a worker spares a parked execution the reading of its journal.
	longWait = 2 * time.Minute
)

// world is all that one test run has.
type world struct {
	trial     *Trial
	began     time.Time
	ctx       context.Context
	running   sync.WaitGroup
	deployed  *deployment
	ledger    *localledger.Ledger
	env       *runner.Environment
	scheduler http.Handler
	// changed wakes the loop that decides what happens next.
	changed chan struct{}
	// lastNode can be read from outside the test run.
	lastNode *atomic.Pointer[string]

	mu      sync.Mutex
	queue   *queue
	lines   *lines
	shift   *shift
	answers *answers
	rounds  *rounds
	turns   []*callTurn
	// busy counts the callers that wait for an answer.
	busy int
	// chains holds each execution's place in the result, by its root. Linked holds the resume URLs and the approvals that have been seen.
	chains map[string]int
	linked map[string]bool
	result Result
	// problem ends the test run early.
	problem error
}

// Run runs the case once, with a fault or nil. An error says why the case cannot be run to its end.
func (t *Trial) Run(ctx context.Context, fault *Fault) (*Result, error) {
	var result Result
	var problem error
	var lastNode atomic.Pointer[string]
	lastNode.Store(&t.trigger)
	err := inVirtualTime(ctx, t.folder.Patience, func() {
		time.Sleep(time.Until(t.Now))
		w := &world{trial: t, began: time.Now(), lastNode: &lastNode, answers: newAnswers(t.Case, fault), rounds: newRounds(fault)}
		result, problem = w.run()
	})
	if errors.Is(err, errStillBusy) {
		return nil, fmt.Errorf("%w after %s, past the node %q; a script or a loop may never end, or else raise --timeout", ErrUnfinished, t.folder.Patience, *lastNode.Load())
	}
	if err != nil {
		return nil, err
	}
	return &result, problem
}

// ErrUnfinished means that a test run was left to itself. It still takes up the process, so no other may follow.
var ErrUnfinished = errors.New("the test run was still busy")

func (w *world) run() (Result, error) {
	ctx, cancel := context.WithCancel(context.Background())
	w.ctx, w.changed, w.chains, w.linked = ctx, make(chan struct{}, 1), map[string]int{}, map[string]bool{}
	w.deployed, w.ledger, w.result.Unused = newDeployment(w.trial), localledger.InMemory(), slices.Clone(w.trial.Resumes)
	w.result.Unasked = slices.Clone(w.trial.Approvals)
	w.queue = &queue{world: w, parked: map[uint64]*pb.Task{}, archived: map[uint64]*pb.Summary{}, letters: map[uint64]*pb.Summary{}}
	w.lines = &lines{queue: w.queue, tasks: map[uint64]*pb.Task{}}
	defer w.ledger.Close()
	defer w.running.Wait()
	defer cancel()
	if err := w.open(); err != nil {
		return Result{}, err
	}
	for w.step() {
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.result.DeadLetters = len(w.queue.letters)
	w.result.Ungiven, w.result.Strangers = w.answers.ungiven(), w.trial.strangersTo(w.result.Calls)
	return w.result, w.problem
}

func (w *world) open() error {
	w.env = &runner.Environment{
		Settings: w.trial.folder.Settings, Catalog: w.deployed, Keyring: w.deployed.keyring, Epoch: w.ledger.Epoch,
		Ledger: w.ledger, Turns: &turn.Waiters{Ledger: w.ledger}, Wake: w.queue.Wake, Stores: func() []netip.AddrPort { return nil },
		Policies: &runner.Policies{Source: w.deployed, IgnoreQueues: true}, Observer: observer{w}, StandIn: w.standIn,
		Conversations: &conversation.InMemory{},
	}
	// No call gets as far as dialing. One that did would be refused.
	w.env.Limits.Hosts = &policy.AllowList{}
	dispatcher, err := scheduler.NewDispatcher(w.ctx, scheduler.Intake{
		Environment: w.env, Ledger: w.ledger, Tasks: w.queue,
		Health: func() error { return nil }, Backlog: func() int { return 0 }, Room: func() (room ledger.Room) { return room },
	})
	if err != nil {
		return err
	}
	w.scheduler = scheduler.Standalone(dispatcher, w.deployed)
	plan, err := w.deployed.Runnable(w.ctx, w.trial.workflowID)
	if err != nil {
		return err
	}
	return w.begin(plan)
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// changing is locked for what may give the loop something to do.
func (w *world) changing(do func()) {
	w.locked(do)
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// step waits until all is still, and then lets one thing happen. So what could race in production comes in one order here.
// It returns false once nothing more can.
func (w *world) step() bool {
	synctest.Wait()
	w.mu.Lock()
	next, q := func() {}, w.queue
	defer func() { next() }()
	defer w.mu.Unlock()

	idle, due := len(q.taken) == 0, w.began.Add(horizon)
	hasMessage := len(q.waiting) > 0 && q.waiting[0].due.Before(due)
	if hasMessage {
		due = q.waiting[0].due
	}
	switch {
	case w.problem != nil, w.result.Loops, idle && !hasMessage && w.busy == 0 && len(w.turns) == 0:
		return false
	case len(w.turns) > 0:
		w.giveTurn()
	case time.Now().Before(due):
		if idle && w.shift != nil && time.Until(due) > longWait {
			w.shift.end()
			w.shift = nil
		}
		next = func() {
			select {
			case <-w.changed:
			case <-time.After(time.Until(due)):
			}
		}
	case !hasMessage:
		return false
	case q.waiting[0].act != nil:
		next, q.waiting = q.waiting[0].act, q.waiting[1:]
	default:
		w.deliver(q.waiting[0])
		q.waiting = q.waiting[1:]
	}
	return true
}

// stage is where a call waits for its turn. All that are ready pass the policies' gates before any is answered, as they would side by side.
type stage int

const (
	beforeGates stage = iota
	beforeAnswer
)

type callTurn struct {
	stage stage
	chain int
	slot  journal.Slot
	given chan struct{}
}

func (w *world) awaitTurn(stage stage, call runner.Outgoing) {
	t := &callTurn{stage: stage, slot: journal.SlotOf(call.Wanted.Slot), given: make(chan struct{})}
	w.changing(func() { t.chain, w.turns = w.chains[call.Start.Root], append(w.turns, t) })
	select {
	case <-t.given:
	case <-w.ctx.Done():
	}
}

func (w *world) giveTurn() {
	first := slices.MinFunc(w.turns, func(a, b *callTurn) int {
		return cmp.Or(cmp.Compare(a.stage, b.stage), cmp.Compare(a.chain, b.chain), cmp.Compare(a.slot.Item, b.slot.Item))
	})
	w.turns = slices.DeleteFunc(w.turns, func(t *callTurn) bool { return t == first })
	close(first.given)
}

// answer records a request with what becomes of it. One that was under way when its worker died is taken to have arrived.
func (w *world) answer(call *Call, s *shift) {
	w.changing(func() {
		call.After = time.Since(w.began)
		if s.crashed || w.ctx.Err() != nil {
			call.Answer.Trouble = casefile.Crash
		} else {
			w.answers.give(call)
		}
		if call.Assumed && w.answers.fault == nil && w.problem == nil {
			w.problem = fmt.Errorf("the node %q made a call for which the case has no answer: %s", call.Node, call.Summary)
		}
		w.result.Calls = append(w.result.Calls, call)
		w.result.Loops = w.result.Loops || w.rounds.passLimitWith(call)
	})
}
