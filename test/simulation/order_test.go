package simulation

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// orderGuarantee numbers the audit's findings on order, after the eight guarantees.
const orderGuarantee = 9

// orderFacts is what the audit has seen of ordered executions.
type orderFacts struct {
	// accepted is in the order of acceptance.
	accepted []*ordered
	byID     map[uint64]*ordered
	// closed holds, for each chain, one more than the latest replay at which its letter has been closed.
	closed map[uint64]uint32
	// lineOf holds the line of each key that a webhook's call has had.
	lineOf map[string]string
}

type ordered struct {
	*pb.Ticket
	letIn bool
	// ended is set once the audit has seen its end, which the ledger may lose again.
	ended *pb.Summary
}

// takes reports whether a task joins a line, and audits one that is let in. The stream may be nil.
func (s *lineStream) takes(w *world, task *pb.Task) bool {
	if s == nil || task.Kind != pb.Task_KIND_START {
		return false
	}
	known := s.byID[task.Id]
	switch {
	case task.Ticket != nil && known == nil:
		s.byID[task.Id] = &ordered{Ticket: task.Ticket}
		s.accepted = append(s.accepted, s.byID[task.Id])
	case task.Dismissal != nil:
		w.seen["dismissed"]++
	case task.Ticket == nil && known != nil && !known.letIn && s.endOf(w, known) == nil:
		w.log("lines: %d is let in", task.Id)
		known.letIn = true
		s.auditTurn(w, known)
	}
	if task.Ticket != nil {
		s.put(w, task.Id, streams.Joined, task)
	}
	return task.Ticket != nil
}

func (s *lineStream) endOf(w *world, e *ordered) *pb.Summary {
	if e.ended != nil {
		return e.ended
	}
	entry, _ := w.ledger.Peek(w.ctx, e.Summary.Id, false)
	if head, _ := pb.DecodeHead(entry.Head); head.GetSummary().GetStatus().Ended() {
		e.ended = head.Summary
	} else {
		e.ended = w.history[e.Summary.Id].GetSummary()
	}
	return e.ended
}

// needsPlace reports whether an execution is open, or has a dead letter that is to hold its key.
func (s *lineStream) needsPlace(w *world, e *ordered) bool {
	ended := s.endOf(w, e)
	if ended == nil {
		return true
	}
	holds := w.policies.Executions(ended.WorkflowId, "").Executions.Hold && !e.Awaited
	return holds && engine.NeedsDeadLetter(ended) && s.closed[ended.Origin] <= ended.Replay
}

// auditTurn checks that an execution which is let in passes none that was accepted before it, and keeps to the bound.
func (s *lineStream) auditTurn(w *world, next *ordered) {
	line, summary := next.Lines[0], next.Summary
	bound := w.policies.Executions(summary.WorkflowId, "").Executions
	ahead, inside := map[uint64]bool{}, map[uint64]bool{}
	for i, e := range s.accepted {
		if e.Lines[0].Name != line.Name || e.Summary.Origin == summary.Origin || !s.needsPlace(w, e) {
			continue
		}
		if e.letIn {
			inside[e.Summary.Origin] = true
		}
		if i < slices.Index(s.accepted, next) {
			ahead[e.Summary.Origin] = true
		}
	}
	switch {
	case len(inside) >= bound.Concurrency:
		w.breaks(orderGuarantee, "execution %d was let in beside %v", summary.Id, slices.Sorted(maps.Keys(inside)))
	case len(ahead) < bound.Concurrency:
	case bound.Hold && summary.Replay > 0:
		w.seen["replay in a held place"]++
	default:
		w.breaks(orderGuarantee, "execution %d was let in ahead of %v", summary.Id, slices.Sorted(maps.Keys(ahead)))
	}
}

func (s *lineStream) noteStep(w *world, id uint64, step streams.LineStep) {
	e := s.byID[id]
	if s.endOf(w, e) == nil && w.wiped { // the ledger has lost the end that the worker had written
		e.ended = &pb.Summary{WorkflowId: e.Summary.WorkflowId}
	}
	if step == streams.Held {
		w.seen["held"]++
	}
}

// noteLetter may be called on a nil stream.
func (s *lineStream) noteLetter(letter *pb.Summary) {
	if s != nil && engine.IsClosed(letter.LetterState) {
		s.closed[letter.Origin], s.written = max(s.closed[letter.Origin], letter.Replay+1), time.Now()
	}
}

// auditLines runs when every letter is closed.
func (w *world) auditLines() {
	for _, m := range w.lines.present() {
		if m.Step <= streams.Lifted {
			w.breaks(orderGuarantee, "execution %d has never left its line", m.ID)
		}
	}
	for _, e := range w.lines.accepted {
		state, err := journal.Load(w.history[e.Summary.Id].GetJournal(), nil)
		if err == nil && !e.letIn {
			w.seen["ended without its turn"]++
			if slices.ContainsFunc(state.Operations(), func(op *pb.Operation) bool { return op.Execution == e.Summary.Id && op.Reached }) {
				w.breaks(orderGuarantee, "execution %d made a call without its turn", e.Summary.Id)
			}
		}
	}
}

