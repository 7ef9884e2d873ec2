package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
)

// purpose is why a node's function is called.
type purpose int

const (
	// live sends operations and records tries.
	live purpose = iota
	// rehearsing stops at each item's first operation that would be sent.
	rehearsing
	// rebuilding gives a node its recorded results, and fails if it asks for anything else. It records nothing.
	rebuilding
)

// step carries out a node's run. It is the run's Units.
type step struct {
	*execution
	engine.Work
	purpose purpose
	started time.Time
	// rules are those that can apply to the node.
	rules  policy.Rules
	static staticView
	leftovers
	// triedData is the latest custom data of any try. It gives labels even if that try, or the run, fails.
	triedData *item.Object
	bytes     int
	// unrecorded are the units that have finished with operations, and whose outcomes the journal lacks.
	unrecorded []int
	// parcels are the operations that wait for their batch to leave.
	parcels []*parcel
	// changed holds the recorded writes in whose place a rehearsal asked for others.
	changed []*pb.Operation

	// These are guarded by the recorder. passed is when a call last got through a gate,
	// and variables the number of the entry that holds the present ones, if any does.
	hasOperations bool
	passed        time.Time
	variables     uint32

	spans stepSpans
}

func newStep(x *execution, next *engine.Step) *step {
	s := &step{execution: x, Work: engine.NewWork(next, x.state.Runs), started: time.Now(), rules: x.rulesAt(next.Node)}
	if since := x.state.NodeStarted; since != 0 {
		s.started = time.Unix(0, since)
	}
	s.passed, s.static.step = s.started, s
	return s
}

// resume readies a step that was kept through a park, during which rules and variables may have changed.
func (s *step) resume() {
	s.rules, s.variables = s.rulesAt(s.Node), 0
	s.Resume()
}

// run returns neither a park nor an error once the run can be recorded. After an interruption, the error is its cause.
func (s *step) run(ctx context.Context) (*pb.Park, error) {
	if s.state.Start.Manual && s.Node.Pinned != nil && !s.Node.Disabled {
		s.Results = []engine.Result{{Inputs: s.Items(), Outputs: [][]item.Item{s.Node.Pinned}}}
		return nil, nil
	}
	park := s.goOnAwaiting(ctx)
	if park == nil {
		park = RunUnits(ctx, &s.Work, s, s.Width(&s.env.Limits), s.drain)
	}
	if ctx.Err() != nil && park.GetKind() != pb.Park_KIND_CHILD && !s.IsComplete() {
		return nil, context.Cause(ctx)
	}
	return park, nil
}

// goOnAwaiting parks again if a child has yet to report, whatever else is due
// and even if the execution was interrupted: the child is interrupted too, and
// only its report says which of its writes took effect.
func (s *step) goOnAwaiting(ctx context.Context) *pb.Park {
	awaited := s.state.Awaited()
	if awaited == nil {
		return nil
	}
	if unit := slices.Index(s.Units, awaited.Item); unit >= 0 {
		t := s.newUnitTry(context.WithoutCancel(ctx), unit)
		if t.Run(); t.ops.hold != nil && t.ops.hold.Kind == engine.HoldForChild {
			return engine.ParkForChild(t.ops.hold)
		}
	}
	return nil
}

// Begin implements Units.
func (s *step) Begin(ctx context.Context, unit int) UnitTry { return s.newUnitTry(ctx, unit) }

// Stalled implements Units.
func (s *step) Stalled() (stalled time.Duration) {
	s.recorder.locked(func() { stalled = time.Since(s.passed) })
	return stalled
}

func (s *step) newUnitTry(ctx context.Context, unit int) *try {
	t := s.takeSpare().reset(ctx, s.execution, s.Node)
	t.RunIndex, t.Inputs, t.Sources, t.Index, t.Started = s.runIndex(), s.Inputs, s.Sources, int(s.Units[unit]), s.started
	t.Afresh = s.Afresh
	t.enter(s, unit, s.Slot(unit), s.rules)
	t.world.staticData, t.world.customData = s.staticData, s.customData
	return t
}

