package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
)

// Filter selects dead letters or executions. An empty field selects everything.
type Filter struct {
	WorkflowID string `json:"workflowId,omitempty"`
	VersionID  string `json:"versionId,omitempty"`
	Node       string `json:"node,omitempty"`
	Code       string `json:"code,omitempty"`
	// Where is a label, as in "order=1234". It must match exactly.
	Where string `json:"where,omitempty"`
	// Since and Until bound when a dead letter last failed, or when an execution started. Both count as inside.
	Since Time `json:"since,omitzero"`
	Until Time `json:"until,omitzero"`
}

func (f Filter) query(since, until string) url.Values {
	return queryOf(map[string]string{
		"workflowId": f.WorkflowID, "versionId": f.VersionID, "node": f.Node, "code": f.Code, "where": f.Where,
		since: f.Since.String(), until: f.Until.String(),
	})
}

// Selection is the dead letters with the given ids, or if IDs is nil those that the filter selects. An empty list selects none.
type Selection struct {
	IDs []ID `json:"ids,omitzero"`
	Filter
}

// LetterState is where a dead letter stands.
type LetterState string

// A letter is open or replaying until it is resolved or discarded. After that it is no longer listed.
const (
	LetterOpen      LetterState = "open"
	LetterReplaying LetterState = "replaying"
	LetterResolved  LetterState = "resolved"
	LetterDiscarded LetterState = "discarded"
)

// DeadLetter is a failure that waits for an operator.
type DeadLetter struct {
	// ID is the first execution of the replay chain, and ExecutionID the latest.
	ID          ID `json:"id"`
	ExecutionID ID `json:"executionId"`
	// State is LetterReplaying while the execution ReplayID is open. The letter cannot be settled or discarded then.
	State        LetterState `json:"state"`
	ReplayID     ID          `json:"replayId"`
	WorkflowID   string      `json:"workflowId"`
	WorkflowName string      `json:"workflowName"`
	VersionID    string      `json:"versionId"`
	Mode         string      `json:"mode"`
	Status       Status      `json:"status"`
	Node         string      `json:"node"`
	Code         string      `json:"code"`
	Message      string      `json:"message"`
	FailedAt     Time        `json:"failedAt"`
	Replays      int         `json:"replays"`
	// Kept counts the items whose failure the workflow handled, and that a replay does again.
	Kept int `json:"kept"`
	// Undone counts the writes that were taken back, and NotUndone the undos that failed.
	Undone    int `json:"undone,omitempty"`
	NotUndone int `json:"notUndone,omitempty"`
	// InDoubt counts the writes in doubt, and Unsettled those of them that need an operator's word.
	InDoubt        int    `json:"inDoubt"`
	Unsettled      int    `json:"unsettled"`
	HandlerID      ID     `json:"handlerId"`
	HandlerProblem string `json:"handlerProblem,omitempty"`
	Labels         Labels `json:"labels,omitempty"`
}

// DeadLetterDetails is a dead letter with all that it holds.
type DeadLetterDetails struct {
	DeadLetter
	FailedItems []FailedItem `json:"failedItems"`
	Details
}

// FailedItem is an input that a node failed on.
type FailedItem struct {
	Place
	JSON  json.RawMessage `json:"json"`
	Error *Failure        `json:"error"`
}

// Effect is a write, as a replay or a dead letter lists it.
type Effect struct {
	// Key is its idempotency key, which the other side may be able to look up.
	Key string `json:"key"`
	Place
	Summary string `json:"summary"`
	// Repeatable is true if a replay may send it again without an operator's word.
	Repeatable bool `json:"repeatable"`
	// Final is true if no replay sends it again, because a later write went ahead on its failure.
	Final bool `json:"final,omitempty"`
}

// Doubt is a write that may or may not have taken effect.
type Doubt struct {
	Effect
	// Done is an operator's word on it, and nil until there is one.
	Done *bool `json:"done"`
}

// Group is the dead letters of one cause.
type Group struct {
	WorkflowID   string `json:"workflowId"`
	WorkflowName string `json:"workflowName"`
	Node         string `json:"node"`
	Code         string `json:"code"`
	// Message is that of the latest.
	Message string `json:"message"`
	Count   int    `json:"count"`
	// Unsettled counts the letters that need an operator's word.
	Unsettled     int  `json:"unsettled"`
	FirstFailedAt Time `json:"firstFailedAt"`
	LastFailedAt  Time `json:"lastFailedAt"`
}

// DeadLetters lists dead letters, the latest failure first.
func (c *Client) DeadLetters(ctx context.Context, filter Filter) iter.Seq2[DeadLetter, error] {
	return list[DeadLetter](ctx, c, "/dead-letters", filter.query("since", "until"))
}

// Groups lists dead letters by cause, the largest group first.
func (c *Client) Groups(ctx context.Context, filter Filter) iter.Seq2[Group, error] {
	return list[Group](ctx, c, "/dead-letters/groups", filter.query("since", "until"))
}

func letterPath(id ID) string { return "/dead-letters/" + id.String() }

// DeadLetter returns a dead letter.
func (c *Client) DeadLetter(ctx context.Context, id ID) (DeadLetterDetails, error) {
	return call[DeadLetterDetails](ctx, c, http.MethodGet, letterPath(id), nil)
}

// SettleRequest is an operator's word on whether writes in doubt took effect.
type SettleRequest struct {
	// Keys names the writes. With none, the word covers all that the letter has.
	Keys []string `json:"keys,omitempty"`
	// Remaining, in place of Keys, covers those that have no word yet, and leaves earlier words as they are.
	Remaining bool `json:"remaining,omitempty"`
	// Done is required.
	Done *bool `json:"done"`
}

// Settle records an operator's word. The next replay acts on it.
func (c *Client) Settle(ctx context.Context, id ID, keys []string, done bool) (DeadLetter, error) {
	return call[DeadLetter](ctx, c, http.MethodPost, letterPath(id)+"/settle", SettleRequest{Keys: keys, Done: &done})
}

// DiscardRequest selects the dead letters to close without a replay.
type DiscardRequest struct {
	Selection
	// All must be set if the selection is empty.
	All    bool `json:"all,omitempty"`
	DryRun bool `json:"dryRun,omitempty"`
}

// Discarded counts the dead letters that were closed.
type Discarded struct {
	Discarded int `json:"discarded"`
	// Replaying counts those that were left alone because they are being replayed.
	Replaying int `json:"replaying"`
}

// Discard closes dead letters.
func (c *Client) Discard(ctx context.Context, request DiscardRequest) (Discarded, error) {
	return call[Discarded](ctx, c, http.MethodPost, "/dead-letters/discard", request)
}
