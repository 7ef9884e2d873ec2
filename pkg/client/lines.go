package client

import "fmt"

// ExecutionsState is how the executions stand that a rule lets run only so many at a time.
type ExecutionsState struct {
	// Open counts those that have their turn, and Waiting those that do not.
	Open    int `json:"open"`
	Waiting int `json:"waiting"`
	// HeldKeys counts the keys in which a dead letter holds a place.
	HeldKeys     int `json:"heldKeys"`
	SkippedTicks int `json:"skippedTicks"`
	// Lines are at most 100 of those that are held or in which executions wait: the held ones first, and then the longest.
	Lines []Line `json:"lines"`
}

// Line is the executions of one key, or of a workflow or a schedule as a whole.
type Line struct {
	WorkflowID   string `json:"workflowId"`
	WorkflowName string `json:"workflowName"`
	// Key holds the key's values, each in quotes. It is empty if the rule has no key.
	Key     string `json:"key"`
	Waiting int    `json:"waiting"`
	// DeadLetterID is set if that letter holds a place.
	DeadLetterID ID `json:"deadLetterId"`
}

// WaitsFor is what stands at the front of an execution's line: an open execution, or else a dead letter.
type WaitsFor struct {
	Rule         string `json:"rule"`
	ExecutionID  ID     `json:"executionId"`
	DeadLetterID ID     `json:"deadLetterId"`
}

func (w *WaitsFor) String() string {
	if w.DeadLetterID != 0 {
		return fmt.Sprintf("dead letter %s (rule %s)", w.DeadLetterID, w.Rule)
	}
	return fmt.Sprintf("execution %s (rule %s)", w.ExecutionID, w.Rule)
}
