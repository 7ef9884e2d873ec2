package engine

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// carryOver decides what a replay keeps of each operation and each finished item.
type carryOver struct {
	Replay
	finality
	// releases is true if the replay does the kept items again.
	releases bool

	changed []*pb.Operation
	// repeats are the writes that it has gone back past.
	repeats  []*pb.Operation
	reopened map[journal.Slot]bool
	// lastStanding is the seq of the latest run with a write that was not undone.
	lastStanding int
}

func newCarryOver(r Replay, state *journal.State, kept *journal.Runs, releases bool) *carryOver {
	c := &carryOver{Replay: r, finality: newFinality(r.Before, state, kept), releases: releases, reopened: map[journal.Slot]bool{}}
	c.settled = c.applyWord
	return c
}

func (c *carryOver) decide() error {
	if err := c.checkUndos(); err != nil {
		return err
	}
	if c.Start.Replay.AfterUndo {
		c.noteStanding()
	}
	for _, op := range c.state.Operations() {
		if slot := journal.SlotOf(op.Slot); c.rewinds() || c.Start.Replay.AfterUndo || op.Undo != 0 || c.nodeChanged(slot.Node) || c.isSentAgain(op) {
			c.reopen(slot)
		}
	}
	for _, op := range c.state.Operations() {
		next, err := c.carry(op)
		if err != nil {
			return err
		}
		if next != op {
			c.changed = append(c.changed, next)
		}
	}
	return nil
}

// reopen drops the outcome of an item that has finished a node whose run has not.
func (c *carryOver) reopen(slot journal.Slot) {
	slot = slot.OfItem()
	if _, finished := c.state.Outcome(slot); finished && !c.reopened[slot] {
		c.reopened[slot] = true
		c.Start.Replay.Reopened = append(c.Start.Replay.Reopened, slot.Encode())
	}
}

// nodeChanged reports whether a node may ask for something else in the version that the replay goes on with.
func (c *carryOver) nodeChanged(name string) bool {
	before, after := c.Before.Compiled(name), c.After.Compiled(name)
	if before == after {
		return false
	}
	return before == nil || after == nil || before.Type != after.Type || before.Version != after.Version ||
		before.ExecuteOnce != after.ExecuteOnce || before.Disabled != after.Disabled || !item.Equal(before.Parameters, after.Parameters)
}

func (c *carryOver) carry(op *pb.Operation) (*pb.Operation, error) {
	slot := journal.SlotOf(op.Slot)
	inKeptRun := int(slot.Run) < len(c.runs.Of(slot.Node)) && (!c.releases || !c.state.IsKept(slot))
	_, hasOutcome := c.state.Outcome(slot)
	next := c.applyWord(op)
	switch {
	case c.releases && c.state.IsKept(slot) && op.KeepsPlace && !c.past(slot).LedToWrite(op):
		reopened := withoutTry(op)
		reopened.Final, reopened.KeepsPlace = false, false
		return c.forAnotherTry(reopened), nil
	case !IsRecorded(op):
		return op, nil
	case op.Undo != 0:
		return Cleared(op, op.Generation+1), nil // a later undo is another one
	case c.undone[slot.OfItem()] && next.InDoubt && !c.rewinds():
		return c.forAnotherTry(op), nil // the undo took back the item's other writes, and this one may stand
	case c.undone[slot.OfItem()], !inKeptRun && c.rewinds():
		return c.rewind(op, next), nil
	case !inKeptRun && c.Start.Replay.AfterUndo && c.hasFinished(slot):
		return c.carryPastUndo(op, next)
	case op.State == pb.Operation_STATE_FAILED && c.isFinal(op):
		return c.closeDoubt(op)
	case inKeptRun && c.isSentAgain(op):
		c.Start.Replay.Ready = addRedo(c.Start.Replay.Ready, op.Slot, c.runs)
		c.retryCallers(slot)
		return withoutTry(next), nil
	case inKeptRun, hasOutcome && !c.reopened[slot.OfItem()]:
		return next, nil
	}
	return c.forAnotherTry(next), nil
}

// forAnotherTry returns an operation of an unfinished item as the replay's first try must find it.
func (c *carryOver) forAnotherTry(op *pb.Operation) *pb.Operation {
	switch {
	case op.Handled:
		return op
	case wasRefused(op):
		cleared := Cleared(op, op.Generation+1) // an API may have stored the refusal under the key
		cleared.Approval = op.Approval
		return cleared
	case op.State == pb.Operation_STATE_FAILED && op.Try > c.state.Tries(journal.SlotOf(op.Slot).First()).Failed:
		// The execution ended in the middle of this try. The replay's first has the same number, and must not take this failure for its own.
		return withoutTry(op)
	}
	return op
}

// carryIntoUndo is carry for a replay that only undoes. A write that was settled as done can then be undone.
func (c *carryOver) carryIntoUndo(op *pb.Operation) *pb.Operation {
	next, run := c.applyWord(op), c.state.OwnRun(journal.SlotOf(op.Slot))
	switch {
	case op.Undo != 0, isFailedChild(op):
		return c.forAnotherTry(next)
	case next.State == pb.Operation_STATE_SUCCEEDED, run == nil, run.Error != nil:
		return next
	}
	return op // its doubt is what has a later replay send it again
}

func (c *carryOver) hasFinished(slot journal.Slot) bool {
	run := c.state.OwnRun(slot)
	return run != nil && run.Error == nil
}

