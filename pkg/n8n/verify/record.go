package verify

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n"
)

// record is what n8n kept of an execution.
type record struct {
	workflow *workflow.Workflow
	// runs are in order, the trigger's first, without those of sub-nodes.
	runs      []recordedRun
	pinned    *item.Object
	succeeded bool
}

type recordedRun struct {
	node    string
	index   int
	started time.Time
	entry   item.Value
}

func readRecord(past n8n.Execution) (*record, error) {
	if !Ended(past) {
		return nil, fmt.Errorf("its status is %s", past.Status)
	}
	data := past.Source.Get("data")
	if item.Truthy(item.At(data, "startData", "destinationNode")) {
		return nil, errors.New("it ran only part of the workflow")
	}
	w, err := workflow.FromValue(past.Source.Get("workflowData"))
	if err != nil {
		return nil, fmt.Errorf("its workflow cannot be read: %w", err)
	}
	r := &record{workflow: w, pinned: item.AsObject(item.At(data, "resultData", "pinData")), succeeded: past.Status == "success"}
	for name, entries := range item.AsObject(item.At(data, "resultData", "runData")).All() {
		n := w.Node(name)
		if n == nil || n.IsSubNode() {
			continue
		}
		for _, entry := range item.AsArray(entries) {
			r.runs = append(r.runs, recordedRun{name, int(whole(entry, "executionIndex")), time.UnixMilli(whole(entry, "startTime")), entry})
		}
	}
	if len(r.runs) < 2 {
		return nil, errors.New("n8n kept no run of a node after the trigger")
	}
	sortRuns(r.runs)
	// A record of Belay's own ends with the branches of its undos, to which no wire leads.
	for _, undo := range item.AsArray(past.Source.Get("undos")) {
		branch := item.Text(item.At(undo, "by"))
		if at := slices.IndexFunc(r.runs, func(run recordedRun) bool { return run.node == branch }); at > 0 {
			r.runs = r.runs[:at]
		}
	}
	return r, nil
}

// Ended reports whether an execution came to its own end, so that its record is whole.
func Ended(past n8n.Execution) bool { return past.Status == "success" || past.Status == "error" }

// sortRuns goes by the clock where n8n's count has repeats: a retry starts it again, and old releases have none.
func sortRuns(runs []recordedRun) {
	slices.SortStableFunc(runs, func(a, b recordedRun) int { return cmp.Compare(a.index, b.index) })
	for i := 1; i < len(runs); i++ {
		if runs[i].index == runs[i-1].index {
			slices.SortStableFunc(runs, func(a, b recordedRun) int { return a.started.Compare(b.started) })
			return
		}
	}
}

// whole returns a field that holds a whole number, or 0.
func whole(object item.Value, key string) int64 {
	n, _ := item.At(object, key).(item.Number)
	return int64(n)
}

// asRun gives a recorded run Belay's form, as the next of runs.
func (r recordedRun) asRun(sources []journal.Source, runs *journal.Runs) *journal.Run {
	run := &journal.Run{Node: r.node, Sources: sources, Started: r.started}
	if failure := item.At(r.entry, "error"); !item.IsMissing(failure) && item.IsMissing(item.At(r.entry, "data")) {
		run.Error = fault.New(fault.NodeFailed, "%s", item.Text(item.At(failure, "message")))
		return run
	}
	for _, output := range item.AsArray(item.At(r.entry, "data", "main")) {
		var items []item.Item
		for _, it := range item.AsArray(output) {
			items = append(items, item.Item{
				JSON: item.At(it, "json"), Files: readFiles(item.At(it, "binary")), From: readLineage(item.At(it, "pairedItem"), sources, runs),
			})
		}
		run.Outputs = append(run.Outputs, items)
	}
	return run
}

// readFiles leaves out the content of a file that n8n keeps in a store, which its API does not serve.
func readFiles(binary item.Value) (files item.Files) {
	for property, description := range item.AsObject(binary).All() {
		file := item.File{Property: property, Meta: item.AsObject(description).Clone()}
		if content, err := base64.StdEncoding.DecodeString(file.Meta.Text("data")); err == nil && !file.Meta.Has("id") {
			file.Data = content
		}
		file.Meta.Delete("data")
		files = append(files, file)
	}
	return files
}

func lacksContent(file item.File) bool { return file.Data == nil && file.Meta.Has("id") }

// readLineage takes a pairing or a list of them, and drops those that lead nowhere.
func readLineage(paired item.Value, sources []journal.Source, runs *journal.Runs) (from []item.Ref) {
	pairings, isList := paired.(item.Array)
	if !isList && !item.IsMissing(paired) {
		pairings = item.Array{paired}
	}
	for _, pairing := range pairings {
		index := int(whole(pairing, "item"))
		if bare, ok := pairing.(item.Number); ok {
			index = int(bare)
		}
		if source := sourceOf(pairing, sources, runs); source.Run >= 0 && source.Output >= 0 && index >= 0 && index < runs.Count(source) {
			from = append(from, item.Ref{Run: int32(source.Run), Output: int32(source.Output), Index: int32(index)})
		}
	}
	return from
}

func sourceOf(pairing item.Value, sources []journal.Source, runs *journal.Runs) journal.Source {
	if other := item.AsObject(item.At(pairing, "sourceOverwrite")); other != nil {
		candidates, at := runs.Of(other.Text("previousNode")), int(whole(other, "previousNodeRun"))
		if at >= 0 && at < len(candidates) {
			return journal.Source{Run: candidates[at].Seq, Output: int(whole(other, "previousNodeOutput"))}
		}
	} else if input := int(whole(pairing, "input")); input >= 0 && input < len(sources) {
		return sources[input]
	}
	return journal.Source{Run: journal.NoData}
}