// settle takes in how a try ended.
func (s *step) settle(t *try) {
	unit := t.ops.unit
	s.log(t.world.logs...)
	s.triedData = cmp.Or(t.world.customData, s.triedData)
	s.readLink = s.readLink || t.world.readLink // a try that failed may have sent it all the same
	switch {
	case t.interrupted:
		return
	case s.purpose == rehearsing:
		s.changed = append(s.changed, t.ops.changed...)
		s.adopt(&t.world.leftovers)
		s.Finish(unit, engine.Result{})
		return
	case t.ops.hold != nil:
		if t.ops.parcel != nil {
			s.parcels = append(s.parcels, t.ops.parcel)
		}
		s.Hold(t.ops.hold)
		return
	}
	result := engine.Result{Inputs: s.UnitInputs(unit), Err: t.failure}
	if t.failure == nil {
		result.Outputs, t.world.note = t.Outputs, t.Note
		s.spans.succeeded++
		// An outcome holds items alone. A script gets the rest back by being called again; any other node must be judged again.
		if t.ops.slot.Call > 0 && !t.finishedBefore && (s.Node.Program.Script.SharesState || t.world.customData == s.customData) {
			s.unrecorded = append(s.unrecorded, unit)
		}
		s.adopt(&t.world.leftovers)
	} else {
		s.recorder.locked(func() {
			result.Keep = s.Keeps(s.rules.Calling(t.ops.host).Keep(), s.state, unit)
		})
	}
	if tooLarge := s.weigh(t.Ctx, result); tooLarge != nil {
		result.Outputs, result.Err = nil, tooLarge
	}
	s.Finish(unit, result)
}

// recordOutcomes fixes what the finished items gave, before the run is left unfinished. They are
// not judged again, so nothing that changes meanwhile can turn a write that was made into a failure.
func (s *step) recordOutcomes() {
	s.recorder.locked(func() {
		for _, unit := range s.unrecorded {
			if result := s.Results[unit]; result.Err == nil {
				s.state.RecordOutcome(s.Slot(unit), result.Outputs)
			}
		}
	})
	s.unrecorded = nil
}

// weigh adds a unit's result to the memory that the execution holds.
func (s *step) weigh(ctx context.Context, result engine.Result) *fault.Error {
	var held int
	s.recorder.locked(func() { held = s.state.Bytes })
	limit, outputs := s.env.Limits.ExecutionBytes, result.Outputs
	if result.Err != nil {
		cause := result.Err.Value()
		outputs = [][]item.Item{nil}
		for _, input := range result.Inputs {
			outputs[0] = append(outputs[0], input.With(item.Array{input.JSON, cause}))
		}
	}
	for _, items := range outputs {
		for i := 0; i < len(items) && held+s.bytes <= limit; i++ {
			s.bytes += s.state.Runs.ItemFootprint(items[i], limit-held-s.bytes)
		}
	}
	if held+s.bytes > limit {
		return fault.Fatal(fault.Limit, "the execution's data is past the limit of %d MiB (BELAY_MAX_EXECUTION_BYTES), or nested too deeply", limit>>20)
	}
	s.recorder.lease.Hold(ctx, held+s.bytes)
	return nil
}

// finish records the run. A failure, if given, overrides the units' results.
func (s *step) finish(failure *fault.Error) *journal.Run {
	run := &journal.Run{Started: s.started, Took: time.Since(s.started), Logs: s.logs, Error: failure}
	var change *pb.StaticData
	if failure == nil {
		change, run.Error = s.staticChange()
	}
	run.KeepsResults = s.hasOperations && (s.Undo != nil || s.mayUndo())
	s.Conclude(run, s.state.Runs, s.state.Mask)
	if run.Error == nil {
		run.Note, run.StaticChange, run.CustomData = s.note, change, s.customData
	} else {
		s.recordOutcomes()
		s.bytes = 0
	}
	s.recorder.locked(func() {
		if run.Error == nil {
			s.NoteSubNodes(run, s.state)
		}
		if s.readLink || s.subNodeMayHaveReadLink() {
			run.Link = s.state.Link
		}
		if s.triedData != run.CustomData {
			s.state.RecordLabels(s.triedData)
		}
		s.state.RecordRun(run, journal.RunOverhead+s.bytes)
		for unit := 0; s.hasOperations && !run.KeepsResults && run.Error == nil && unit < len(s.Units); unit++ {
			s.state.DropResults(s.Slot(unit))
		}
	})
	s.observe(run)
	if s.env.Observer != nil {
		s.env.Observer.Ran(s.state.Start, s.Node, run, s.state.Mask)
	}
	return run
}