// carryPastUndo is carry for a run that is made again because a write before it was undone. An item
// that wrote nothing starts afresh. Any other gets its recorded results, unless its request now differs.
func (c *carryOver) carryPastUndo(op, settled *pb.Operation) (*pb.Operation, error) {
	slot := journal.SlotOf(op.Slot)
	run, failed := c.state.OwnRun(slot), op.State == pb.Operation_STATE_FAILED
	// An item that now got through would take the place of another, whose write stands, in a later node.
	keepsPlaces := failed && !op.InDoubt && run.Seq < c.lastStanding && !c.wasSurvived(op)
	switch {
	case !keepsPlaces && !slices.ContainsFunc(c.state.OperationsUnder(slot.OfItem()), IsWrite):
		return c.rewind(op, settled), nil
	case keepsPlaces, failed && (c.isFinal(op) || c.ledToStandIn(run) && !c.state.IsKept(slot)):
		final := copyOf(op)
		final.Final, final.SealedResult = true, op.SealedResult
		final.KeepsPlace = op.KeepsPlace || keepsPlaces && !op.Final
		return c.closeDoubt(final)
	case op.State == pb.Operation_STATE_SUCCEEDED && !run.KeepsResults: // without its result, it must count as changed
		changed := copyOf(op)
		changed.Hash = nil
		if IsWrite(op) && c.Start.Replay.OnChange != pb.OnChange_ON_CHANGE_SKIP {
			c.repeats = append(c.repeats, op)
		}
		return changed, nil
	}
	return c.forAnotherTry(settled), nil
}

// wasSurvived reports whether a node went on from the failure of a sub-node's call, or of an operation under that.
func (c *carryOver) wasSurvived(op *pb.Operation) bool {
	caller, nested := journal.SlotOf(op.GetSlot()).Caller()
	return op.GetHandled() || nested && c.wasSurvived(c.state.Operation(caller))
}

// checkUndos refuses to go on from a write that neither stands nor is undone.
func (c *carryOver) checkUndos() error {
	for _, undo := range c.state.Undos {
		slot := journal.SlotOf(undo.Slot)
		madeAnew := c.rewinds() && int(slot.Run) >= len(c.runs.Of(slot.Node))
		tookEffect := func(op *pb.Operation) bool { return HasEffect(c.state, c.applyWord(op)) }
		if undo.State == pb.Undo_STATE_FAILED && !madeAnew && slices.ContainsFunc(c.state.OperationsOfUndo(undo), tookEffect) {
			refusal := fault.New(fault.UndoFailed, "the undo of %s is half done; finish it first, or replay from node %q", undo.Summary, slot.Node)
			refusal.Permanent = true
			return refusal
		}
	}
	return nil
}

// rewind empties the slot of an operation that the replay has gone back past.
func (c *carryOver) rewind(op, settled *pb.Operation) *pb.Operation {
	repeated := settled.Reached && IsWrite(op)
	if repeated {
		c.repeats = append(c.repeats, op)
	}
	if repeated || wasRefused(settled) {
		return Cleared(op, op.Generation+1)
	}
	return Cleared(op, op.Generation)
}

// isSentAgain reports whether a write in doubt may be sent again, or its sub-workflow resumed.
func (c *carryOver) isSentAgain(op *pb.Operation) bool {
	if !op.InDoubt || op.Undo != 0 || c.isFinal(op) {
		return false
	}
	next := c.applyWord(op)
	return next.State != pb.Operation_STATE_SUCCEEDED && (!next.InDoubt || next.Repeatable || op.Child != 0)
}

// retryCallers makes the calls to sub-nodes that lead to a slot run again.
func (c *carryOver) retryCallers(slot journal.Slot) {
	for caller, nested := slot.Caller(); nested; caller, nested = caller.Caller() {
		c.changed = append(c.changed, withoutTry(c.state.Operation(caller)))
	}
}

// closeDoubt notes an operator's word on a final failure. The failure itself stays, whatever the word is.
func (c *carryOver) closeDoubt(op *pb.Operation) (*pb.Operation, error) {
	if !op.InDoubt {
		return op, nil
	}
	doubts, err := doubtsOf(op, c.state.Start.Root, c.state.Keyring())
	lacksWord := func(doubt Write) bool {
		_, hasWord := c.Start.Replay.Settled[doubt.Key]
		return !hasWord
	}
	if err != nil || slices.ContainsFunc(doubts, lacksWord) {
		return op, err
	}
	closed := copyOf(op)
	closed.InDoubt, closed.Final = false, true
	return closed, nil
}

// applyWord returns a write in doubt as an operator has said that it went.
func (c *carryOver) applyWord(op *pb.Operation) *pb.Operation {
	if !op.InDoubt {
		return op
	}
	done, hasWord := c.Start.Replay.Settled[c.state.Key(op)]
	switch {
	case !hasWord:
		return op
	case done:
		return Succeeded(op, nil)
	}
	next := copyOf(op)
	next.InDoubt, next.Final, next.Try = false, false, 0
	return next
}

// addRedo makes the replay send a write again whose failure the workflow had
// handled. The workflow has gone on without it, so nothing after it runs twice.
func addRedo(ready []*pb.Step, slot *pb.Slot, kept *journal.Runs) []*pb.Step {
	for _, step := range ready {
		if step.Node == slot.Node && step.Redo != nil && !step.Redo.Onward && step.Redo.Run == slot.Run {
			if !slices.Contains(step.Redo.Items, slot.Item) {
				step.Redo.Items = append(step.Redo.Items, slot.Item)
			}
			return ready
		}
	}
	sources := journal.EncodeSources(kept.Of(slot.Node)[slot.Run].Sources)
	return slices.Insert(ready, 0, &pb.Step{Node: slot.Node, Sources: sources, Redo: &pb.Redo{Run: slot.Run, Items: []uint32{slot.Item}}})
}
