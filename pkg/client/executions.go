package client

import (
	"context"
	"encoding/json"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Status is where an execution stands.
type Status string

// The statuses that Belay gives.
const (
	Queued   Status = "new"
	Running  Status = "running"
	Waiting  Status = "waiting"
	Success  Status = "success"
	Failed   Status = "error"
	Canceled Status = "canceled"
)

// Ended reports whether the status is final.
func (s Status) Ended() bool { return s == Success || s == Failed || s == Canceled }

// Execution is one pass through a workflow.
type Execution struct {
	ID ID `json:"id"`
	// Finished is true only on success.
	Finished          bool   `json:"finished"`
	Mode              string `json:"mode"`
	RetryOf           ID     `json:"retryOf"`
	RetrySuccessID    ID     `json:"retrySuccessId"`
	Status            Status `json:"status"`
	CreatedAt         Time   `json:"createdAt"`
	StartedAt         Time   `json:"startedAt"`
	StoppedAt         Time   `json:"stoppedAt"`
	DeletedAt         Time   `json:"deletedAt"`
	WaitTill          Time   `json:"waitTill"`
	WorkflowID        string `json:"workflowId"`
	WorkflowVersionID string `json:"workflowVersionId"`
	StoredAt          string `json:"storedAt"`
	// TracingContext is nil unless the execution's trace was sampled.
	TracingContext *TracingContext `json:"tracingContext"`

	// n8n has these, and Belay leaves them empty.
	DeduplicationKey       *string `json:"deduplicationKey"`
	UsedPrivateCredentials bool    `json:"usedPrivateCredentials"`

	WorkflowName string `json:"workflowName"`
	Labels       Labels `json:"labels,omitempty"`
	// OriginID is the first execution of the replay chain, and the id of the chain's dead letter.
	OriginID ID `json:"originId"`
	ParentID ID `json:"parentId"`
	// HandlerID is the error workflow's execution for this one, and HandlerOf the reverse.
	HandlerID      ID     `json:"handlerId"`
	HandlerOf      ID     `json:"handlerOf"`
	HandlerProblem string `json:"handlerProblem,omitempty"`
	// Handled counts the items that failed and went on through On Error, and InDoubt the writes in doubt.
	Handled int `json:"handled"`
	InDoubt int `json:"inDoubt"`
	// Undone counts the writes that were taken back, and NotUndone the undos that failed.
	Undone    int `json:"undone,omitempty"`
	NotUndone int `json:"notUndone,omitempty"`
	// PausedBy is the pause that holds it: "workflow" or "host", a space, and its target.
	PausedBy string `json:"pausedBy,omitempty"`
	// AwaitingApproval counts its tools' calls that wait for an operator.
	AwaitingApproval int `json:"awaitingApproval,omitempty"`
	// WaitsFor is set while a new execution waits for its turn under a rule.
	WaitsFor *WaitsFor `json:"waitsFor,omitempty"`
	// Node, Code and Message say why it failed, or what is in doubt.
	Node    string `json:"node,omitempty"`
	Code    string `json:"code,omitempty"`
	Message string `json:"message,omitempty"`

	// Details is nil unless data was asked for and is kept.
	*Details
}

// Labels are the values by which an execution can be found, by name.
type Labels map[string]string

// String lists them by name, each in the form that a filter's Where takes.
func (l Labels) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(l)) {
		pairs = append(pairs, name+"="+l[name])
	}
	return strings.Join(pairs, " ")
}

// TracingContext names an execution's span.
type TracingContext struct {
	// Traceparent has the form of the W3C header, and TraceID is the part of it to search for.
	Traceparent string `json:"traceparent"`
	TraceID     string `json:"traceId"`
}

// Details is what happened in an execution.
type Details struct {
	Data            Data             `json:"data"`
	WorkflowData    json.RawMessage  `json:"workflowData"`
	CustomData      json.RawMessage  `json:"customData"`
	JSONSizeBytes   int              `json:"jsonSizeBytes"`
	Attempts        []Attempt        `json:"attempts"`
	HandledFailures []HandledFailure `json:"handledFailures"`
	Doubts          []Doubt          `json:"doubts"`
	Undos           []Undo           `json:"undos,omitempty"`
	// Calls are those of the whole replay chain, each before those that it made. Tokens counts this execution's own turns.
	Calls  []SubCall `json:"calls,omitempty"`
	Tokens Tokens    `json:"tokens,omitzero"`
	// Approvals are the calls that wait for an operator.
	Approvals []Approval `json:"approvals,omitempty"`
	// DelegatedNodes names the nodes of the workflow that the user's n8n runs.
	DelegatedNodes []string `json:"delegatedNodes,omitempty"`
}

// Place is an item of a node's run. Both numbers count from 0.
type Place struct {
	Node string `json:"node"`
	Run  int    `json:"run"`
	Item int    `json:"item"`
	// SubNode is set if a model, a tool or a memory did the work for the node.
	SubNode string `json:"subNode,omitempty"`
}

