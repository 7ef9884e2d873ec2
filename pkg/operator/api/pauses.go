package api

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
)

const defaultResumeRate = "100/s"

func (a *api) pauseBody(pause *pb.Pause) client.Pause {
	body := client.Pause{Reason: pause.GetReason(), Since: view.Time(pause.GetSince())}
	if body.Kind, body.Target = policy.SplitPauseKey(pause.GetKey()); body.Kind == policy.PauseWorkflow {
		stored, _ := a.Catalog.Workflow(body.Target) // it may have been deleted since
		body.Name = stored.GetName()
	}
	if body.Kind == policy.PauseWorkflow && body.Target == policy.EveryWorkflow {
		body.Name = "every workflow"
	}
	return body
}

func (a *api) listPauses(*http.Request) (client.Page[client.Pause], error) {
	inForce := slices.DeleteFunc(slices.Clone(a.Catalog.Pauses()), func(pause *pb.Pause) bool { return pause.Resumed != 0 })
	return client.Page[client.Pause]{Data: view.Each(inForce, a.pauseBody)}, nil
}

func pauseKey(r *http.Request) (string, error) {
	kind, target := r.PathValue("kind"), r.PathValue("target")
	switch kind {
	case policy.PauseWorkflow, policy.PauseCredential, policy.PauseType:
		return policy.PauseKey(kind, target), nil
	case policy.PauseHost:
		host, err := policy.ParseHost(target)
		if err != nil {
			return "", badRequest("%v", err)
		}
		return policy.PauseKey(kind, host), nil
	}
	return "", badRequest("a workflow, a host, a credential or a type of node can be paused, not a %q", kind)
}

func (a *api) pause(r *http.Request) (body client.Pause, err error) {
	key, err := pauseKey(r)
	if err != nil {
		return body, err
	}
	request, err := decodeStrictly[client.PauseRequest](r)
	if err != nil {
		return body, err
	}
	if kind, target := policy.SplitPauseKey(key); kind == policy.PauseWorkflow && target != policy.EveryWorkflow {
		if _, err := a.Catalog.Workflow(target); err != nil {
			return body, err
		}
	}
	pause, err := a.Catalog.Pause(r.Context(), key, request.Reason)
	return a.pauseBody(pause), err
}

func (a *api) resume(r *http.Request) (body client.Resumed, err error) {
	key, err := pauseKey(r)
	if err != nil {
		return body, err
	}
	rate, err := policy.ParseRate(cmp.Or(r.URL.Query().Get("rate"), defaultResumeRate))
	if err != nil {
		return body, badRequest("%v", err)
	}
	spacing := rate.Per / time.Duration(rate.Calls)
	if spacing > time.Hour {
		return body, badRequest("the rate must be at least 1/h, not %s", rate)
	}
	pause, held, err := a.LiftPause(r.Context(), key, spacing)
	finishes := client.Time{Time: time.Now().Add(time.Duration(max(held-1, 0)) * spacing)}
	return client.Resumed{Pause: a.pauseBody(pause), Executions: held, Rate: rate.String(), FinishesAt: finishes}, err
}
