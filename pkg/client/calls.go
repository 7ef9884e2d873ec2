package client

import "encoding/json"

// CallKind is what was called.
type CallKind string

// The kinds of sub-node whose calls history keeps.
const (
	ModelTurn  CallKind = "model"
	ToolCall   CallKind = "tool"
	MemoryCall CallKind = "memory"
)

// SubCall is a model's turn, a tool's call or a memory's, once it has ended. Its SubNode is the one that was called.
type SubCall struct {
	// ExecutionID is the execution of the replay chain that ended it.
	ExecutionID ID `json:"executionId"`
	Place
	Kind CallKind `json:"kind"`
	// Within names the sub-nodes between the node and this one, such as an agent that is a tool.
	Within []string `json:"within,omitempty"`
	// Tool is the name that the model used.
	Tool      string `json:"tool,omitempty"`
	StartedAt Time   `json:"startedAt"`
	// TookMillis takes in all its tries and waits.
	TookMillis int64 `json:"tookMs"`
	// Input is a tool's arguments, or the messages that are new to a model. A value of over 64 KiB is the start of its JSON, as a string.
	Input  json.RawMessage `json:"input"`
	Output json.RawMessage `json:"output"`
	Error  *Failure        `json:"error"`
	// Provider, Model and Tokens are those of a turn.
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	Tokens   Tokens `json:"tokens,omitzero"`
	// Decision is set if the call needed approval.
	Decision *Decision `json:"decision,omitempty"`
}

// Tokens is what models have read and written.
type Tokens struct {
	Input  int `json:"input"`
	Output int `json:"output"`
}

// Total is what a rule's cap counts.
func (t Tokens) Total() int { return t.Input + t.Output }

// Decision is how a call that needed approval was answered.
type Decision struct {
	// State is approved, declined or expired.
	State string `json:"state"`
	Rule  string `json:"rule"`
	// By is the name of the operator's API key.
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
	At     Time   `json:"at"`
}
