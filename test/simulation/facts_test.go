package simulation

import (
	"bytes"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
)

// facts is what the audit has seen happen. It goes by what reaches the stores and the API, and not by the engine's word.
type facts struct {
	accepted map[uint64]bool
	keys     map[string]*keyLog
	links    []string
	// starts holds each execution's, and parts how many of its journal's the ledger has had.
	starts  map[uint64]*pb.Start
	parts   map[uint64]int
	commits int
	// slots holds, for each key, the key that its slot first had.
	slots map[string]string
	// succeeded holds the keys whose success the ledger has held, or an operator's word.
	succeeded map[string]bool
	// final holds the first keys of the slots that came before a write that has succeeded.
	final map[string]bool
	// prompts holds what each turn was last asked, and answered the prompt whose answer the ledger holds.
	prompts  map[string]string
	answered map[string]answeredTurn
	// counted is how many items each workflow's runs have counted in static data.
	counted map[string]int
	// retried holds the chains that have been replayed without a letter.
	retried map[uint64]bool
	undoFacts
	agentFacts

	// Each of these excuses some of the audit: the ledger was lost, an operator confirmed repeats
	// or stopped something without a letter, requests may have been built anew, or static data clashed.
	wiped, confirmed, canceled, requestsDiffer, clashed bool
	// hasReplayedChild is true once a sub-workflow has been replayed by itself, and so has nothing above it.
	hasReplayedChild bool
	// skippedAfterUndo is true once a replay may have been told not to send an approval's new link.
	skippedAfterUndo bool
	// variableChanged lets a replay build other requests. A retry builds the same ones.
	variableChanged bool
}

func newFacts() facts {
	return facts{
		accepted: map[uint64]bool{}, keys: map[string]*keyLog{}, starts: map[uint64]*pb.Start{}, parts: map[uint64]int{},
		slots: map[string]string{}, succeeded: map[string]bool{}, final: map[string]bool{}, counted: map[string]int{}, retried: map[uint64]bool{},
		answered: map[string]answeredTurn{}, prompts: map[string]string{}, agentFacts: newAgentFacts(),
		undoFacts: undoFacts{undoneBy: map[string]string{}, undoneItems: map[string]bool{}},
	}
}

// noteCommitted looks at a part of a journal that the ledger has taken.
func (w *world) noteCommitted(write ledger.Write) {
	if len(write.Part) == 0 || write.Known < w.parts[write.ID] && !w.wiped {
		return
	}
	w.parts[write.ID] = write.Known + 1
	w.commits++
	var part pb.Journal
	if err := proto.Unmarshal(write.Part, &part); err != nil {
		w.breaks(1, "the ledger holds a journal that cannot be read: %v", err)
	}
	own := part.Entries // a replay's first part begins with the journal before it
	for i, entry := range part.Entries {
		if start := entry.GetStart(); start != nil {
			w.starts[write.ID], w.spent[write.ID], own = start, 0, part.Entries[i:]
		}
	}
	start := w.starts[write.ID]
	for _, entry := range own {
		if op := entry.GetOperation(); op != nil {
			w.noteOperation(start, op)
		}
		if entry.GetUnwind() != nil {
			w.unwinding[write.ID] = true
		}
		if undo := entry.GetUndo(); undo != nil {
			w.noteUndo(start, undo)
		}
		if run := entry.GetRun(); run != nil && run.Undo == 0 && w.plans[start.VersionId].Node(run.Node).Type == "n8n-nodes-base.count" {
			w.noteCounted(start, run)
		}
	}
}

func (w *world) noteOperation(start *pb.Start, op *pb.Operation) {
	slot, key := journal.SlotOf(op.Slot), journal.KeyOf(start.Root, op)
	w.slots[key] = journal.Key(start.Root, slot, 0)
	delete(w.answered, key)
	if op.Summary == turnSummary {
		w.noteTurn(start, op)
	}
	// A sub-workflow's retry makes a write anew that was undone, and each undo is a new one.
	isAnew := w.undoneItems[journal.Key(start.Root, slot.OfItem(), 0)] || w.hasUndos() && (slot.Node == "Take back" || slot.Node == "Tell")
	if isAnew && !engine.IsRecorded(op) {
		for earlier := slot.First(); earlier.Call <= slot.Call; earlier.Call++ { // nothing stands in for those any more
			delete(w.final, journal.Key(start.Root, earlier, 0))
		}
	}
	for generation := range op.Generation {
		old := journal.Key(start.Root, slot, generation)
		log := w.keys[old]
		if log == nil || log.effect == node.Read || w.confirmed || w.wiped || isAnew {
			continue
		}
		// A script that takes another path asks for another write in the same slot.
		otherPath := strings.HasPrefix(log.body, standIn) || strings.HasPrefix(log.body, "receipt")
		mayDiffer := otherPath || w.requestsDiffer || w.variableChanged && start.Replay != nil
		if log.applied > 0 && !log.excused || log.reached > 0 && !mayDiffer {
			w.breaks(3, "%s was given up for a new key, though it was not refused", old)
		}
	}
	if op.State != pb.Operation_STATE_SUCCEEDED || !engine.IsWrite(op) {
		return
	}
	w.succeeded[key] = true
	if log := w.keys[key]; log != nil && strings.HasPrefix(log.body, standIn) {
		w.seen["stand-in"]++
	}
	for slot.Call > 0 {
		slot.Call--
		w.final[journal.Key(start.Root, slot, 0)] = true
	}
}

func (w *world) noteCounted(start *pb.Start, run *pb.Run) {
	w.clashed = w.clashed || run.Logs != nil
	if run.Error != nil || run.Redo && run.Released == nil {
		return
	}
	for _, counted := range run.Outputs[0].Items {
		if bytes.Contains(counted.Json, []byte(`"done"`)) {
			w.counted[start.WorkflowId]++
		}
	}
}

// noteLetter looks at a dead letter that is about to replace the stored one.
func (w *world) noteLetter(record *pb.Record) {
	summary := record.Summary
	w.log("letter %d of execution %d is %s", summary.Origin, summary.Id, summary.LetterState.Name())
	before := w.letters[summary.Origin].GetSummary()
	if before.GetLetterState() == pb.LetterState_LETTER_STATE_DISCARDED && !w.retried[summary.Origin] && !w.wiped {
		w.breaks(5, "dead letter %d was discarded and has come back", summary.Origin)
	}
	for key, done := range record.Settled {
		if log := w.keys[key]; done {
			w.succeeded[key] = true
		} else if log != nil && log.applied > 0 {
			log.excused = true
		}
	}
}
