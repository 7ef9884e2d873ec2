package api

import (
	"fmt"
	"net/http"

	"github.com/belay-engine/belay/pkg/execution"
	"github.com/belay-engine/belay/pkg/history"
	"github.com/belay-engine/belay/pkg/item"
	"github.com/belay-engine/belay/pkg/pb"
)

const pageSize = 100

func (a *api) listExecutions(r *http.Request) (any, error) {
	query := r.URL.Query()
	filter := history.Filter{WorkflowID: query.Get("workflowId")}
	if cursor := query.Get("cursor"); cursor != "" {
		if _, err := fmt.Sscanf(cursor, "%d.%d", &filter.After.Time, &filter.After.ID); err != nil {
			return nil, badRequest("the cursor is not one that this API gave")
		}
	}
	page, err := a.History.List(r.Context(), filter, pageSize)
	if err != nil {
		return nil, err
	}
	rows := make(item.Array, len(page.Summaries))
	for i, summary := range page.Summaries {
		record := &pb.Record{Summary: summary}
		if query.Get("includeData") == "true" {
			if record, err = a.History.Get(r.Context(), summary.Id, true); err != nil {
				return nil, err
			}
		}
		if rows[i], err = executionBody(record); err != nil {
			return nil, err
		}
	}
	body := item.NewObject(2).Set("data", rows).Set("nextCursor", item.Null{})
	if page.Next != (history.Position{}) {
		body.SetText("nextCursor", fmt.Sprintf("%d.%d", page.Next.Time, page.Next.ID))
	}
	return body, nil
}

func (a *api) getExecution(r *http.Request) (any, error) {
	id, err := execution.ParseID(r.PathValue("id"))
	if err != nil {
		return nil, badRequest("%v", err)
	}
	record, err := a.History.Get(r.Context(), id, r.URL.Query().Get("includeData") == "true")
	if err != nil {
		return nil, err
	}
	return executionBody(record)
}

func executionBody(record *pb.Record) (*item.Object, error) {
	s := record.Summary
	body := item.NewObject(8).SetText("id", execution.FormatID(s.Id)).Set("finished", item.Bool(s.Status == pb.Status_STATUS_SUCCESS)).
		SetText("mode", s.Mode).SetText("status", s.Status.Name()).Set("startedAt", timestamp(s.Started)).Set("stoppedAt", timestamp(s.Stopped)).
		SetText("workflowId", s.WorkflowId).Set("waitTill", timestamp(s.WaitTill))
	if record.Journal == nil {
		return body, nil
	}
	// Without the keyring, secrets stay masked.
	state, err := execution.Load(record.Journal, nil)
	if err != nil {
		return nil, err
	}
	return body.Set("data", item.NewObject(1).Set("resultData", resultData(state))), nil
}
