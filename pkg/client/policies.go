package client

import (
	"context"
	"net/http"
	"net/url"
)

// Policies is the deployed policy file, with how each rule stands across the fleet.
type Policies struct {
	// Source is empty if no file is deployed.
	Source string `json:"source"`
	Rules  []Rule `json:"rules"`
}

// Rule is one rule of the file.
type Rule struct {
	Name     string    `json:"name"`
	Line     int       `json:"line"`
	Match    Match     `json:"match"`
	Settings []Setting `json:"settings"`
	// Rate and Concurrency are set if the rule has that limit.
	Rate        *RateState        `json:"rate,omitempty"`
	Concurrency *ConcurrencyState `json:"concurrency,omitempty"`
	// Executions is set if the rule bounds executions, or keeps a schedule's apart.
	Executions *ExecutionsState `json:"executions,omitempty"`
	// Hosts are those whose breaker is not closed, or that have sent a Retry-After that still holds.
	Hosts []HostState `json:"hosts"`
}

// Match holds the patterns by which a rule selects work.
type Match struct {
	Workflows   []string `json:"workflow,omitempty"`
	Nodes       []string `json:"node,omitempty"`
	Types       []string `json:"type,omitempty"`
	Credentials []string `json:"credential,omitempty"`
	Hosts       []string `json:"host,omitempty"`
}

// Setting is one of a rule's settings, in words.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// RateState is a rate limit, the calls of its latest period, and those that wait for their turn.
type RateState struct {
	Calls   int   `json:"calls"`
	PerMs   int64 `json:"perMs"`
	Used    int   `json:"used"`
	Waiting int   `json:"waiting"`
}

// ConcurrencyState is a concurrency limit and the calls under way.
type ConcurrencyState struct {
	Limit    int `json:"limit"`
	InFlight int `json:"inFlight"`
}

// The states of a breaker. One that is half open lets a probe through.
const (
	BreakerClosed   = "closed"
	BreakerOpen     = "open"
	BreakerHalfOpen = "halfOpen"
)

// HostState is a host whose calls a rule holds back.
type HostState struct {
	Host    string `json:"host"`
	Breaker string `json:"breaker"`
	// ProbeAt is set while the breaker is open, and RetryAt while a Retry-After holds.
	ProbeAt Time `json:"probeAt"`
	RetryAt Time `json:"retryAt"`
}

// PoliciesRequest replaces the policy file. An empty source removes it.
type PoliciesRequest struct {
	Source *string `json:"source"`
	DryRun bool    `json:"dryRun,omitempty"`
}

// RuleChange is what a new policy file does to one rule.
type RuleChange struct {
	Name string `json:"name"`
	// Action is added, changed or removed.
	Action  string   `json:"action"`
	Details []string `json:"details"`
	// LostBy are the deployed workflows that the rule governed, and no longer does.
	LostBy []WorkflowName `json:"lostBy,omitempty"`
}

// WorkflowName names a workflow.
type WorkflowName struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Policies returns the deployed rules.
func (c *Client) Policies(ctx context.Context) (Policies, error) {
	return call[Policies](ctx, c, http.MethodGet, "/policies", nil)
}

// SavePolicies replaces the policy file, unless it has a mistake.
func (c *Client) SavePolicies(ctx context.Context, request PoliciesRequest) (Change, error) {
	return call[Change](ctx, c, http.MethodPut, "/policies", request)
}

// The kinds of pause.
const (
	PauseWorkflow   = "workflow"
	PauseHost       = "host"
	PauseCredential = "credential"
	PauseType       = "type"
)

// EveryWorkflow is the target of a pause that holds all workflows.
const EveryWorkflow = "*"

// Pause holds a workflow's work, or the calls to a host.
type Pause struct {
	Kind string `json:"kind"`
	// Target is a workflow's id or a host, and Name that workflow's name.
	Target string `json:"target"`
	Name   string `json:"name,omitempty"`
	Reason string `json:"reason,omitempty"`
	Since  Time   `json:"since"`
}

// PauseRequest is the body of a request to pause.
type PauseRequest struct {
	Reason string `json:"reason,omitempty"`
}

// Resumed is a pause that has been lifted.
type Resumed struct {
	Pause
	// Executions counts those that it held. They go on at Rate, the last at FinishesAt.
	Executions int    `json:"executions"`
	Rate       string `json:"rate"`
	FinishesAt Time   `json:"finishesAt"`
}

func pausePath(kind, target string) string { return "/pauses/" + kind + "/" + url.PathEscape(target) }

// Pauses returns the pauses in force, oldest first.
func (c *Client) Pauses(ctx context.Context) ([]Pause, error) {
	page, err := call[Page[Pause]](ctx, c, http.MethodGet, "/pauses", nil)
	return page.Data, err
}

// Pause pauses a workflow or a host. Pausing twice changes nothing but the reason.
func (c *Client) Pause(ctx context.Context, kind, target, reason string) (Pause, error) {
	return call[Pause](ctx, c, http.MethodPost, pausePath(kind, target), PauseRequest{reason})
}

// Resume lifts a pause. Rate is in executions, such as "10/s", or empty for the server's default.
func (c *Client) Resume(ctx context.Context, kind, target, rate string) (Resumed, error) {
	return call[Resumed](ctx, c, http.MethodDelete, pausePath(kind, target)+"?"+queryOf(map[string]string{"rate": rate}).Encode(), nil)
}
