package delegate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/n8n"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// n8n's API cannot select executions by their content, so a search reads those that began nearest to its call.
const (
	// clockSlack is how far n8n's clock may be behind. However far it is, the newest executions are read.
	clockSlack = time.Minute
	newest     = 64
	mostListed = 10_000
	mostRead   = 256
)

// n8n may write its record of an execution just after it has answered the call.
const (
	looks        = 4
	betweenLooks = 250 * time.Millisecond
)

// search finds n8n's record of one call.
type search struct {
	*Delegator
	blueprint *blueprint
	waybill   *node.Waybill
	// helperIDs are the workflows that may have run the call, once a look has listed them.
	helperIDs []string
	// others holds the executions that are known to belong to other calls.
	others map[string]bool
}

func (c *call) newSearch(waybill *node.Waybill) *search {
	return &search{c.Delegator, &c.blueprint, waybill, nil, map[string]bool{}}
}

func isUnderWay(execution n8n.Execution) bool {
	return execution.Status == "new" || execution.Status == "running" || execution.Status == "waiting"
}

// awaitRunning reports whether the call has outlasted holdFor and is under way in n8n. It gives false once ctx ends.
func (s *search) awaitRunning(ctx context.Context) bool {
	for pause := holdFor; streams.Pause(ctx, pause); pause = min(2*pause, longestWatch) {
		if execution, err := s.look(ctx); err == nil && isUnderWay(execution) {
			return true
		}
	}
	return false
}

// lookUntil looks a few times in quick succession, until it has seen enough.
func (s *search) lookUntil(ctx context.Context, enough func(n8n.Execution, error) bool) (execution n8n.Execution, err error) {
	for look := range looks {
		streams.Pause(ctx, time.Duration(look)*betweenLooks)
		if execution, err = s.look(ctx); enough(execution, err) {
			break
		}
	}
	return execution, err
}

// look returns the call's execution, or node.ErrNoRecord. It notes the execution's id in the waybill.
func (s *search) look(ctx context.Context) (n8n.Execution, error) {
	candidates := []n8n.Execution{{ID: s.waybill.Record}}
	if s.waybill.Record == "" {
		var err error
		if candidates, err = s.candidates(ctx); err != nil {
			return n8n.Execution{}, err
		}
	}
	for _, row := range candidates {
		if s.others[row.ID] {
			continue
		}
		execution, err := s.read(ctx, row.ID)
		if err != nil && !errors.Is(err, node.ErrNoRecord) {
			return n8n.Execution{}, err
		}
		// Ids start again in an n8n that was restored, so even a known one must show the call.
		callID := callOf(execution)
		if callID == s.waybill.Call || err == nil && callID == "" && row.ID == s.waybill.Record {
			s.waybill.Record = row.ID
			return execution, nil
		}
		s.others[row.ID] = callID != ""
	}
	return n8n.Execution{}, node.ErrNoRecord
}

// read returns an execution, or node.ErrNoRecord. An n8n that is starting answers 404
// to anything, and so do some proxies while it is away, so a 404 counts only once a list has worked.
func (s *search) read(ctx context.Context, id string) (n8n.Execution, error) {
	execution, err := s.api.Execution(ctx, id)
	if !errors.Is(err, client.ErrNotFound) {
		return execution, err
	}
	if _, err := s.own(ctx, s.blueprint.slot[:slotLength]); err != nil {
		return execution, err
	}
	if execution, err = s.api.Execution(ctx, id); errors.Is(err, client.ErrNotFound) {
		return execution, node.ErrNoRecord
	}
	return execution, err
}

func (s *search) candidates(ctx context.Context) (rows []n8n.Execution, err error) {
	if s.helperIDs == nil {
		// Any version may have run it, since an upgrade or a new key gives a node another helper.
		versions, err := s.own(ctx, s.blueprint.slot[:slotLength])
		if err != nil {
			return nil, err
		}
		for _, w := range versions {
			s.helperIDs = append(s.helperIDs, w.ID)
		}
	}
	earliest := s.waybill.Sent.Add(-clockSlack)
	for _, id := range s.helperIDs {
		// Running ones come first, so that one which ends meanwhile is in either list.
		for _, status := range []string{"running", ""} {
			listed := 0
			for row, err := range s.api.Executions(ctx, id, status) {
				if err != nil {
					return nil, err
				}
				row.StartedAt = cmp.Or(row.StartedAt, s.waybill.Sent) // one that is queued has no start
				if listed++; listed > mostListed || listed > newest && row.StartedAt.Before(earliest) {
					break
				}
				rows = append(rows, row)
			}
		}
	}
	distance := func(row n8n.Execution) time.Duration { return row.StartedAt.Sub(s.waybill.Sent).Abs() }
	slices.SortStableFunc(rows, func(a, b n8n.Execution) int { return cmp.Compare(distance(a), distance(b)) })
	return rows[:min(len(rows), mostRead)], nil
}

// callOf returns the id of the call that started an execution. Until that ends, n8n keeps only what it began with.
func callOf(execution n8n.Execution) string {
	data := item.At(execution.Source, "data")
	received := outputOf(item.At(data, "resultData"), callNode)
	if start := last(item.At(data, "executionData", "nodeExecutionStack")); received == nil && item.At(start, "node", "name") == item.String(callNode) {
		received = last(last(item.At(start, "data", "main")))
	}
	return item.Text(item.At(received, "json", "headers", callHeader))
}

// outputOf returns the last item on a node's first output, or nil.
func outputOf(result item.Value, name string) item.Value {
	if outputs := item.AsArray(item.At(last(item.At(result, "runData", name)), "data", "main")); len(outputs) > 0 {
		return last(outputs[0])
	}
	return nil
}

func last(list item.Value) item.Value {
	if elements := item.AsArray(list); len(elements) > 0 {
		return elements[len(elements)-1]
	}
	return nil
}
