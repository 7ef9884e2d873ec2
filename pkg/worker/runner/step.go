package runner

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// maxStaticData is what fits in one entry of the key-value store.
const maxStaticData = 900 << 10

// step is a node's run in progress. Its work comes in units: one for each item,
// or one for the whole input. All of it can be rebuilt from the journal.
type step struct {
	*engine.Step
	// seq is the number that the run will have, and run the node's count in its operations' slots.
	seq     int
	run     uint32
	started time.Time
	inputs  [][]item.Item
	// units holds each unit's item index, and results how it ended.
	units   []uint32
	results []engine.Result
	queue   unitQueue
	bytes   int
	// halted is set when a failure makes further units pointless.
	halted bool
	// pausedUntil is the end of the latest wait that a node asked for.
	pausedUntil time.Time
	effects
	// rules are those that can apply to the node, and pausedBy the operator's pause that a unit has met.
	rules    policy.Rules
	pausedBy string
	// These are guarded by the runner's mu. passed is when a call last got through a gate.
	hasOperations bool
	passed        time.Time

	// succeeded counts the units that did. The others count spans against their bounds.
	succeeded                  int
	furtherFailures, freeSpans atomic.Int32
}

// effects is what tries leave besides items.
type effects struct {
	note, staticData, customData *item.Object
	response                     *node.Response
	logs                         []string
}

func (r *Runner) newStep(next *engine.Step) *step {
	runs := r.State.Runs
	s := &step{Step: next, seq: len(runs.All()), run: uint32(len(runs.Of(next.Node.Name))), started: time.Now()}
	if since := r.State.NodeStarted; since != 0 {
		s.started = time.Unix(0, since)
	}
	s.inputs = make([][]item.Item, max(len(next.Sources), next.Node.Program.Inputs))
	for i, source := range next.Sources {
		s.inputs[i] = runs.Input(source)
	}
	switch {
	case next.Redo != nil:
		s.run, s.units = next.Redo.Run, next.Redo.Items
	case next.Node.Program.Each == nil || next.Node.ExecuteOnce:
		s.units = []uint32{0}
	default:
		s.units = make([]uint32, len(s.items()))
		for i := range s.units {
			s.units[i] = uint32(i)
		}
	}
	s.results = make([]engine.Result, len(s.units))
	s.queue.count, s.rules, s.passed = len(s.units), r.rulesAt(next.Node), s.started
	return s
}

// items returns the first input that has any.
func (s *step) items() []item.Item {
	for _, items := range s.inputs {
		if len(items) > 0 {
			return items
		}
	}
	return nil
}

func (s *step) slot(unit int) journal.Slot {
	return journal.Slot{Node: s.Node.Name, Run: s.run, Item: s.units[unit]}
}

// unitInputs returns the items that a unit works on.
func (s *step) unitInputs(unit int) []item.Item {
	items, index := s.items(), int(s.units[unit])
	switch {
	case (s.Node.Program.Each != nil || s.Node.ExecuteOnce) && index < len(items):
		return items[index : index+1]
	case len(s.inputs) > 1:
		return slices.Concat(s.inputs...)
	}
	return items
}

// runStep runs a node until it finishes, or returns the park that it needs.
func (r *Runner) runStep(ctx context.Context, next *engine.Step) (*pb.Park, error) {
	if r.step == nil || r.step.seq != len(r.State.Runs.All()) {
		r.step = r.newStep(next)
	} else {
		r.step.rules, r.step.pausedBy = r.rulesAt(next.Node), ""
	}
	s := r.step
	if failure := r.brokenLimit(s); failure != nil {
		r.finishStep(s, failure)
		return nil, nil
	}
	if r.State.Start.Manual && s.Node.Pinned != nil && !s.Node.Disabled {
		s.results = []engine.Result{{Inputs: s.items(), Outputs: [][]item.Item{s.Node.Pinned}}}
		r.finishStep(s, nil)
		return nil, nil
	}
	park := r.goOnAwaiting(ctx, s)
	if park == nil {
		park = r.runUnits(ctx, s)
	}
	if err := r.commitFailure(); err != nil {
		return nil, err
	}
	var failure *fault.Error
	if ctx.Err() != nil && park.GetChildren() == nil && !s.complete() {
		var err error
		if failure, err = interruption(ctx); err != nil {
			return nil, err
		}
	} else if park != nil {
		park.NodeStarted = s.started.UnixNano()
		return park, nil
	}
	r.finishStep(s, failure)
	return nil, nil
}

