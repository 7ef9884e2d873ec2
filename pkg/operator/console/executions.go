package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/history"
)

// statusOption is a value of the status filter, and what it selects.
type statusOption struct {
	option
	statuses []pb.Status
	handled  *bool
}

func statusOptions() []statusOption {
	return []statusOption{
		{option{"error", "Failed"}, []pb.Status{pb.Status_STATUS_ERROR}, nil},
		{option{"handled", "Handled"}, []pb.Status{pb.Status_STATUS_SUCCESS}, new(true)},
		{option{"success", "Succeeded"}, []pb.Status{pb.Status_STATUS_SUCCESS}, new(false)},
		{option{"canceled", "Canceled"}, []pb.Status{pb.Status_STATUS_CANCELED}, nil},
		{option{"new", "Queued"}, []pb.Status{pb.Status_STATUS_NEW}, nil},
		{option{"running", "Running"}, []pb.Status{pb.Status_STATUS_RUNNING}, nil},
		{option{"waiting", "Waiting"}, []pb.Status{pb.Status_STATUS_WAITING}, nil},
	}
}

func executionFilterOf(query url.Values) (history.Filter, error) {
	filter, err := filterOf(query)
	if query.Get("by") == "end" {
		filter.EndedSince, filter.EndedUntil, filter.Since, filter.Until = filter.Since, filter.Until, 0, 0
	}
	filter.PausedBy = query.Get("pause")
	status := query.Get("status")
	if err != nil || status == "" {
		return filter, err
	}
	for _, known := range statusOptions() {
		if known.Value == status {
			filter.Statuses, filter.Handled = known.statuses, known.handled
			return filter, nil
		}
	}
	return filter, badAddress("no execution has the status %.60q", status)
}

type executionList struct {
	listing[client.Execution]
	Total history.Count
	// By says whether the range bounds the start or the end.
	By choice
}

func (c *console) executions(r *http.Request) (page, error) {
	ctx, query := r.Context(), r.URL.Query()
	filter, err := executionFilterOf(query)
	if err != nil {
		return page{}, err
	}
	found, err := c.History.List(ctx, filter, rowsShown)
	if err != nil {
		return page{}, err
	}
	if isPastEnd(filter, found) {
		return firstPage(r), nil
	}
	causes, causesErr := c.History.ExecutionCauses(ctx, filter.WorkflowID)
	statuses := view.Each(statusOptions(), func(s statusOption) option { return s.option })
	choices := slices.Insert(c.filterChoices(filter, causes), 0, choiceOf("status", "Status", query.Get("status"), statuses))
	if filter.PausedBy != "" {
		choices = append(choices, choiceOf("pause", "Pause", filter.PausedBy, []option{{filter.PausedBy, "Held by the pause"}}))
	}
	list := executionList{
		listing: listingOf(found, view.Execution, choices), Total: history.Count{Found: len(found.Summaries)},
		By: choice{"by", "The range bounds", []option{{"", "Started"}, {"end", "Ended"}}, query.Get("by")},
	}
	if hasOtherPages := list.Older != "" || filter.After != (history.Position{}); hasOtherPages {
		filter.After = history.Position{}
		list.Total, err = c.History.Count(ctx, filter)
	}
	return page{template: "executions", Section: "executions", Title: "Executions", Data: list}, cmp.Or(causesErr, err)
}
