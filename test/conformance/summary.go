package conformance

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/pkg/model/item"
)

// Summary reduces an execution from the API to what the cases compare. Its
// "nodes" maps a name to its runs, a run to its outputs, and an output to its items.
func Summary(execution *item.Object) *item.Object {
	type nodeRun struct {
		index item.Number
		name  string
	}
	result := item.At(execution, "data", "resultData")
	runData := item.AsObject(item.At(result, "runData"))
	var all []nodeRun
	nodes := item.NewObject(runData.Len())
	for _, name := range slices.Sorted(slices.Values(runData.Keys())) {
		runs := item.Array{}
		for _, run := range item.AsArray(runData.Get(name)) {
			index, _ := item.At(run, "executionIndex").(item.Number)
			all, runs = append(all, nodeRun{index, name}), append(runs, outputs(run))
		}
		nodes.Set(name, runs)
	}
	slices.SortStableFunc(all, func(a, b nodeRun) int { return cmp.Compare(a.index, b.index) })
	order := item.Array{}
	for _, run := range all {
		order = append(order, item.String(run.name))
	}
	return item.NewObject(6).Set("status", execution.Get("status")).Set("mode", execution.Get("mode")).
		Set("lastNode", orNull(item.At(result, "lastNodeExecuted"))).Set("error", orNull(item.At(result, "error", "message"))).
		Set("order", order).Set("nodes", nodes)
}

func orNull(value item.Value) item.Value {
	if value == nil {
		return item.Null{}
	}
	return value
}

// outputs leaves out the empty outputs at the end.
func outputs(run item.Value) item.Array {
	all, used := item.Array{}, 0
	for _, output := range item.AsArray(item.At(run, "data", "main")) {
		items := item.Array{}
		for _, it := range item.AsArray(output) {
			items = append(items, item.At(it, "json"))
		}
		if all = append(all, items); len(items) > 0 {
			used = len(all)
		}
	}
	return all[:used]
}

// describeCalls sorts the calls, because items are sent side by side, and numbers their distinct idempotency keys.
func describeCalls(seen *item.Object, calls []standin.Call, began time.Time) {
	var fromFirst, fromStart time.Duration
	if len(calls) > 0 {
		last := calls[len(calls)-1].At
		fromFirst, fromStart = last.Sub(calls[0].At), last.Sub(began)
	}
	seen.Set("atLeastSeconds", item.Number(fromFirst.Seconds()))
	// Batches are due at times from the node's start, so a late first call says nothing about them.
	seen.Set("atLeastSecondsFromStart", item.Number(fromStart.Seconds()))
	slices.SortStableFunc(calls, func(a, b standin.Call) int { return strings.Compare(sortKey(a.Request), sortKey(b.Request)) })
	requests, numbers := item.Array{}, item.Array{}
	known := map[string]item.Value{"": item.Null{}}
	for _, call := range calls {
		if known[call.IdempotencyKey] == nil {
			known[call.IdempotencyKey] = item.Number(len(known))
		}
		requests, numbers = append(requests, call.Request), append(numbers, known[call.IdempotencyKey])
	}
	seen.Set("calls", requests).Set("idempotencyKeys", numbers)
}

// sortKey is JSON in ASCII with sorted keys, by which the recordings are ordered.
func sortKey(value item.Value) string {
	var parts []string
	switch value := value.(type) {
	case item.String:
		return strconv.QuoteToASCII(string(value))
	case item.Array:
		for _, element := range value {
			parts = append(parts, sortKey(element))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case *item.Object:
		for _, key := range slices.Sorted(slices.Values(value.Keys())) {
			parts = append(parts, strconv.QuoteToASCII(key)+":"+sortKey(value.Get(key)))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return item.JSON(value)
}