// Who names the node, and its sub-node if there is one.
func (p Place) Who() string {
	if p.SubNode == "" || p.SubNode == p.Node { // the OpenAI node is its own model
		return p.Node
	}
	return p.Node + " › " + p.SubNode
}

// Failure is why something failed.
type Failure struct {
	Code        string `json:"code"`
	Message     string `json:"message"`
	Description string `json:"description,omitempty"`
	// Node may be a node of a sub-workflow.
	Node string `json:"node,omitempty"`
}

// Attempt is a try that failed, or that succeeded after one had failed.
type Attempt struct {
	// ExecutionID is the execution of the replay chain that made it.
	ExecutionID ID `json:"executionId"`
	Place
	Try       int      `json:"try"`
	StartedAt Time     `json:"startedAt"`
	StoppedAt Time     `json:"stoppedAt"`
	Error     *Failure `json:"error"`
	// DelayMillis is the wait before the next try, and nil if none followed.
	DelayMillis *int64 `json:"delayMs"`
}

// HandledFailure is a node's run from which failed items went on through On Error.
type HandledFailure struct {
	Node  string `json:"node"`
	Run   int    `json:"run"`
	Items int    `json:"items"`
	// Tries and Cause are those of the item that failed last. Cause is nil if the node itself gave items that hold an error.
	Tries int      `json:"tries"`
	Cause *Failure `json:"cause"`
	// SubNode is set if that failure was a sub-node's, which the node went on from.
	SubNode string `json:"subNode,omitempty"`
}

// Who names the node, and its sub-node if there is one.
func (h HandledFailure) Who() string { return Place{Node: h.Node, SubNode: h.SubNode}.Who() }

// ExecutionFilter selects executions. An empty field selects everything, but running executions must be asked for by Status or Where.
type ExecutionFilter struct {
	Filter
	Status Status
}

// Executions lists executions without their data, newest first.
func (c *Client) Executions(ctx context.Context, filter ExecutionFilter) iter.Seq2[Execution, error] {
	query := filter.query("startedAfter", "startedBefore")
	if filter.Status != "" {
		query.Set("status", string(filter.Status))
	}
	return list[Execution](ctx, c, "/executions", query)
}

func executionPath(id ID) string { return "/executions/" + id.String() }

// Execution returns an execution with its data.
func (c *Client) Execution(ctx context.Context, id ID) (Execution, error) {
	return call[Execution](ctx, c, http.MethodGet, executionPath(id)+"?includeData=true", nil)
}

// DeleteExecution removes an execution that is not running. Its dead letter stays.
func (c *Client) DeleteExecution(ctx context.Context, id ID) (Execution, error) {
	return call[Execution](ctx, c, http.MethodDelete, executionPath(id), nil)
}

// StopRequest says how to stop an execution.
type StopRequest struct {
	// DeadLetter leaves a dead letter, from which it can be replayed.
	DeadLetter bool `json:"deadLetter"`
	// Undo takes back its writes that rules cover before it ends.
	Undo bool `json:"undo,omitempty"`
}

// Stop ends an open execution and its sub-workflows as canceled.
func (c *Client) Stop(ctx context.Context, id ID, request StopRequest) (Execution, error) {
	return call[Execution](ctx, c, http.MethodPost, executionPath(id)+"/stop", request)
}

// StopAllRequest selects the open executions to stop.
type StopAllRequest struct {
	// Status holds some of Queued, Running and Waiting. Running includes those that are queued.
	Status        []Status `json:"status"`
	WorkflowID    string   `json:"workflowId,omitempty"`
	VersionID     string   `json:"versionId,omitempty"`
	Where         string   `json:"where,omitempty"`
	StartedAfter  Time     `json:"startedAfter,omitzero"`
	StartedBefore Time     `json:"startedBefore,omitzero"`
	// Undo takes back each one's writes that rules cover before it ends.
	Undo bool `json:"undo,omitempty"`
	// DeadLetter, unless it is false, leaves a dead letter for each.
	DeadLetter *bool `json:"deadLetter,omitempty"`
	DryRun     bool  `json:"dryRun,omitempty"`
}

// Stopped counts the executions that were told to stop.
type Stopped struct {
	Stopped int `json:"stopped"`
}

// StopAll stops many executions. It does not wait for them to end.
func (c *Client) StopAll(ctx context.Context, request StopAllRequest) (Stopped, error) {
	return call[Stopped](ctx, c, http.MethodPost, "/executions/stop", request)
}

// Retry replays an execution, and returns the replay once it has ended or begun a long wait.
func (c *Client) Retry(ctx context.Context, id ID, options ReplayOptions) (Execution, error) {
	return call[Execution](ctx, c, http.MethodPost, executionPath(id)+"/retry", ReplayRequest{ReplayOptions: options})
}

// PlanRetry says what Retry would do, and starts nothing.
func (c *Client) PlanRetry(ctx context.Context, id ID, options ReplayOptions) (Replay, error) {
	return call[Replay](ctx, c, http.MethodPost, executionPath(id)+"/retry", ReplayRequest{ReplayOptions: options, DryRun: true})
}
