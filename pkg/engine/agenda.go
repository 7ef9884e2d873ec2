package engine

import (
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// Step is a node with the data that it will run on.
type Step struct {
	Node    *Node
	Sources []journal.Source
	// Redo is set to do some items of an earlier run again, and nothing after them.
	Redo *pb.Redo
	// Afresh is true if the node is a loop that has run before, and these items do not come from one of its batches.
	Afresh bool
	// Undo is the one that the step is part of. SlotRun is set if it takes up the operations of a run that failed.
	Undo    *pb.Undo
	SlotRun *uint32
	// RunsInUndo counts the node's earlier runs in that undo.
	RunsInUndo int

	// returnsTo are the loops that count the step as underway.
	returnsTo []*loop
}

func (s *Step) countUnderway(change int) {
	for _, l := range s.returnsTo {
		l.underway += change
	}
}

// Agenda is what an execution has still to run. It follows from the finished
// runs alone, so it is never stored, except by a replay, whose workflow may differ.
type Agenda struct {
	plan *Plan
	runs *journal.Runs
	// seen counts the runs that the agenda has taken into account.
	seen int
	// first is the seq of the run that it goes on from, if it is an undo's.
	first int
	// ready holds the next step last.
	ready []*Step
	// waiting holds steps that lack some of their inputs, oldest first.
	waiting []*Step
	// failing counts each node's runs in a row in which every item failed.
	failing map[string]int
	loops   loops
}

// NewAgenda returns the agenda of an execution. It keeps up with the state as runs are recorded.
func NewAgenda(plan *Plan, state *journal.State) (*Agenda, error) {
	return newAgenda(plan, state.Runs, state.Start.Replay)
}

func newAgenda(plan *Plan, runs *journal.Runs, replay *pb.Replay) (*Agenda, error) {
	a := &Agenda{plan: plan, runs: runs}
	if replay == nil {
		return a, nil
	}
	a.seen = int(replay.KeptRuns)
	for _, run := range a.runs.All()[:a.seen] {
		if n := plan.Compiled(run.Node); n != nil {
			a.loops.record(n, run)
		}
	}
	ready, err := plan.decodeSteps(replay.Ready)
	if err != nil {
		return nil, err
	}
	for _, step := range ready {
		a.runNext(step)
	}
	a.waiting, err = plan.decodeSteps(replay.Waiting)
	return a, err
}

// due returns the steps that have all their inputs, those that loops hold included, with the next one last.
func (a *Agenda) due() []*Step {
	steps := slices.Clone(a.ready)
	for _, l := range a.loops.open {
		steps = append(steps, l.held()...)
	}
	return steps
}

// Next returns the step to run, or nil if the execution is complete. After a failed run it is that run's step.
func (a *Agenda) Next() *Step {
	for _, run := range a.runs.All()[a.seen:] {
		a.seen++
		if run.Error == nil {
			a.finish(run)
		}
	}
	return a.peek()
}

// peek returns only once no rule applies any more, so that a second call changes nothing.
func (a *Agenda) peek() *Step {
	for {
		switch {
		case a.turnLoops():
		case len(a.ready) > 0:
			if step := a.ready[len(a.ready)-1]; !a.holdBack(step) {
				return step
			}
		case a.releaseStarved():
		case len(a.loops.open) == 0:
			return nil
		case !a.turnLoops(): // the legacy order may just have dropped what a loop waited for
			a.unblockLoop()
		}
	}
}

func (a *Agenda) runNext(step *Step) { a.insert(len(a.ready), step) }

func (a *Agenda) runLast(step *Step) { a.insert(0, step) }

func (a *Agenda) insert(at int, step *Step) {
	step.returnsTo = a.loops.returnsTo(step)
	step.countUnderway(1)
	a.ready = slices.Insert(a.ready, at, step)
}

// FailuresInARow counts the node's latest runs in which every item failed.
func (a *Agenda) FailuresInARow(n *Node) int { return a.failing[n.Name] }

func (a *Agenda) finish(run *journal.Run) {
	if run.AllFailed {
		if a.failing == nil {
			a.failing = map[string]int{}
		}
		a.failing[run.Node]++
	} else {
		delete(a.failing, run.Node)
	}
	a.take(run)
	from := a.plan.Compiled(run.Node)
	if from == nil {
		return
	}
	a.loops.record(from, run)
	if !run.Redo || run.Released != nil {
		a.schedule(from, run)
	}
}

// take removes the step that a run carried out. That is the next one, unless
// the run is a trigger's or was made on another version of the workflow.
func (a *Agenda) take(run *journal.Run) {
	a.peek()
	for i, step := range slices.Backward(a.ready) {
		if step.Node.Name == run.Node {
			step.countUnderway(-1)
			a.ready = slices.Delete(a.ready, i, i+1)
			return
		}
	}
}

func encodeSteps(steps []*Step) []*pb.Step {
	encoded := make([]*pb.Step, len(steps))
	for i, step := range steps {
		encoded[i] = &pb.Step{Node: step.Node.Name, Sources: journal.EncodeSources(step.Sources), Redo: step.Redo}
	}
	return encoded
}

func (p *Plan) decodeSteps(encoded []*pb.Step) ([]*Step, error) {
	steps := make([]*Step, len(encoded))
	for i, step := range encoded {
		n := p.Compiled(step.Node)
		if n == nil {
			return nil, fmt.Errorf("node %q has still to run, and this version of the workflow does not have it", step.Node)
		}
		steps[i] = &Step{Node: n, Sources: journal.DecodeSources(step.Sources), Redo: step.Redo}
	}
	return steps, nil
}
