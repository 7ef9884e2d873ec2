package simulation

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/operator"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/scheduler"
	"github.com/belay-engine/belay/pkg/store/deadletter"
	"github.com/belay-engine/belay/pkg/store/history"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// What operators and approvers do, through the code that serves their requests.

func (p *process) operator() *operator.Operator {
	env, stores := p.environment(), stores{process: p}
	dispatcher, _ := scheduler.NewDispatcher(p.ctx, scheduler.Intake{
		Environment: env, Ledger: stores, Tasks: stores,
		Health: func() error { return nil }, Backlog: func() int { return 0 }, Room: func() ledger.Room { return ledger.Ample },
	})
	return &operator.Operator{
		Environment: env, Ledger: stores, Dispatcher: dispatcher, Workers: stores, Pauses: catalog{process: p},
		Executions: history.Finder{Ledger: stores, Archive: stores, Queue: queued{p}, NameOf: func(string) string { return "" }},
		Letters:    deadletter.Letters{Store: stores, Keyring: env.Keyring},
	}
}

// did notes how an action went.
func (p *process) did(action string, id uint64, err error) {
	_ = p.look("noting", func(w *world) error {
		w.log("%s: %s %d: %v", p.name, action, id, err)
		switch {
		case err == nil:
			w.seen[action]++
		case errors.Is(err, deadletter.ErrReplaying):
			w.seen["refused"]++
		}
		return nil
	})
}

// interfere has people do a few things at random moments. The caller holds mu.
func (w *world) interfere() {
	for range w.random.IntN(5) {
		moment := time.Duration(w.random.IntN(pick(w.random, 50, 2000, 6000, 15000))) * time.Millisecond
		w.later(moment, pick(w.random,
			(*process).stop, (*process).stopAll, (*process).pauseAWhile, (*process).changeVariable, (*process).changeVariable,
			(*process).deleteCredential, (*process).release, (*process).settleOne, (*process).discardOne, (*process).replayOne, (*process).retryOne))
	}
	if w.hasUndos() {
		w.later(time.Duration(w.random.IntN(15000))*time.Millisecond, pick(w.random, (*process).undoOne, (*process).stop))
	}
	for i := 0; w.asksApproval && i < 6; i++ {
		w.later(time.Duration(w.random.IntN(10000))*time.Millisecond, (*process).decideAll)
	}
}

func (p *process) changeVariable() {
	w := p.world
	w.locked(func() { w.variables, w.variableChanged = item.NewObject(1).SetText("note", p.name), true })
	p.did("variable", 0, nil)
}

func (p *process) deleteCredential() {
	w := p.world
	w.locked(func() {
		w.lacksCredential = true
		w.later(6*time.Second, func(*process) { w.locked(func() { w.lacksCredential = false }) })
	})
	p.did("credential", 0, nil)
}

// release publishes the second version, or takes a node type away that the first one needs.
func (p *process) release() {
	w := p.world
	w.locked(func() {
		w.revised = true
		if w.random.IntN(4) == 0 {
			w.unrunnableUntil = time.Now().Add(pick(w.random, 3*time.Second, 3*time.Second, engine.UnrunnableFor+time.Minute))
		}
	})
	p.did("release", 0, nil)
}

func (p *process) pauseAWhile() {
	w := p.world
	w.locked(func() {
		key := pick(w.random, policy.PauseKey(policy.PauseWorkflow, mainID), policy.PauseKey(policy.PauseHost, "api"))
		if !slices.ContainsFunc(w.pauses, func(pause *pb.Pause) bool { return pause.Key == key }) {
			w.pauses = append(w.pauses, &pb.Pause{Key: key, Since: time.Now().UnixNano()})
			w.later(pick(w.random, time.Second, 8*time.Second), func(p *process) { p.lift(key) })
		}
	})
	p.did("pause", 0, nil)
}

func (p *process) lift(key string) {
	_, _, err := p.operator().LiftPause(p.ctx, key, 0)
	p.did("lift", 0, err)
}

// openExecutions returns some that are open, and whether to stop them with a dead letter.
func (p *process) openExecutions(o *operator.Operator) (open []*pb.Summary, keep bool) {
	filter := history.Filter{
		WorkflowID: []string{"", mainID, childID}[p.world.draw(3)],
		Statuses:   []pb.Status{pb.Status_STATUS_NEW, pb.Status_STATUS_RUNNING, pb.Status_STATUS_WAITING},
	}
	open, _ = o.Stoppable(p.ctx, filter)
	err := p.look("choosing", func(w *world) error {
		keep = w.random.IntN(3) > 0
		w.canceled = w.canceled || !keep && open != nil
		return nil
	})
	if err != nil {
		return nil, false
	}
	return open, keep
}

func (p *process) stop() {
	o := p.operator()
	if open, keep := p.openExecutions(o); open != nil {
		target := open[p.world.draw(len(open))]
		p.did("stop", target.Id, o.Stop(p.ctx, target, engine.Stop{Keep: keep, Undo: p.world.hasUndos() && p.world.draw(3) > 0}))
	}
}

func (p *process) stopAll() {
	o := p.operator()
	if open, keep := p.openExecutions(o); open != nil {
		p.did("stop all", 0, o.StopAll(p.ctx, open, engine.Stop{Keep: keep, Undo: p.world.hasUndos() && p.world.draw(3) > 0}))
	}
}

