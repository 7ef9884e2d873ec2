package api

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/history"
)

// pageBytes ends a page early once its executions' journals are this large.
const pageBytes = 64 << 20

// statusesNamed gives an empty list for a status that n8n has and Belay never gives.
func statusesNamed(name client.Status) ([]pb.Status, error) {
	switch name {
	case "":
		return []pb.Status{pb.Status_STATUS_NEW, pb.Status_STATUS_WAITING, pb.Status_STATUS_SUCCESS, pb.Status_STATUS_ERROR, pb.Status_STATUS_CANCELED}, nil
	case client.Queued, "queued":
		return []pb.Status{pb.Status_STATUS_NEW}, nil
	case "crashed", "unknown":
		return []pb.Status{}, nil
	}
	for status := pb.Status_STATUS_RUNNING; status <= pb.Status_STATUS_CANCELED; status++ {
		if status.Name() == string(name) {
			return []pb.Status{status}, nil
		}
	}
	return nil, badRequest("status must be new, running, waiting, success, error or canceled, not %q", name)
}

// wantsData gives no data to a caller that asks for it redacted, since items also show in errors and logs. Belay has no size limit to ignore.
func wantsData(r *http.Request) (bool, error) {
	included, _, badInclude := queryFlag(r, "includeData")
	redacted, _, badRedact := queryFlag(r, "redactExecutionData")
	_, _, badIgnore := queryFlag(r, "ignoreDataSizeLimit")
	return included && !redacted, cmp.Or(badInclude, badRedact, badIgnore)
}

func (a *api) listExecutions(r *http.Request) (page client.Page[client.Execution], err error) {
	ctx := r.Context()
	filter, badFilter := queryFilter(r, "startedAfter", "startedBefore")
	statuses, badStatus := statusesNamed(client.Status(r.URL.Query().Get("status")))
	withData, badFlag := wantsData(r)
	at, badCursor := readCursor(r)
	if err := cmp.Or(badFilter, badStatus, badFlag, badCursor); err != nil {
		return page, err
	}
	filter.Statuses, filter.After = statuses, at.position()
	if query := r.URL.Query(); query.Has("where") && query.Get("status") == "" {
		filter.Statuses = nil // whoever looks for an order wants it also while it runs
	}
	found, err := a.History.List(ctx, filter, at.Limit)
	if err != nil {
		return page, err
	}
	page = client.Page[client.Execution]{Data: []client.Execution{}, NextCursor: at.after(found.Next)}
	size := 0
	for i, summary := range found.Summaries {
		record := &pb.Record{Summary: summary}
		if withData {
			if record, err = a.History.Get(ctx, summary.Id, true); errors.Is(err, history.ErrNotFound) {
				continue // deleted since it was listed
			} else if err != nil {
				return page, err
			}
		}
		body, err := a.reader().Execution(ctx, record)
		if err != nil {
			return page, err
		}
		if summary.Status.Ended() {
			body.RetrySuccessID = client.ID(a.History.SuccessfulReplay(summary.Id))
		}
		page.Data = append(page.Data, body)
		if size += len(record.Journal); size > pageBytes && i+1 < len(found.Summaries) {
			page.NextCursor = at.after(history.Position{Time: summary.Started, ID: summary.Id})
			break
		}
	}
	return page, nil
}

func (a *api) findExecution(r *http.Request, withJournal bool) (*pb.Record, error) {
	id, err := pathID(r)
	if err != nil {
		return nil, err
	}
	return a.History.Get(r.Context(), id, withJournal)
}

func (a *api) getExecution(r *http.Request) (body client.Execution, err error) {
	withData, err := wantsData(r)
	if err != nil {
		return body, err
	}
	record, err := a.findExecution(r, withData)
	if err != nil {
		return body, err
	}
	// The index may not yet have a replay that has just ended.
	next, err := a.History.Begun(r.Context(), journal.ReplayID(record.Summary.Origin, record.Summary.Replay+1), false)
	if err != nil && !errors.Is(err, history.ErrNotFound) {
		return body, err
	}
	body, err = a.reader().Execution(r.Context(), record)
	if next.GetSummary().GetStatus() == pb.Status_STATUS_SUCCESS {
		body.RetrySuccessID = client.ID(next.Summary.Id)
	}
	return body, err
}

// deletedExecution has a number for an id, as n8n's answer does.
type deletedExecution struct {
	ID uint64 `json:"id"`
	client.Execution
}

func (a *api) deleteExecution(r *http.Request) (body deletedExecution, err error) {
	ctx := r.Context()
	record, err := a.findExecution(r, false)
	if err != nil {
		return body, err
	}
	summary := record.Summary
	if summary.Status == pb.Status_STATUS_WAITING || summary.Status == pb.Status_STATUS_NEW {
		if err := a.Stop(ctx, summary, engine.Stop{}); err != nil {
			return body, err
		}
		a.AwaitStopped(ctx, summary)
	}
	return deletedExecution{summary.Id, view.Execution(summary)}, a.eraser.Delete(ctx, summary.Id)
}

func (a *api) stopExecution(r *http.Request) (body client.Execution, err error) {
	request, err := decodeStrictly[client.StopRequest](r)
	if err != nil {
		return body, err
	}
	record, err := a.findExecution(r, false)
	if err != nil {
		return body, err
	}
	if err := a.Stop(r.Context(), record.Summary, engine.Stop{Keep: request.DeadLetter, Undo: request.Undo}); err != nil {
		return body, err
	}
	a.AwaitStopped(r.Context(), record.Summary)
	return a.getExecution(r)
}

func (a *api) stopExecutions(r *http.Request) (body client.Stopped, err error) {
	request, err := decodeSelecting[client.StopAllRequest](r)
	if err != nil {
		return body, err
	}
	if len(request.Status) == 0 {
		return body, badRequest("status must list some of queued, running and waiting")
	}
	filter, err := filterOf(client.Filter{
		WorkflowID: request.WorkflowID, VersionID: request.VersionID, Where: request.Where, Since: request.StartedAfter, Until: request.StartedBefore,
	})
	if err != nil {
		return body, err
	}
	if filter.WorkflowID == "all" {
		filter.WorkflowID = ""
	}
	filter.Statuses = []pb.Status{}
	for _, name := range request.Status {
		statuses, err := statusesNamed(name)
		if err != nil || len(statuses) > 0 && statuses[len(statuses)-1].Ended() {
			return body, badRequest("status must list some of queued, running and waiting, not %q", name)
		}
		filter.Statuses = append(filter.Statuses, statuses...)
	}
	if slices.Contains(filter.Statuses, pb.Status_STATUS_RUNNING) { // one that is queued is about to be
		filter.Statuses = append(filter.Statuses, pb.Status_STATUS_NEW)
	}
	if request.DryRun {
		open, err := a.Stoppable(r.Context(), filter)
		return client.Stopped{Stopped: len(open)}, err
	}
	count, err := a.StopSelected(r.Context(), filter, engine.Stop{Keep: request.DeadLetter == nil || *request.DeadLetter, Undo: request.Undo})
	return client.Stopped{Stopped: count}, err
}

func (a *api) reader() view.Reader { return view.Reader{Catalog: a.Catalog, Settled: a.Settled} }
