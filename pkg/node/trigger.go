package node

import (
	"net/http"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Response is an answer to a webhook's caller.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// AnswerMode says when a webhook's caller is answered.
type AnswerMode int

// The values of a webhook's Respond setting.
const (
	OnReceived AnswerMode = iota
	FromLastNode
	FromRespondNode
)

// Webhook is how a trigger, or a Wait node, takes HTTP calls.
type Webhook struct {
	Methods []string
	// Path has no slash at either end. A segment that starts with a colon matches anything.
	Path string
	Mode AnswerMode
	// Accept runs in the scheduler, for one of Methods or for a CORS preflight.
	Accept func(*Context, *Call) Admission
	// Answer runs in a worker, under FromLastNode, on the last node's items.
	Answer func(*Context, []item.Item) (Response, error)
	// Relay, if set, runs in the scheduler on whatever an execution answered, and gives what the caller gets in its place.
	Relay func(Response) Response
}

// Call is a request to a webhook. Its body is already limited in size.
type Call struct {
	Request *http.Request
	// Params are the path's named segments.
	Params *item.Object
	// URL is the webhook's public address.
	URL string
	// Event is true for a call that was published to NATS, and so has no caller to
	// check. OptedIn is true if the operator lets NATS's permissions stand for that check.
	Event, OptedIn bool
}

// Admission is a webhook's decision on a call.
type Admission struct {
	// Items start the execution. With none, Response is sent and nothing starts.
	Items  []item.Item
	Output int
	// Secrets are texts in Items that must stay out of history.
	Secrets []string
	// Response is the answer under OnReceived. Under other modes, its headers are added to the answer.
	Response Response
}

// Schedule is when a trigger fires. Its methods get times in the workflow's zone.
type Schedule interface {
	// Next returns the first tick after a time, or the zero time if there is none.
	Next(after time.Time) time.Time
	// Item is what the trigger gives for a tick.
	Item(tick time.Time) item.Item
}
