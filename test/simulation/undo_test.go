package simulation

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/operator"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// undoGuarantee numbers the audit's findings on undoing: each write that succeeded is undone once, or named in a letter.
const undoGuarantee = 10

// undoFacts is what the audit has seen of undoing.
type undoFacts struct {
	// undoneBy holds, for a write's key, that of the call which took it back at the API.
	undoneBy map[string]string
	// undoneItems holds the first key of each item that a journal says was undone.
	undoneItems map[string]bool
}

// hasUndos holds in every third world.
func (w *world) hasUndos() bool { return w.clock.seed%3 == 1 }

// undoRules cover the nodes that name their writes in their results. One of them is left to an operator.
const undoRules = `{name: asked, match: {node: N1, type: [call, script]}, undo: {node: Undo, when: request}},
	{name: undo, match: {node: [N0, N2, N3, N4], type: [call, script]}, undo: Undo},`

func (w *world) withUndoBranch(export *sketch.Workflow) *sketch.Workflow {
	if !w.hasUndos() {
		return export
	}
	branch := []sketch.Node{sketch.New("Undo", "noOp", 1, `{}`), sketch.New("Take back", "undo", 1, `{}`)}
	if w.random.IntN(2) == 0 {
		branch[1] = branch[1].Retrying(2, pick(w.random, 100, 2500))
	}
	switch w.random.IntN(4) {
	case 0:
		branch = append(branch, sketch.New("Tell", "call", 1, `{"calls":1}`))
	case 1:
		branch = slices.Insert(branch, 1, sketch.Wait("Linger", 3))
	case 2:
		branch[1] = branch[1].ErrorOutput()
	}
	return export.Branch("", 0, branch...)
}

const takingBack = "take back "

// takeBack names to the API the writes that its item is the result of.
func takeBack(c *node.Context) error {
	var writes []string
	for _, key := range item.AsArray(c.Item().Object().Get("done")) {
		writes = append(writes, item.Text(key))
	}
	key, err := send(c, takingBack+strings.Join(writes, ",")+";", node.Write)
	emit(c, key)
	return err
}

// noteTakenBack looks at a call that has taken effect.
func (w *world) noteTakenBack(key string, sent request) {
	named, isUndo := strings.CutPrefix(sent.body, takingBack)
	named, _, _ = strings.Cut(named, ";")
	if !isUndo || named == "" {
		return
	}
	w.seen["taken back"]++
	for write := range strings.SplitSeq(named, ",") {
		if earlier := w.undoneBy[write]; earlier != "" && earlier != key && !w.keys[earlier].excused && !w.wiped {
			w.breaks(undoGuarantee, "%s was undone twice", write)
		}
		if log := w.keys[write]; log == nil || log.applied == 0 {
			w.breaks(undoGuarantee, "%s was undone, and had never taken effect", write)
		}
		w.undoneBy[write] = key
	}
}

func (w *world) noteUndo(start *pb.Start, undo *pb.Undo) {
	if undo.State == pb.Undo_STATE_DONE && undo.Child == 0 {
		w.undoneItems[journal.Key(start.Root, journal.SlotOf(undo.Slot), 0)] = true
	}
}

// auditUndos holds an execution's writes against what the API has seen taken back.
func (w *world) auditUndos(summary *pb.Summary, state *journal.State) {
	if !w.hasUndos() || w.wiped {
		return
	}
	undos := map[journal.Slot]*pb.Undo{}
	for _, undo := range state.Undos {
		undos[journal.SlotOf(undo.Slot)] = undo
		w.seen[fmt.Sprint("undo ", undo.State, undo.HalfDone, undo.Child != 0)]++
	}
	plan, isLatest := w.plans[summary.VersionId], w.isLatest(state)
	asked := state.Unwind.GetRequested() && summary.Status != pb.Status_STATUS_SUCCESS
	failed := summary.Status == pb.Status_STATUS_ERROR && summary.ErrorCode != string(fault.RequestChanged)
	for _, op := range state.Operations() {
		slot, key := journal.SlotOf(op.Slot), state.Key(op)
		if op.State != pb.Operation_STATE_SUCCEEDED || !engine.IsWrite(op) || op.Undo != 0 || slot.Path != "" {
			continue
		}
		rule := w.policies.At(policy.Place{Node: slot.Node, Type: plan.Node(slot.Node).Type}).Undo()
		switch undo := undos[slot.OfItem()]; {
		case undo == nil && isLatest && w.undoneBy[key] != "":
			w.breaks(undoGuarantee, "execution %d counts on %s, which was undone", summary.Id, key)
		case undo == nil && rule != nil && (asked || failed && !rule.OnRequest) && (!op.Completed || state.Start.Replay.GetUndo()):
			w.breaks(undoGuarantee, "execution %d ended, and %s is neither undone nor named", summary.Id, key)
		case undo.GetState() == pb.Undo_STATE_DONE && w.undoneBy[key] == "" && namesWrite(state, undo, key):
			w.breaks(undoGuarantee, "execution %d says that %s was undone, and the API has not seen that", summary.Id, key)
		}
	}
	if letter := w.letters[summary.Origin]; summary.NotUndone > 0 && state.Start.Parent.GetSlot() == nil && letter.Record == nil {
		w.breaks(undoGuarantee, "an undo of execution %d failed, and it has no dead letter", summary.Id)
	}
}

// isLatest reports whether no later execution has gone on from the journal.
func (w *world) isLatest(state *journal.State) bool {
	for _, start := range w.starts {
		if start.Replay.GetOf() == state.Start.Id {
			return false
		}
	}
	return true
}

// namesWrite is false for an undo that was given an empty item.
func namesWrite(state *journal.State, undo *pb.Undo, key string) bool {
	input := state.Runs.All()[undo.Inputs[0]].Outputs[0][0]
	return slices.Contains(item.AsArray(input.Object().Get("done")), item.Value(item.String(key))) || !state.Unwind.Requested
}

func (p *process) undoOne() { p.withLetter(p.undo) }

func (p *process) undo(letter streams.Stored) {
	undo, err := p.operator().Replay(p.ctx, operator.ReplayRequest{ID: letter.Summary.Origin, OfLetter: true, Undo: true, Confirm: true})
	if err == nil && !undo.Started {
		err = errors.New(undo.Objection)
	}
	p.did("undo", letter.Summary.Origin, err)
}
