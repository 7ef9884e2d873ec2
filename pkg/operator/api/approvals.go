package api

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/operator"
	"github.com/belay-engine/belay/pkg/operator/access"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/history"
)

// listApprovals never divides an execution's calls between pages, as those that are answered meanwhile would shift the rest.
func (a *api) listApprovals(r *http.Request) (page client.Page[client.Approval], err error) {
	filter, badFilter := queryFilter(r, "since", "until")
	at, badCursor := readCursor(r)
	if err := cmp.Or(badFilter, badCursor); err != nil {
		return page, err
	}
	page.Data = []client.Approval{}
	filter.Statuses, filter.AwaitsApproval, filter.After = []pb.Status{pb.Status_STATUS_RUNNING, pb.Status_STATUS_WAITING}, true, at.position()
	asking, err := a.History.Open(r.Context(), filter, at.Limit+1)
	var last history.Position
	for i, execution := range asking {
		if i == at.Limit || len(page.Data) >= at.Limit {
			page.NextCursor = at.after(last)
			break
		}
		questions, err := a.Questions(r.Context(), execution.Id)
		if err != nil && !errors.Is(err, history.ErrNotFound) { // it may have been deleted since it was listed
			return page, err
		}
		page.Data, last = append(page.Data, view.Each(questions, approvalBody)...), history.Position{Time: execution.Started, ID: execution.Id}
	}
	return page, err
}

func approvalBody(q operator.Question) client.Approval { return view.Approval(q.Execution, q.Call) }

func (a *api) getApproval(r *http.Request) (body client.Approval, err error) {
	question, err := a.Question(r.Context(), r.PathValue("id"))
	if errors.Is(err, operator.ErrNotAsked) {
		err = refusal(http.StatusNotFound, "%v", err)
	}
	if err != nil {
		return body, err
	}
	return approvalBody(question), nil
}

func (a *api) approve(r *http.Request) (client.Decided, error) { return a.decide(r, true) }
func (a *api) decline(r *http.Request) (client.Decided, error) { return a.decide(r, false) }

func (a *api) decide(r *http.Request, approves bool) (body client.Decided, err error) {
	request, err := decodeStrictly[client.DecisionRequest](r)
	if err = cmp.Or(err, checkReason(request.Reason)); err != nil {
		return body, err
	}
	question, err := a.Question(r.Context(), r.PathValue("id"))
	if err != nil {
		return body, err
	}
	caller, _ := access.CallerOf(r.Context())
	body.Approval, body.Approved = approvalBody(question), approves
	body.Pending, err = a.Decide(r.Context(), question, operator.Decision{Approves: approves, By: caller.Name, Reason: request.Reason})
	return body, err
}
