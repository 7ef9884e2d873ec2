package api

import (
	"net/http"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/worker/gate"
)

func (a *api) getPolicies(r *http.Request) (client.Policies, error) {
	body, file := client.Policies{Rules: []client.Rule{}}, a.Catalog.InForce().File
	if file == nil {
		return body, nil
	}
	body.Source = file.Source
	lines, err := a.Lines(r.Context())
	if err != nil {
		return body, err
	}
	for _, rule := range file.Rules {
		status, err := gate.StatusOf(r.Context(), a.Ledger, rule)
		if err != nil {
			return body, err
		}
		described := ruleBody(rule, status)
		if rule.Orders() {
			described.Executions = a.executionsBody(lines[rule.Name])
		}
		body.Rules = append(body.Rules, described)
	}
	return body, nil
}

func ruleBody(rule *policy.Rule, status gate.Status) client.Rule {
	body := client.Rule{
		Name: rule.Name, Line: rule.Line, Match: client.Match(rule.Match), Hosts: view.Each(status.Hosts, hostBody),
		Settings: view.Each(rule.Settings(), func(s policy.Setting) client.Setting { return client.Setting{Name: s.Name, Value: s.Value} }),
	}
	if rate := rule.Rate; rate != nil {
		body.Rate = &client.RateState{Calls: rate.Calls, PerMs: rate.Per.Milliseconds(), Used: status.InWindow, Waiting: status.Waiting}
	}
	if rule.Concurrency > 0 {
		body.Concurrency = &client.ConcurrencyState{Limit: rule.Concurrency, InFlight: status.InFlight}
	}
	return body
}

func hostBody(status gate.HostStatus) client.HostState {
	body := client.HostState{Host: status.Host, Breaker: client.BreakerClosed}
	if status.OpenFor > 0 {
		body.Breaker, body.ProbeAt.Time = client.BreakerOpen, time.Now().Add(status.OpenFor)
	} else if status.Tripped {
		body.Breaker = client.BreakerHalfOpen
	}
	if status.RetryAfter > 0 {
		body.RetryAt.Time = time.Now().Add(status.RetryAfter)
	}
	return body
}

func (a *api) savePolicies(r *http.Request) (client.Change, error) {
	change := client.Change{Name: policy.FileName, Action: string(catalog.Updated)}
	request, err := decodeStrictly[client.PoliciesRequest](r)
	if err != nil {
		return change, err
	}
	if request.Source == nil {
		return change, badRequest(`source must hold the policy file, or be "" to remove it`)
	}
	file, err := catalog.ReadPolicies([]byte(*request.Source))
	if err != nil {
		return change, badRequest("%v", err)
	}
	deployed, err := a.Catalog.Deployed(r.Context())
	if err != nil {
		return change, err
	}
	change.Notes = a.policyNotes(r.Context(), file, deployed)
	present := a.Catalog.InForce().File
	for _, difference := range policy.Compare(present, file) {
		change.Rules = append(change.Rules, ruleChange(difference, deployed))
	}
	switch {
	case present == nil && file.Source == "", present != nil && present.Source == file.Source:
		change.Action = string(catalog.Unchanged)
		return change, nil
	case present == nil:
		change.Action = string(catalog.Created)
	}
	if request.DryRun {
		return change, nil
	}
	return change, a.Catalog.SavePolicies(r.Context(), file)
}

func ruleChange(d policy.Difference, deployed []*workflow.Workflow) client.RuleChange {
	change := client.RuleChange{Name: d.Name, Action: d.Action, Details: d.Details}
	for _, w := range deployed {
		if nodetype.Governs(d.Before, w) && !nodetype.Governs(d.After, w) {
			change.LostBy = append(change.LostBy, client.WorkflowName{ID: w.ID, Name: w.Name})
		}
	}
	return change
}