// goOnAwaiting parks again if a child has yet to report, whatever else is due
// and even if the execution was interrupted: the child is interrupted too, and
// only its report says which of its writes took effect.
func (r *Runner) goOnAwaiting(ctx context.Context, s *step) *pb.Park {
	awaited := r.State.Awaited
	if awaited == nil {
		return nil
	}
	if unit := slices.Index(s.units, awaited.Item); unit >= 0 {
		if p := r.newTry(context.WithoutCancel(ctx), s, unit).run().pause; p != nil && p.child != nil {
			return &pb.Park{Children: [][]byte{p.child}}
		}
	}
	return nil
}

func (s *step) complete() bool { return s.halted || s.queue.finished == len(s.units) }

func (r *Runner) brokenLimit(s *step) *fault.Error {
	limits := &r.env.Limits
	switch {
	case s.seq >= limits.NodeRuns:
		return fault.Fatal(fault.Limit, "the execution reached the limit of %d node runs (BELAY_MAX_NODE_RUNS); is a loop endless?", limits.NodeRuns)
	case r.agenda.FailuresInARow(s.Node) >= limits.FailuresInARow:
		return fault.Fatal(fault.Limit, "node %q reached the limit of %d failures in a row (BELAY_MAX_FAILURES_IN_A_ROW); is its error output wired in a circle?",
			s.Node.Name, limits.FailuresInARow)
	}
	return nil
}

// weigh adds a unit's result to the memory that the execution holds.
func (r *Runner) weigh(ctx context.Context, s *step, result engine.Result) *fault.Error {
	r.mu.Lock()
	held := r.State.Bytes
	r.mu.Unlock()
	limit, outputs := r.env.Limits.ExecutionBytes, result.Outputs
	if result.Err != nil {
		cause := result.Err.Value()
		outputs = [][]item.Item{nil}
		for _, input := range result.Inputs {
			outputs[0] = append(outputs[0], input.With(item.Array{input.JSON, cause}))
		}
	}
	for _, items := range outputs {
		for _, it := range items {
			if s.bytes += r.State.Runs.ItemFootprint(it, limit-held-s.bytes); held+s.bytes > limit {
				return r.tooLarge()
			}
		}
	}
	if held > limit {
		return r.tooLarge()
	}
	r.commits.lease.Hold(ctx, held+s.bytes)
	return nil
}

func (r *Runner) tooLarge() *fault.Error {
	return fault.Fatal(fault.Limit, "the execution's data is past the limit of %d MiB (BELAY_MAX_EXECUTION_BYTES), or nested too deeply",
		r.env.Limits.ExecutionBytes>>20)
}

// finishStep records the run. A failure, if given, overrides the units' results.
func (r *Runner) finishStep(s *step, failure *fault.Error) {
	run := &journal.Run{
		Node: s.Node.Name, Sources: s.Sources, Started: s.started, Took: time.Since(s.started), Redo: s.Redo != nil, Logs: s.logs, Error: failure,
	}
	if failure == nil && s.staticData != nil && len(item.AppendJSON(nil, s.staticData)) > maxStaticData {
		run.Error = fault.Fatal(fault.Limit, "the workflow's static data is past the limit of %d KiB", maxStaticData>>10)
	}
	if s.Redo.GetOnward() {
		run.Released = s.Redo
	}
	if run.Error == nil {
		s.Node.Route(run, s.results, r.State.Runs)
	}
	if run.Error == nil {
		run.Note, run.StaticData, run.CustomData = s.note, s.staticData, s.customData
	} else if s.bytes = 0; run.Error.Node == "" {
		run.Error.Node = run.Node
	}

	r.mu.Lock()
	if run.Handled > 0 {
		run.Kept = s.kept(r.State.Mask)
	}
	r.State.RecordRun(run, journal.RunOverhead+s.bytes)
	for unit := 0; s.hasOperations && run.Error == nil && unit < len(s.units); unit++ {
		r.State.DropResults(s.slot(unit))
	}
	r.mu.Unlock()
	r.step = nil
	r.observeRun(s, run)

	if webhook := r.callerWebhook(); run.Error == nil && s.response != nil && webhook != nil && webhook.Mode == node.FromRespondNode {
		r.answer(r.env.SealResponse(*s.response))
	}
	if r.env.Observer != nil {
		r.env.Observer.Ran(r.State.Start, s.Node, run, r.State.Mask)
	}
}
