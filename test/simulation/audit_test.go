package simulation

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

type request struct {
	body       string
	effect     node.Effect
	repeatable bool
}

// keyLog is what the API has seen under one idempotency key. It ignores the key, as the worst APIs do.
type keyLog struct {
	request
	// applied counts the times that it took effect, and reached those that it was not refused.
	applied, reached int
	// recorded is true once the ledger has held its success.
	recorded bool
}

// send is the third-party API.
func (p *process) send(ctx context.Context, key string, sent request) ([]byte, error) {
	w := p.world
	if p.ctx.Err() != nil {
		return nil, errDead
	}
	var failure *fault.Error
	w.locked(func() { failure = w.receive(p, key, sent) })
	if !streams.Pause(ctx, time.Duration(w.draw(1500))*time.Millisecond) {
		return nil, context.Cause(ctx)
	}
	if err := p.step("during a call", nil); err != nil {
		return nil, err
	}
	if failure != nil {
		return nil, failure
	}
	return []byte("done"), nil
}

func (w *world) receive(p *process, key string, sent request) *fault.Error {
	log := w.keys[key]
	if log == nil {
		log = &keyLog{request: sent}
		w.keys[key] = log
	}
	outcome := pick(w.random, "ok", "ok", "ok", "ok", "ok", "503", "400", "lost request", "lost answer")
	w.log("%s: API %s (%s): %s", p.name, key, sent.body, outcome)
	if sent.effect != node.Read {
		switch {
		case log.recorded:
			w.breaks(2, "%s was sent again after its success was recorded", key)
		case log.body != sent.body:
			w.breaks(3, "%s was sent with two different requests", key)
		case log.applied > 0 && !sent.repeatable:
			w.breaks(4, "%s took effect and was sent again, which is not safe", key)
		}
	}
	if outcome == "400" {
		return &fault.Error{Code: "http_400", Message: outcome, Delivery: fault.Refused}
	}
	if log.reached++; outcome == "ok" || outcome == "lost answer" {
		log.applied++
	}
	switch outcome {
	case "ok":
		return nil
	case "503":
		return &fault.Error{Code: "http_503", Message: outcome}
	}
	return &fault.Error{Code: "ETIMEDOUT", Message: outcome, Delivery: fault.InDoubt}
}

// noteRecorded looks at a journal that the ledger holds.
func (w *world) noteRecorded(written []byte) {
	if written == nil {
		return
	}
	state, err := journal.Load(written, nil)
	if err != nil {
		w.breaks(1, "the ledger holds a journal that cannot be read: %v", err)
		return
	}
	for _, op := range state.Operations() {
		if log := w.keys[state.Key(op)]; log != nil && op.State == pb.Operation_STATE_SUCCEEDED {
			log.recorded = true
		}
		for generation := range op.Generation {
			if key := journal.Key(state.Start.Root, journal.SlotOf(op.Slot), generation); w.keys[key] != nil && w.keys[key].reached > 0 && w.keys[key].effect != node.Read {
				w.breaks(3, "%s was given up for a new key, though it was not refused", key)
			}
		}
	}
}

// audit runs when no message is left.
func (w *world) audit() {
	for _, id := range w.accepted {
		if w.history[id] == nil {
			w.breaks(1, "execution %d was accepted and never ended", id)
		}
	}
	if open, _ := w.ledger.Labels(w.ctx); len(open) > 0 {
		w.breaks(1, "the ledger still holds %v", open)
	}
	accounted := map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(w.history)) {
		record := w.history[id]
		state, err := journal.Load(record.Journal, w.env.Keyring)
		if err != nil {
			w.breaks(1, "execution %d cannot be read: %v", id, err)
			continue
		}
		w.seen[record.Summary.Status.Name()]++
		w.seen[record.Summary.ErrorCode]++
		if code := fault.Code(record.Summary.ErrorCode); code == fault.Internal || code == fault.NodeFailed && record.Summary.ErrorMessage != errLostReply.Error() {
			w.breaks(1, "execution %d failed for a reason that the simulation does not have: %s", id, record.Summary.ErrorMessage)
		}
		w.seen[record.Summary.Mode]++
		w.auditReports(record.Summary, state)
		w.auditOutputs(record.Summary, state)
		account(accounted, record.Journal)
	}
	for _, letter := range w.letters {
		account(accounted, letter.Journal)
	}
	w.auditDoubts(accounted)
}

