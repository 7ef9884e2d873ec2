package simulation

import (
	"maps"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/pb"
)

// auditRequest judges a request as it reaches the API.
func (w *world) auditRequest(key string, log *keyLog, sent request) {
	for _, pause := range w.pauses {
		kind, _ := policy.SplitPauseKey(pause.Key)
		holds := kind == policy.PauseHost || sent.workflowID == mainID || sent.workflowID == childID && !w.hasReplayedChild
		// A request that was being built when the pause began may still leave.
		if holds && pause.Resumed == 0 && pause.Since < sent.built.UnixNano() {
			w.breaks(5, "%s was sent during the pause %q", key, pause.Key)
		}
	}
	answered, isAnswered := w.answered[key]
	// Only a replay may ask a turn again, and only with another prompt.
	askedAgain := isAnswered && (answered.prompt == sent.body || w.history[answered.execution] == nil && w.starts[answered.execution].Parent == nil)
	w.prompts[key] = sent.body
	switch {
	case askedAgain && !w.wiped:
		w.breaks(2, "the turn %s was asked again after its answer was recorded", key)
	case sent.effect == node.Read:
	case w.succeeded[key]:
		w.breaks(2, "%s was sent again after its success was recorded", key)
	case w.final[w.slots[key]] && !w.confirmed:
		w.breaks(2, "%s was sent again after a later write had succeeded", key)
	case log.body != sent.body:
		w.breaks(3, "%s was sent with two different requests", key)
	case log.applied > 0 && !sent.repeatable && !log.excused:
		w.breaks(4, "%s took effect and was sent again, which is not safe", key)
	}
}

// noteReplay looks at a task that is enqueued. A replay may ask a model before its first commit.
func (w *world) noteReplay(task *pb.Task) {
	if task.WorkflowId != childID {
		return
	}
	if outline, err := journal.Outline(task.Journal); err == nil && outline.Start.GetMode() == journal.ModeRetry {
		w.hasReplayedChild = true
	}
}

