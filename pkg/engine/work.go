package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
)

// Work is a node's run in progress. It comes in units: one for each item, or one
// for the whole input. All of it can be rebuilt from the journal.
type Work struct {
	*Step
	// Seq is the number that the run will have, and Run the node's count in its operations' slots.
	Seq    int
	Run    uint32
	Inputs [][]item.Item
	// Units holds each unit's item index, and Results how it ended.
	Units   []uint32
	Results []Result
	// WaitEnds is the end of the latest wait that the node asked for.
	WaitEnds time.Time

	queue    unitQueue
	finished int
	// halted is set when a failure makes further units pointless.
	halted   bool
	pausedBy string
	// gathered are the units that wait for their batch to leave, and batched is true once one has.
	gathered []int
	batched  bool
}

// NewWork divides a step into its units.
func NewWork(step *Step, runs *journal.Runs) Work {
	w := Work{Step: step, Seq: len(runs.All()), Run: uint32(len(runs.Of(step.Node.Name)))}
	w.Inputs = make([][]item.Item, max(len(step.Sources), step.Node.Program.Inputs))
	for i, source := range step.Sources {
		w.Inputs[i] = runs.Input(source)
	}
	switch {
	case step.Redo != nil:
		w.Run, w.Units = step.Redo.Run, step.Redo.Items
	case !step.Node.takesEach():
		w.Units = []uint32{0}
	default:
		w.Units = make([]uint32, len(w.Items()))
		for i := range w.Units {
			w.Units[i] = uint32(i)
		}
	}
	if step.SlotRun != nil {
		w.Run = *step.SlotRun
	}
	w.Results, w.queue.count = make([]Result, len(w.Units)), len(w.Units)
	return w
}

// Items returns the first input that has any.
func (w *Work) Items() []item.Item {
	for _, items := range w.Inputs {
		if len(items) > 0 {
			return items
		}
	}
	return nil
}

// Slot returns the place of a unit's first operation.
func (w *Work) Slot(unit int) journal.Slot {
	return journal.Slot{Node: w.Node.Name, Run: w.Run, Item: w.Units[unit]}
}

// UnitInputs returns the items that a unit works on.
func (w *Work) UnitInputs(unit int) []item.Item {
	items, index := w.Items(), int(w.Units[unit])
	switch {
	case (w.Node.Program.Each != nil || w.Node.ExecuteOnce) && index < len(items):
		return items[index : index+1]
	case len(w.Inputs) > 1:
		return slices.Concat(w.Inputs...)
	}
	return items
}

// Width is how many units may run at once.
func (w *Work) Width(limits *policy.Limits) int {
	if !w.Node.Program.Parallel {
		return 1
	}
	return max(min(len(w.Units), limits.ParallelItems, cmp.Or(w.Node.Program.Width, limits.ParallelItems)), 1)
}

// Resume readies the work after a park. Units that awaited a signal look whether it has come.
func (w *Work) Resume() {
	w.pausedBy = ""
	w.queue.lookAgain()
}

// IsOpen reports whether further units may begin.
func (w *Work) IsOpen() bool { return !w.halted && w.pausedBy == "" }

// Take returns the unit to try now, if there is one.
func (w *Work) Take(now time.Time) (unit int, ok bool) { return w.queue.take(now) }

// NextHold returns the hold that ends first, or nil.
func (w *Work) NextHold() *Hold { return w.queue.next() }

// Hold queues a unit that must wait.
func (w *Work) Hold(hold *Hold) {
	if hold.Kind == HoldForBatch {
		w.gathered = append(w.gathered, hold.Unit)
		return
	}
	w.pausedBy = cmp.Or(w.pausedBy, hold.PausedBy)
	if hold.Kind == HoldForTime && !w.Node.Program.Parallel {
		w.WaitEnds = hold.Due
	}
	w.queue.put(hold, w.Node.blocksOthers(hold))
}

// Finish takes a unit's result.
func (w *Work) Finish(unit int, result Result) {
	w.finished++
	w.Results[unit] = result
	if failure := result.Err; failure != nil && w.Node.Stops(failure) {
		// Items that run side by side are all tried, so that a replay has only the failed ones left.
		w.halted = w.halted || failure.Fatal || !w.Node.Program.Parallel && !w.batched
	}
}

// IsComplete reports whether the run can be recorded.
func (w *Work) IsComplete() bool { return w.halted || w.finished == len(w.Units) }

// Fails reports whether a unit's failure ends the execution.
func (w *Work) Fails() bool {
	return slices.ContainsFunc(w.Results, func(result Result) bool { return result.Err != nil && w.Node.Stops(result.Err) })
}

// IsRepair reports whether the work only sends writes again whose items have gone on without them.
func (w *Work) IsRepair() bool { return w.Redo != nil && !w.Redo.Onward }

// Conclude fills in the run from the units' results, unless it has already failed.
func (w *Work) Conclude(run *journal.Run, runs *journal.Runs, mask *journal.Mask) {
	run.Node, run.Sources, run.Redo = w.Node.Name, w.Sources, w.Redo != nil
	if w.Redo.GetOnward() {
		run.Released = w.Redo
	}
	if w.Undo != nil {
		run.Undo, run.SlotRun = w.Undo.Number, w.Run
	}
	if run.Error == nil {
		run.Error = w.unkeepable()
	}
	if run.Error == nil {
		w.Node.Route(run, w.Results, runs)
	}
	if run.Error != nil {
		run.Error.Node = cmp.Or(run.Error.Node, run.Node)
	} else if run.Handled > 0 && !w.IsRepair() {
		run.Kept = w.kept(mask)
	}
}
