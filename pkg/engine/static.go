package engine

import (
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// Static data is changed one node's run at a time, under the workflow's turn, so no update is lost.

func (p *Plan) markPathsToStaticData() {
	var mark func(*workflow.Node)
	mark = func(later *workflow.Node) {
		for _, wires := range later.Inputs {
			for _, wire := range wires {
				if earlier := p.nodes[wire.Node.Name]; !earlier.leadsToStaticData {
					earlier.leadsToStaticData = true
					mark(earlier.Node)
				}
			}
		}
	}
	for _, n := range p.nodes {
		if n.Program.Script.UsesStaticData {
			mark(n.Node)
		}
	}
}

// SharesStaticData reports whether what the work does to static data is for other executions to see.
func (w *Work) SharesStaticData(start *pb.Start) bool { return !start.Manual && !w.IsRepair() }

// NeedsTurnFirst reports whether the work must have the turn before it reads static data. A script without
// calls need not: if the data changes under it, it runs again. A request that was built from stale data cannot be taken back.
func (w *Work) NeedsTurnFirst(state *journal.State) bool {
	script := w.Node.Program.Script
	return w.SharesStaticData(state.Start) && (script.UsesStaticData && script.MayCall || state.Turn(pb.Turn_KIND_STATIC_DATA) != nil)
}

// FixedStaticData returns the static data that the work must see, or nil for the present data.
// An unfinished item whose write has had its effect must build the same requests again.
func (w *Work) FixedStaticData(state *journal.State) *pb.StaticData {
	read := state.StaticRead(w.Node.Name, w.Run)
	if read == nil || read.Execution != state.Start.Id && state.Start.Replay.GetPublished() || !w.IsBoundByWrites(state) {
		return nil
	}
	return read.Data
}

// IsBoundByWrites reports whether a unit that has yet to finish has had an effect, or may have.
func (w *Work) IsBoundByWrites(state *journal.State) bool {
	for unit := range w.Units {
		slot := w.Slot(unit)
		hasWritten := PastOf(state, slot).LastWrite != nil || failedPartWay(state.Operation(slot), w.Node.HasTools())
		if _, finished := state.Outcome(slot); !finished && hasWritten {
			return true
		}
	}
	return false
}

// NeedsScheduleTurn reports whether a scheduled execution lies between two uses of static data, or is about to.
// Only one does at a time, or two would read the same cursor before either had moved it.
func (a *Agenda) NeedsScheduleTurn(state *journal.State) bool {
	next, holds := a.peek(), state.Turn(pb.Turn_KIND_SCHEDULE) != nil
	if next == nil || !holds && !next.Node.Program.Script.UsesStaticData {
		return false
	}
	trigger := a.plan.Compiled(a.runs.All()[0].Node)
	if state.Start.Manual || trigger == nil || trigger.Program.Trigger != node.OnSchedule {
		return false
	}
	stillToUse := func(step *Step) bool {
		isFirstUse := step == next && !holds
		return step.Node.leadsToStaticData || step.Node.Program.Script.UsesStaticData && !isFirstUse
	}
	return slices.ContainsFunc(a.ready, stillToUse) || slices.ContainsFunc(a.waiting, stillToUse)
}

// ParkForTurn is the park of an execution that has asked for a turn and not got it.
func ParkForTurn(turn *pb.Turn, now time.Time) *pb.Park {
	return &pb.Park{Kind: pb.Park_KIND_TURN, Until: askAgainAt(turn.Since, now)}
}

// MergeStaticData lays what changed from read to changed over the present data, for a script that cannot run again.
// Where both differ from what was read, the present value stands, so nothing goes backwards; clashes names those places.
func MergeStaticData(read, changed, present *item.Object) (merged *item.Object, clashes []string) {
	merged = present.Clone()
	for _, key := range keysOf(changed, read) {
		was, mine, theirs := read.Get(key), changed.Get(key), present.Get(key)
		switch {
		case item.Equal(mine, was), item.Equal(mine, theirs):
		case item.Equal(theirs, was) && mine == nil:
			merged.Delete(key)
		case item.Equal(theirs, was):
			merged.Set(key, mine)
		case item.AsObject(mine) != nil && item.AsObject(theirs) != nil:
			inner, innerClashes := MergeStaticData(item.AsObject(was), item.AsObject(mine), item.AsObject(theirs))
			merged.Set(key, inner)
			for _, clash := range innerClashes {
				clashes = append(clashes, key+"."+clash)
			}
		default:
			clashes = append(clashes, key)
		}
	}
	return merged, clashes
}

// keysOf returns the first object's keys, and then those that only the second has.
func keysOf(first, second *item.Object) (keys []string) {
	for key := range first.All() {
		keys = append(keys, key)
	}
	for key := range second.All() {
		if !first.Has(key) {
			keys = append(keys, key)
		}
	}
	return keys
}
