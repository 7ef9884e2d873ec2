package api

import (
	"cmp"
	"net/http"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/operator"
	"github.com/belay-engine/belay/pkg/operator/access"
)

const maxReasonBytes = 300

func checkReason(reason string) error {
	if len(reason) > maxReasonBytes {
		return badRequest("the reason is longer than the limit of %d bytes", maxReasonBytes)
	}
	return nil
}

func (a *api) endWait(r *http.Request) (body client.WaitEnded, err error) {
	request, err := decodeStrictly[client.EndWaitRequest](r)
	if err = cmp.Or(err, checkReason(request.Reason)); err != nil {
		return body, err
	}
	caller, _ := access.CallerOf(r.Context())
	end := operator.WaitEnd{Node: request.Node, By: caller.Name, Reason: request.Reason}
	if request.Query != nil {
		if end.Query, err = objectOf("query", request.Query); err != nil {
			return body, err
		}
	}
	if request.Body != nil {
		if end.Body, err = item.Parse(string(request.Body)); err != nil {
			return body, badRequest("body: %v", err)
		}
	}
	record, err := a.findExecution(r, true)
	if err != nil {
		return body, err
	}
	body.ID = client.ID(record.Summary.Id)
	body.Node, body.Pending, err = a.EndWait(r.Context(), record, end)
	return body, err
}
