package journal

import (
	"cmp"
	"slices"

	"github.com/belay-engine/belay/pkg/pb"
)

// Viewpoint is where an undo looks at the runs from. It sees neither another pass of a loop nor
// another undo, whose items it would take for its own. A nil one sees every run.
type Viewpoint struct {
	// These are the seqs of the writing node's first run, of the one that wrote, and of its next or else the first undo's.
	firstWrite, write, nextWrite int
	// try is the seq at which the undo's present try begins.
	try int
}

// ViewpointOf returns that of an undo whose write has a run.
func (s *State) ViewpointOf(undo *pb.Undo) *Viewpoint {
	write := s.OwnRun(SlotOf(undo.Slot))
	writes := s.Runs.Of(write.Node)
	v := &Viewpoint{firstWrite: writes[0].Seq, write: write.Seq, nextWrite: s.OwnRuns(), try: len(s.Runs.All())}
	if later := writes[write.Index+1:]; len(later) > 0 {
		v.nextWrite = min(later[0].Seq, v.nextWrite)
	}
	if undo.State == pb.Undo_STATE_BEGUN {
		v.try = int(undo.Inputs[len(undo.Inputs)-1])
	}
	return v
}

// Sees narrows one node's runs down to those that count.
func (v *Viewpoint) Sees(runs []*Run) []*Run {
	if v == nil || len(runs) == 0 {
		return runs
	}
	before := func(seq int) int {
		count, _ := slices.BinarySearchFunc(runs, seq, func(run *Run, seq int) int { return cmp.Compare(run.Seq, seq) })
		return count
	}
	ofTry, untilWrite, untilNextWrite := runs[before(v.try):], runs[:before(v.write+1)], runs[:before(v.nextWrite)]
	switch {
	case len(ofTry) > 0:
		return ofTry
	case runs[0].Seq <= v.firstWrite: // in a loop, this node comes before the write in each pass
		return untilWrite
	case len(untilNextWrite) > len(untilWrite):
		return untilNextWrite
	}
	return nil
}

// IsBeforeUndo reports whether the viewpoint is an undo's, and the run is no part of that.
func (v *Viewpoint) IsBeforeUndo(run *Run) bool { return v != nil && run.Seq < v.try }
