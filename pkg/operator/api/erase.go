package api

import (
	"net/http"

	"github.com/belay-engine/belay/pkg/client"
)

func (a *api) erase(r *http.Request) (body client.Erased, err error) {
	request, err := decodeStrictly[client.EraseRequest](r)
	if err != nil {
		return body, err
	}
	label, err := labelOf(request.Where)
	if err != nil {
		return body, err
	}
	report, err := a.eraser.Erase(r.Context(), label, request.DryRun)
	return client.Erased{
		Executions: report.Executions, DeadLetters: report.DeadLetters, Stopped: report.Stopped, InDoubt: report.InDoubt, NotUndone: report.NotUndone,
		Pending: append([]string{}, report.Pending...), Remains: append([]string{}, report.Remains...),
	}, err
}
