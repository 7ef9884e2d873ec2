package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

// ReplayOptions say how to run an ended execution again. The zero value
// resumes at the failed node, on the workflow version that ran.
type ReplayOptions struct {
	// LoadWorkflow uses the workflow's published version.
	LoadWorkflow bool `json:"loadWorkflow,omitempty"`
	// From names an earlier node to start at.
	From string `json:"from,omitempty"`
	// Input replaces the trigger's items: an object, or a list of them.
	Input json.RawMessage `json:"input,omitempty"`
	// Confirm allows writes to be repeated.
	Confirm bool `json:"confirm,omitempty"`
	// SkipChanged counts an item as done if it succeeded with a request that now differs.
	SkipChanged bool `json:"skipChanged,omitempty"`
}

// ReplayRequest asks for one replay.
type ReplayRequest struct {
	ReplayOptions
	DryRun bool `json:"dryRun,omitempty"`
	// Wait holds the answer until the replay has ended or begun a long wait. Client.Retry always waits.
	Wait bool `json:"wait,omitempty"`
}

// Replay is what a request for a replay comes to.
type Replay struct {
	// ID is the replay's execution, and RetryOf the one that it goes on from.
	ID                ID   `json:"id"`
	RetryOf           ID   `json:"retryOf"`
	Started           bool `json:"started"`
	NeedsConfirmation bool `json:"needsConfirmation"`
	// Repeats are the writes that would be made again. If ProgressLost, there may be others.
	Repeats      []Effect `json:"repeats"`
	ProgressLost bool     `json:"progressLost"`
	// Skippable counts those of the Repeats that SkipChanged would count as done instead.
	Skippable int `json:"skippable,omitempty"`
	// MayRepeat are the writes that stand, that a replay after an undo gets to again, and that it sends only if their requests then differ.
	MayRepeat []Effect `json:"mayRepeat"`
	// Keyed are the writes that the replay goes back past, and that are not sent again if their business keys come out the same.
	Keyed []Effect `json:"keyed"`
	// Unsettled are the writes in doubt that must be settled before the replay can start.
	Unsettled []Effect `json:"unsettled"`
	// Children are the sub-workflows that nobody awaits, that were stopped with the execution and are replayed with it.
	Children []ID `json:"children"`
	// Undos are set for a request to undo: those that are due or, if it waited, all of the chain's.
	Undos []Undo `json:"undos,omitempty"`
	// Execution is set if the request waited.
	Execution *Execution `json:"execution,omitempty"`
}

// Replay replays one dead letter. If that needs confirmation, the error is an *Error that lists the writes.
func (c *Client) Replay(ctx context.Context, id ID, request ReplayRequest) (Replay, error) {
	return call[Replay](ctx, c, http.MethodPost, letterPath(id)+"/replay", request)
}

// ReplayAllRequest asks for a bulk replay, which takes the oldest failure first.
type ReplayAllRequest struct {
	Selection
	ReplayOptions
	// Rate is how many replays may start in a second; 0 means 10.
	Rate float64 `json:"rate,omitempty"`
	// MaxFailures is how many replays may fail in a row before the rest are left alone; 0 means 5.
	MaxFailures int  `json:"maxFailures,omitempty"`
	DryRun      bool `json:"dryRun,omitempty"`
}

// Outcome is what a bulk replay did with a dead letter.
type Outcome struct {
	ID          ID `json:"id"`
	ExecutionID ID `json:"executionId"`
	// Result is resolved, undone, failed, waiting or skipped; in a dry run, ready or skipped.
	Result string `json:"result"`
	// Reason says why it failed or was skipped.
	Reason string `json:"reason,omitempty"`
}

// Progress is how far a bulk replay has come.
type Progress struct {
	Total    int `json:"total"`
	Resolved int `json:"resolved"`
	Undone   int `json:"undone,omitempty"`
	Failed   int `json:"failed"`
	Waiting  int `json:"waiting"`
	Skipped  int `json:"skipped"`
	Ready    int `json:"ready"`
	// Outcomes are those since the previous report.
	Outcomes []Outcome `json:"outcomes"`
	// Done marks the last report. Stopped says why, if some letters were left alone.
	Done    bool   `json:"done"`
	Stopped string `json:"stopped,omitempty"`
}

// Reached counts the letters that have an outcome.
func (p Progress) Reached() int {
	return p.Resolved + p.Undone + p.Failed + p.Waiting + p.Skipped + p.Ready
}

// ReplayAll replays many dead letters, and calls watch with each report. It
// returns the last, with every outcome. When ctx ends, no further replay starts.
func (c *Client) ReplayAll(ctx context.Context, request ReplayAllRequest, watch func(Progress)) (Progress, error) {
	return c.follow(ctx, "/dead-letters/replay", request, watch)
}

func (c *Client) follow(ctx context.Context, path string, request ReplayAllRequest, watch func(Progress)) (Progress, error) {
	content, err := c.send(ctx, http.MethodPost, path, JSONLines, request)
	if err != nil {
		return Progress{}, err
	}
	defer content.Close()
	whole := Progress{Outcomes: []Outcome{}}
	for reports := json.NewDecoder(content); !whole.Done; {
		var report Progress
		if err := reports.Decode(&report); err != nil {
			return whole, fmt.Errorf("the bulk replay was cut off after %d of %d dead letters: %w", whole.Reached(), whole.Total, err)
		}
		watch(report)
		report.Outcomes = append(whole.Outcomes, report.Outcomes...)
		whole = report
	}
	return whole, nil
}
