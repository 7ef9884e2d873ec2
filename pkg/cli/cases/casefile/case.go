// Package casefile reads and writes the files of `belay test`.
package casefile

import (
	"net/http"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Case is one test run of a workflow, with what its file gives all cases filled in.
type Case struct {
	Name string
	Line int
	// Workflow and Trigger have no text if the case leaves them to be found.
	Workflow, Trigger Name
	Now               time.Time
	Vars              *item.Object
	Credentials       []Credential
	Input             Input
	// Scripts holds the case's own answers, and then its file's.
	Scripts [2][]Script
	Resumes []Resume
	// Approvals answer the calls of tools that wait for an operator.
	Approvals []Approval
	// AlertNodes are nodes whose calls reach a person, though their type does not show it.
	AlertNodes []Name
	Expect     []Expectation
}

// Name is a text that must be found among the exports, and the line to blame if it is not.
type Name struct {
	Text string
	Line int
	// Shared is true if it stands at the top of the file, where it may be meant for another case's workflow.
	Shared bool
}

// MadeUpSecret is in every secret field that a case leaves out.
const MadeUpSecret = "made-up-secret"

// Credential is some fields of a credential. The rest are made up.
type Credential struct {
	Name
	Fields *item.Object
}

// Input is what starts the execution: items, or else a request to its webhook.
type Input struct {
	Line  int
	Items []item.Item
	Request
}

// Request is a call to a webhook or to a resume URL. What is empty follows from the node that takes it.
type Request struct {
	Method, Path, Address string
	Query                 *item.Object
	Content
	Signature *Signature
	// Claims go into the token, for a webhook that checks one.
	Claims *item.Object
}

// Content is the headers and the body of a request or an answer.
type Content struct {
	Header http.Header
	// Body is sent as JSON, and Raw as it is. At most one is set.
	Body item.Value
	Raw  []byte
}

// Bytes returns the body as it is sent.
func (c Content) Bytes() []byte {
	if c.Body != nil {
		return item.AppendJSON(nil, c.Body)
	}
	return c.Raw
}

// Signature is an HMAC of a request's body, in a header.
type Signature struct {
	Header, Secret, Algorithm string
	Base64                    bool
	// Prefix stands before the signature in the header, and Before is signed ahead of the body.
	Prefix, Before string
}

// Resume is a call to a resume URL.
type Resume struct {
	Line int
	// Node has no text if any Wait will do. After counts from the start of the wait.
	Node  Name
	After time.Duration
	Request
}

// Approval is an operator's word on every call of a tool's node.
type Approval struct {
	Tool     Name
	Approves bool
}

// Script is the answers of a node or a host, in order. The last one repeats.
type Script struct {
	For     Name
	Answers []Answer
}

// Trouble is a way in which a call gets no answer.
type Trouble string

// The troubles. Only an unreachable host has not taken the request.
const (
	Timeout     Trouble = "timeout"
	Dropped     Trouble = "dropped"
	Unreachable Trouble = "unreachable"
	Crash       Trouble = "crash"
)

// AnyItem is the Item of an answer that is not kept for one.
const AnyItem = -1

// Answer is what becomes of one call, or of several in a row.
type Answer struct {
	Line    int
	Trouble Trouble
	Status  int
	Content
	// Code names a failure of mail or PostgreSQL, and Output is the one by which a delegated node gives the body.
	Code   string
	Output int
	// IsTurn is true if the body is the script of a model's turn.
	IsTurn bool
	// After is how long the answer takes.
	After       time.Duration
	Item, Times int
}

// Success returns the plain answer, which a file calls "ok".
func Success() Answer { return Answer{Status: http.StatusOK, Item: AnyItem, Times: 1} }

// Subject is what an expectation is about.
type Subject string

// The subjects, under their keys in a file.
const (
	Outcome    Subject = "outcome"
	Error      Subject = "error"
	Response   Subject = "response"
	Resumed    Subject = "resumed"
	Calls      Subject = "calls"
	Items      Subject = "items"
	Alerts     Subject = "alerts"
	DeadLetter Subject = "deadLetter"
	InDoubt    Subject = "inDoubt"
	Undone     Subject = "undone"
	Labels     Subject = "labels"
)

// Expectation is something that must be true of a test run.
type Expectation struct {
	Line    int
	Subject Subject
	// Of narrows calls to a node or a host, and items to a node.
	Of   string
	Want item.Value
}
