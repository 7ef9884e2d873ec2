// Package journal describes one run of a workflow: its node runs with their
// lineage, and the journal in which they are stored.
package journal

import (
	"slices"
	"sync"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

// Source is the output of an earlier run that feeds one input.
type Source struct {
	// Run is the earlier run's Seq, or one of the constants below.
	Run, Output int
}

// Sources that are not runs.
const (
	// NoData marks an input that nothing arrived on.
	NoData = -1
	// OneEmptyItem marks an input that the legacy execution order fed by itself.
	OneEmptyItem = -2
)

// Run is one finished run of one node.
type Run struct {
	// Seq counts the execution's runs from 0, and Index those of this node.
	Seq, Index int
	Node       string
	Sources    []Source
	Started    time.Time
	Took       time.Duration
	// Outputs holds each output's items, whose From names their parents.
	Outputs [][]item.Item
	// Error is set if the run failed the execution.
	Error *fault.Error
	// Handled counts the items that failed and went on through On Error.
	Handled int
	// AllFailed is true if that was every item.
	AllFailed bool
	// Redo is true if the run did some items of an earlier one again, and fed no other node.
	Redo bool
	// Released is set if those were kept items. The ones that succeeded did feed other nodes.
	Released *pb.Redo
	// Kept is set if some handled failures give a dead letter.
	Kept *pb.Kept
	// Note is what the node remembers for its next run; expressions see it as `context`.
	Note *item.Object
	// Logs are the lines that the node's code printed.
	Logs []string
	// StaticChange and CustomData are set if the run changed them.
	StaticChange *pb.StaticData
	CustomData   *item.Object
	// Link is set if the run read the resume URL.
	Link *pb.Link
	// Undo is the number of the undo that the run is part of, and SlotRun then the node's count in its operations' slots.
	Undo, SlotRun uint32
	// KeepsResults is true if the results of its operations stay in the journal.
	KeepsResults bool
	// SubNodes names those that ran for it.
	SubNodes []string
}

// Runs are an execution's finished node runs. The zero value is empty.
// Reads may run side by side, but not beside Add.
type Runs struct {
	all       []*Run
	byNode    map[string][]*Run
	bySubNode map[string][]*Run

	mu       sync.Mutex
	ancestry map[ancestryKey]ancestry
}

// Add appends a run and numbers it.
func (r *Runs) Add(run *Run) {
	if r.byNode == nil {
		r.byNode = map[string][]*Run{}
	}
	run.Seq, run.Index = len(r.all), len(r.byNode[run.Node])
	r.all = append(r.all, run)
	r.byNode[run.Node] = append(r.byNode[run.Node], run)
	for _, name := range run.SubNodes {
		if r.bySubNode == nil {
			r.bySubNode = map[string][]*Run{}
		}
		r.bySubNode[name] = append(r.bySubNode[name], run)
	}
}

// Calling returns the runs for which a sub-node ran.
func (r *Runs) Calling(subNode string) []*Run { return r.bySubNode[subNode] }

// First returns the first count runs as Runs of their own.
func (r *Runs) First(count int) *Runs {
	first := &Runs{}
	for _, run := range r.all[:count] {
		first.Add(run)
	}
	return first
}

// All returns every run in order.
func (r *Runs) All() []*Run { return r.all }

// Of returns one node's runs in order.
func (r *Runs) Of(node string) []*Run { return r.byNode[node] }

// Last returns the latest run, or nil.
func (r *Runs) Last() *Run {
	if len(r.all) == 0 {
		return nil
	}
	return r.all[len(r.all)-1]
}

// Result returns what the execution gives its caller: the first output of its last node.
func (r *Runs) Result() []item.Item {
	if last := r.lastCounted(); last != nil {
		return r.Input(Source{Run: last.Seq})
	}
	return nil
}

// counts reports whether a run can be part of the result: a redo is, only if it released items.
func (r *Run) counts() bool { return !r.Redo || r.Released != nil }

// lastCounted returns the latest run that counts, or nil.
func (r *Runs) lastCounted() *Run {
	for _, run := range slices.Backward(r.all) {
		if run.counts() {
			return run
		}
	}
	return nil
}

// ResultOfAllRuns is Result for every run of the last node, in order.
func (r *Runs) ResultOfAllRuns() []item.Item {
	last := r.lastCounted()
	if last == nil {
		return nil
	}
	var items []item.Item
	for _, run := range r.Of(last.Node) {
		if run.counts() {
			items = append(items, r.Input(Source{Run: run.Seq})...)
		}
	}
	return items
}

// At returns the item at an address.
func (r *Runs) At(ref item.Ref) item.Item { return r.all[ref.Run].Outputs[ref.Output][ref.Index] }

// Count returns how many items a source holds.
func (r *Runs) Count(source Source) int {
	switch {
	case source.Run == OneEmptyItem:
		return 1
	case source.Run == NoData || source.Output >= len(r.all[source.Run].Outputs):
		return 0
	}
	return len(r.all[source.Run].Outputs[source.Output])
}

// Input returns a source's items as a node receives them: each with its own address as From.
func (r *Runs) Input(source Source) []item.Item { return r.InputRange(source, 0, r.Count(source)) }

// InputRange is Input for the items from start up to end, and costs no more than those.
func (r *Runs) InputRange(source Source, start, end int) []item.Item {
	if end = min(end, r.Count(source)); start >= end {
		return nil
	}
	if source.Run == OneEmptyItem {
		return []item.Item{item.Empty()}
	}
	items, refs := make([]item.Item, end-start), make([]item.Ref, end-start)
	for i := range items {
		refs[i] = item.Ref{Run: int32(source.Run), Output: int32(source.Output), Index: int32(start + i)}
		items[i] = r.At(refs[i])
		items[i].From = refs[i : i+1 : i+1]
	}
	return items
}