// openLetters is called with mu held. A letter whose progress was lost is left alone: nothing says what its replay may repeat.
func (w *world) openLetters() (open []streams.Stored) {
	for _, origin := range slices.Sorted(maps.Keys(w.letters)) {
		if letter := w.letters[origin]; !letter.Closed && letter.Summary.ErrorCode != string(fault.StateLost) {
			open = append(open, letter)
		}
	}
	return open
}

func (p *process) withLetter(act func(streams.Stored)) {
	var open []streams.Stored
	p.world.locked(func() { open = p.world.openLetters() })
	if open != nil {
		act(open[p.world.draw(len(open))])
	}
}

func (p *process) settleOne() { p.withLetter(p.settle) }
func (p *process) replayOne() { p.withLetter(p.replay) }

func (p *process) discardOne() {
	p.withLetter(func(letter streams.Stored) {
		_, err := p.operator().Discard(p.ctx, letter.Summary.Origin)
		p.did("discard", letter.Summary.Origin, err)
	})
}

// settle looks each write in doubt up at the API, and says what it finds.
func (p *process) settle(letter streams.Stored) {
	w, o := p.world, p.operator()
	doubts, _ := engine.JournalDoubts(letter.Journal, w.env.Keyring)
	for _, doubt := range doubts {
		var log *keyLog
		var done bool
		w.locked(func() {
			log = w.keys[doubt.Key]
			done = log != nil && log.applied > 0
		})
		// What a sub-workflow that never reported has done cannot be looked up.
		if log != nil || !strings.HasPrefix(doubt.Summary, "run workflow") {
			_, err := o.Settle(p.ctx, letter.Summary.Origin, []string{doubt.Key}, done)
			p.did("settle", letter.Summary.Origin, err)
		}
	}
}

func (p *process) replay(letter streams.Stored) {
	p.replayAs(operator.ReplayRequest{ID: letter.Summary.Origin, OfLetter: true}, letter.Summary)
}

// retryOne replays an execution that was stopped or has succeeded, and has no letter.
func (p *process) retryOne() {
	w := p.world
	var ended []*pb.Summary
	w.locked(func() {
		for _, id := range slices.Sorted(maps.Keys(w.history)) {
			if s := w.history[id].Summary; s.WorkflowId == mainID && !engine.NeedsDeadLetter(s) && w.letters[s.Origin].Record == nil {
				ended = append(ended, s)
			}
		}
	})
	if ended != nil {
		chosen := ended[w.draw(len(ended))]
		w.locked(func() { w.retried[chosen.Origin] = true })
		p.replayAs(operator.ReplayRequest{ID: chosen.Id}, chosen)
	}
}

// replayAs chooses a kind of replay, and confirms what that says it would repeat.
func (p *process) replayAs(request operator.ReplayRequest, of *pb.Summary) {
	w, o, kind := p.world, p.operator(), "replay"
	if p.pause("choosing") != nil {
		return
	}
	switch w.draw(10) {
	case 0, 1:
		kind, request.Published, request.SkipChanged = "replay published", true, w.draw(3) == 0
	case 2:
		nodes := w.plans[of.VersionId].Nodes
		kind, request.From = "replay from", nodes[w.draw(len(nodes))].Name
	case 3:
		kind, request.Input = "replay input", w.someItems(p.name)
	}
	w.locked(func() {
		w.requestsDiffer = w.requestsDiffer || kind != "replay"
		w.skippedAfterUndo = w.skippedAfterUndo || request.SkipChanged && of.Undone > 0
	})
	replay, err := o.Replay(p.ctx, request)
	if err == nil && replay.Repeats != nil && !replay.ProgressLost {
		w.locked(func() { w.confirmed = true })
		request.Confirm = true
		replay, err = o.Replay(p.ctx, request)
	}
	if err == nil && !replay.Started {
		err = errors.New(replay.Objection)
	}
	p.did(kind, request.ID, err)
}

// replayAll has every dead letter settled and replayed, and reports whether there is any. The caller holds mu.
func (w *world) replayAll() bool {
	w.faults = w.random.IntN(5)
	open := w.openLetters()
	for _, letter := range open {
		w.later(0, func(p *process) {
			p.settle(letter)
			if letter.Summary.NotUndone > 0 && w.draw(3) > 0 {
				p.undo(letter)
			} else {
				p.replay(letter)
			}
		})
	}
	return open != nil
}

// receiveLink is an approver who may follow a link soon, or only when nothing else happens. The caller holds mu.
func (w *world) receiveLink(link string) {
	if slices.Contains(w.links, link) {
		return
	}
	w.links = append(w.links, link)
	if w.random.IntN(2) == 0 {
		w.later(time.Duration(w.random.IntN(8000))*time.Millisecond, func(p *process) { p.follow(link) })
	}
}

func (p *process) follow(link string) {
	ctx, cancel := context.WithTimeout(p.ctx, 12*time.Second)
	defer cancel()
	answer := httptest.NewRecorder()
	p.operator().Dispatcher.ServeResume(answer, httptest.NewRequestWithContext(ctx, http.MethodGet, link+"?link="+link, nil))
	var refusal error
	if answer.Code != http.StatusOK {
		refusal = errors.New(http.StatusText(answer.Code))
	}
	p.did("link taken", 0, refusal)
}

// unblock lifts every pause, follows every link, and decides on every call that waits.
func (p *process) unblock() {
	for _, pause := range (catalog{process: p}).Pauses() {
		p.lift(pause.Key)
	}
	var links []string
	p.world.locked(func() {
		links = slices.Clone(p.world.links)
		p.world.freeAwaited()
	})
	for _, link := range links {
		p.follow(link)
	}
	if p.world.asksApproval {
		p.decideAll()
	}
}