// audit runs when no message is left, and no execution is open.
func (w *world) audit() {
	for _, id := range slices.Sorted(maps.Keys(w.accepted)) {
		if w.history[id] == nil {
			w.breaks(1, "execution %d was accepted and never ended", id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(w.history)) {
		record := w.history[id]
		state, err := journal.Load(record.Journal, w.env.Keyring)
		if err != nil {
			w.breaks(1, "execution %d cannot be read: %v", id, err)
			continue
		}
		summary := record.Summary
		w.seen[summary.Status.Name()]++
		w.seen[summary.ErrorCode]++
		w.seen[summary.Mode]++
		if code := fault.Code(summary.ErrorCode); code == fault.Internal || code == fault.NodeFailed && !strings.HasSuffix(summary.ErrorMessage, errLostReply.Error()) {
			w.breaks(1, "execution %d failed for a reason that the simulation does not have: %s", id, summary.ErrorMessage)
		}
		w.auditReports(summary, state)
		w.auditStops(summary, state)
		w.auditUndos(summary, state)
		w.auditTokenLimit(summary, state)
		for _, run := range state.Runs.All() {
			if run.Error == nil && run.Undo == 0 && !state.Start.Replay.GetUndo() && run.Seq >= int(state.Start.Replay.GetKeptRuns()) {
				w.auditOutputs(summary, state, run)
			}
		}
	}
	w.auditDoubts()
	for _, id := range []string{mainID, childID} {
		if stored := countOf(w.staticData(id)); stored != w.counted[id] && !w.wiped && !w.clashed {
			w.breaks(2, "workflow %s counted %d items, and its static data says %d", id, w.counted[id], stored)
		}
	}
}

func (w *world) auditReports(summary *pb.Summary, state *journal.State) {
	letter, handler := w.letters[summary.Origin], w.history[summary.Handler]
	awaited := state.Start.Parent.GetSlot() != nil
	failed := summary.Status == pb.Status_STATUS_ERROR && !awaited
	needsLetter := failed || !awaited && summary.ErrorCode == string(fault.Halted)
	// A replay can resolve its letter and then be lost with the ledger, before it reaches history.
	resolvedByIt := letter.GetSummary().GetLetterState() == pb.LetterState_LETTER_STATE_RESOLVED &&
		letter.Summary.Id == summary.Id && summary.ErrorCode != string(fault.StateLost)
	if needsLetter && (letter.Record == nil || letter.Summary.Replay < summary.Replay || resolvedByIt) {
		w.breaks(5, "execution %d ended as %s and has no dead letter", summary.Id, summary.ErrorCode)
	}
	onlyUndid := state.Start.Replay.GetUndo() && summary.NotUndone == 0
	if alerts := failed && summary.WorkflowId == mainID && !onlyUndid; alerts != (handler != nil) && (alerts || !w.wiped) {
		w.breaks(5, "execution %d ended as %s, and whether its error workflow ran is %t", summary.Id, summary.Status.Name(), handler != nil)
	}
	if w.wiped {
		return
	}
	if handled := w.history[summary.Handles]; handled != nil && summary.Replay == 0 && handled.Summary.Handler != summary.Id {
		w.breaks(5, "execution %d started its error workflow twice", summary.Handles)
	}
	if letter.Record == nil || letter.Summary.Replay > summary.Replay {
		return
	}
	if summary.Status == pb.Status_STATUS_SUCCESS && !engine.NeedsDeadLetter(summary) && !letter.Closed {
		w.breaks(5, "execution %d succeeded and its dead letter is open", summary.Id)
	}
}

// auditStops checks that a stop with a dead letter drops no work in silence.
func (w *world) auditStops(summary *pb.Summary, state *journal.State) {
	if w.canceled || w.wiped || summary.Status != pb.Status_STATUS_CANCELED {
		return
	}
	if summary.ErrorCode != string(fault.Halted) {
		w.breaks(6, "execution %d was canceled without a dead letter, which nobody asked for", summary.Id)
	}
	if parent := w.history[summary.Parent].GetSummary(); state.Start.Parent.GetSlot() != nil && !engine.NeedsDeadLetter(parent) {
		w.breaks(6, "sub-workflow %d was stopped, and its parent left no dead letter", summary.Id)
	}
}

func (w *world) auditOutputs(summary *pb.Summary, state *journal.State, run *journal.Run) {
	n := w.plans[summary.VersionId].Node(run.Node)
	switch strings.TrimPrefix(n.Type, "n8n-nodes-base.") {
	case "wait":
		if n.Parameters.Has("resume") {
			w.auditApproval(summary, state, run)
		}
		return
	case "call", "script", "caller", nodetype.AI + "agent":
	default:
		return
	}
	failed := 0
	for output, items := range run.Outputs {
		for _, it := range items {
			if !it.Object().Has("error") {
				w.auditSuccess(summary, it)
				w.auditRemembered(summary, n, it)
				continue
			}
			failed++
			w.auditUncaught(item.JSON(it.JSON))
			if n.OnError == workflow.ErrorOutput && output == 0 {
				w.breaks(6, "a failed item of execution %d left %s by its success output", summary.Id, run.Node)
			}
			if calls, _ := n.Parameters.Get("calls").(item.Number); calls > 0 && !run.Redo {
				last := state.Operation(journal.Slot{Node: run.Node, Run: uint32(run.Index), Item: uint32(it.From[0].Index), Call: uint32(calls) - 1})
				if last.GetState() == pb.Operation_STATE_SUCCEEDED && engine.IsWrite(last) && !isRedone(state, run) {
					w.breaks(2, "an item of execution %d failed at %s, though all its writes had succeeded", summary.Id, run.Node)
				}
			}
		}
	}
	if failed > run.Handled || failed < run.Handled && n.SubNodes == nil || failed > 0 && summary.Handled == 0 {
		w.breaks(6, "execution %d handled %d failures at %s and says %d", summary.Id, failed, run.Node, run.Handled)
	}
}

// isRedone reports whether the same execution has done some of a run's items again.
func isRedone(state *journal.State, run *journal.Run) bool {
	return slices.ContainsFunc(state.Runs.Of(run.Node)[run.Index:], func(later *journal.Run) bool { return later.Redo })
}

func (w *world) auditSuccess(summary *pb.Summary, it item.Item) {
	for _, key := range item.AsArray(it.Object().Get("done")) {
		if log := w.keys[item.Text(key)]; log == nil || log.applied == 0 {
			w.breaks(6, "execution %d took %s for a success, and it never took effect", summary.Id, key)
		}
	}
}

// auditApproval checks that a wait was ended by the link that was sent for it.
func (w *world) auditApproval(summary *pb.Summary, state *journal.State, run *journal.Run) {
	followed := item.Text(item.At(run.Outputs[0][0].JSON, "query", "link"))
	if asked := state.Runs.Input(run.Sources[0])[0].Object().Text("link"); followed != "" && followed != asked {
		w.breaks(6, "%s of execution %d was ended by the link of another wait", run.Node, summary.Id)
	}
}

// auditDoubts checks that each write that took effect is known to have, or is in a dead letter.
func (w *world) auditDoubts() {
	if w.wiped || w.confirmed {
		return
	}
	told := maps.Clone(w.succeeded)
	for _, letter := range w.letters {
		doubts, _ := engine.JournalDoubts(letter.Journal, w.env.Keyring)
		for _, doubt := range doubts {
			if w.keys[doubt.Key] == nil && strings.HasPrefix(doubt.Summary, "run workflow") {
				return // a sub-workflow that never reported is in doubt as a whole
			}
			told[doubt.Key] = true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(w.keys)) {
		if log := w.keys[key]; log.effect != node.Read && log.applied > 0 && !told[key] && !log.excused {
			w.breaks(4, "%s took effect, and no journal or dead letter says that it may have", key)
		}
	}
}