func account(succeeded map[string]bool, written []byte) {
	state, _ := journal.Load(written, nil)
	for _, op := range state.Operations() {
		succeeded[state.Key(op)] = succeeded[state.Key(op)] || op.State == pb.Operation_STATE_SUCCEEDED || op.Final && !op.InDoubt
	}
}

func (w *world) auditReports(summary *pb.Summary, state *journal.State) {
	letter, handler := w.letters[summary.Origin], w.history[summary.Handler]
	reported := summary.Status == pb.Status_STATUS_ERROR && state.Start.Parent.GetSlot() == nil
	// A replay can resolve its letter and then be lost with the ledger, before it reaches history.
	resolvedByFailure := letter.Closed && letter.Summary.Id == summary.Id && summary.ErrorCode != string(fault.StateLost)
	if reported && (letter.Record == nil || letter.Summary.Replay < summary.Replay || resolvedByFailure) {
		w.breaks(5, "execution %d failed and has no dead letter", summary.Id)
	}
	if alerts := reported && summary.WorkflowId == mainID; alerts != (handler != nil) && (alerts || !w.wiped) {
		w.breaks(5, "execution %d ended as %s, and whether its error workflow ran is %t", summary.Id, summary.Status.Name(), handler != nil)
	}
	if failed := w.history[summary.Handles]; failed != nil && summary.Replay == 0 && failed.Summary.Handler != summary.Id && !w.wiped {
		w.breaks(5, "execution %d started its error workflow twice", summary.Handles)
	}
	if summary.Status == pb.Status_STATUS_SUCCESS && !engine.NeedsDeadLetter(summary) && letter.Record != nil && !letter.Closed && !w.wiped {
		w.breaks(5, "execution %d succeeded and its dead letter is open", summary.Id)
	}
}

func (w *world) auditOutputs(summary *pb.Summary, state *journal.State) {
	for _, run := range state.Runs.All() {
		n := w.plans[summary.WorkflowId].Node(run.Node)
		if n.Type != "n8n-nodes-base.call" || run.Error != nil {
			continue
		}
		failed := 0
		for output, items := range run.Outputs {
			for _, it := range items {
				if it.Object().Has("error") {
					if failed++; n.OnError == workflow.ErrorOutput && output == 0 {
						w.breaks(6, "a failed item of execution %d left %s by its success output", summary.Id, run.Node)
					}
					continue
				}
				for _, key := range item.AsArray(it.Object().Get("done")) {
					if log := w.keys[item.Text(key)]; log == nil || log.applied == 0 {
						w.breaks(6, "execution %d took %s for a success, and it never took effect", summary.Id, key)
					}
				}
			}
		}
		if failed != run.Handled || failed > 0 && summary.Handled == 0 {
			w.breaks(6, "execution %d handled %d failures at %s and says %d", summary.Id, failed, run.Node, run.Handled)
		}
	}
}

// auditDoubts checks that each write that took effect is known to have, or is in a dead letter.
func (w *world) auditDoubts(accounted map[string]bool) {
	for _, letter := range w.letters {
		if letter.Closed {
			continue
		}
		doubts, _ := engine.JournalDoubts(letter.Journal, w.env.Keyring)
		for _, doubt := range doubts {
			// A sub-workflow that never reported is in doubt as a whole.
			if letter.Summary.ErrorCode == string(fault.WorkerLost) && w.keys[doubt.Key] == nil {
				return
			}
			accounted[doubt.Key] = true
		}
		if letter.Summary.ErrorCode == string(fault.StateLost) {
			return
		}
	}
	for key, log := range w.keys {
		if log.effect != node.Read && log.applied > 0 && !accounted[key] {
			w.breaks(4, "%s took effect, and no journal or dead letter says that it may have", key)
		}
	}
}