// governOrder bounds the main workflow by key, in every other world the sub-workflow too, and shares the API's limit if it has one.
func (w *world) governOrder() {
	bound := func() string {
		return fmt.Sprintf("concurrency: %d, onFailure: %s", pick(w.random, 1, 1, 2), pick(w.random, "continue", "hold"))
	}
	source := fmt.Sprintf(`{name: in-order, match: {workflow: %s}, executions: {key: "{{ $json.key }}", %s}}`, mainID, bound())
	if w.random.IntN(2) == 0 {
		source += fmt.Sprintf(", {name: children, match: {workflow: %s}, executions: {%s}}", childID, bound())
	}
	if limit := pick(w.random, "", "", "concurrency: 1", "rate: 2/s"); limit != "" {
		source += `, {name: api, match: {host: api}, share: "{{ $json.id }}", ` + limit + "}"
	}
	w.policies = nil
	if w.govern(source + ","); w.hasUndos() {
		w.govern(undoRules)
	}
	w.lines = &lineStream{grown: make(chan struct{}), orderFacts: orderFacts{byID: map[uint64]*ordered{}, closed: map[uint64]uint32{}, lineOf: map[string]string{}}}
}

// admitWithKey is a webhook's call, whose task may be stored again much later.
func (p *process) admitWithKey(id uint64) {
	w, plan := p.world, p.world.plans[mainID]
	items, key := w.someItems(journal.FormatID(id)), fmt.Sprint("customer", w.draw(3)/2)
	items[0].Object().SetText("key", key)
	draft := p.environment().Draft(plan, &pb.Start{Id: id, Mode: journal.ModeWebhook}, time.Now().UnixNano())
	draft.Trigger(p.ctx, plan.Compiled("In"), items, 0)
	task := draft.Task(nil)
	w.locked(func() {
		w.lines.lineOf[key] = task.Ticket.Lines[0].Name
		if lines := slices.Compact(slices.Sorted(maps.Values(w.lines.lineOf))); len(lines) != len(w.lines.lineOf) {
			w.breaks(orderGuarantee, "two keys share a line")
		}
		w.enqueue(task, 0)
		if w.random.IntN(4) == 0 {
			w.later(pick(w.random, 0, time.Second, 200*time.Second), func(*process) { w.locked(func() { w.enqueue(task, 0) }) })
		}
	})
}

// playInOrder is play with more executions, of two keys. After two rounds of replays, letters are discarded until no key is held.
func (w *world) playInOrder() {
	w.locked(func() {
		w.governOrder()
		w.faults = 1 + w.random.IntN(12)
		w.spawn()
		w.spawn()
		for id := range uint64(2 + w.random.IntN(4)) {
			w.later(time.Duration(w.random.IntN(3000))*time.Millisecond, func(p *process) { p.admitWithKey(id + 1) })
		}
	})
	w.running.Go(func() { w.keepUsher("first usher") })
	w.running.Go(func() { w.keepUsher("second usher") })
	for round, goesOn := 0, true; goesOn; round++ {
		if round < 3 {
			w.locked(w.interfere)
		}
		if !w.finish() {
			return
		}
		w.locked(func() { goesOn = w.broken == nil && (round < 2 && w.replayAll() || w.discardAll()) })
	}
	w.locked(func() {
		w.auditLines()
		w.audit()
	})
}

// discardAll reports whether any letter was open. The caller holds mu.
func (w *world) discardAll() (found bool) {
	for _, origin := range slices.Sorted(maps.Keys(w.letters)) {
		if !w.letters[origin].Closed {
			found = true
			w.later(0, func(p *process) {
				_, err := p.operator().Discard(p.ctx, origin)
				p.did("discard", origin, err)
			})
		}
	}
	return found
}

// freeAwaited has the letters discarded if a parent cannot end while one of them holds a key. The caller holds mu.
func (w *world) freeAwaited() {
	if slices.ContainsFunc(w.lines.waiting(), func(task *pb.Task) bool { return task.Ticket.Awaited }) {
		w.discardAll()
	}
}

func simulateOrder(t *testing.T, seed uint64) *world {
	return simulateWith(t, seed, true, (*world).playInOrder)
}

func TestOrder(t *testing.T) {
	runSeeds(t, 100, (*world).playInOrder, []string{"crash", "freeze", "wipe", "held", "replay in a held place", "ended without its turn", "integrated"})
}

func TestAReplayThatIsStoppedWithUndoWaitsForItsTurn(t *testing.T) {
	for _, seed := range []uint64{3100, 4264} {
		if w := simulateOrder(t, seed); w.broken != nil {
			t.Errorf("seed %d: %v", seed, w.broken[0])
		}
	}
}

func TestOrderedSeedsThatMeetRareOrders(t *testing.T) {
	for seed, order := range map[uint64]string{
		22045: "a request for approval fails, an undo fails, and a replay must send the same link",
		23404: "an execution is stopped in its line, and the ledger is lost",
		24933: "a caught write is settled as done, and its kept item is released later",
	} {
		if w := simulateOrder(t, seed); w.broken != nil {
			t.Errorf("%s: %v", order, w.broken[0])
		}
	}
}

func TestASeedRepeatsItsOrder(t *testing.T) {
	// In these, an usher finds a wake-up and a round due together.
	seeds := []uint64{173, 207, 259, 278}
	for seed := range uint64(20) {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		wantSameRun(t, seed, simulateOrder(t, seed), simulateOrder(t, seed))
	}
}
