package node

import (
	"net/http"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

// Reply is what a test has the other side say to an operation that is not sent.
type Reply struct {
	// Lost, if set, is how the connection failed, and nothing else is set.
	Lost *fault.Error
	// Status is in HTTP's terms, whatever the protocol: a 4xx is a refusal, and a 429 or a 5xx is a passing trouble.
	Status int
	// Code is the protocol's own name for a failure, if the test gives one.
	Code, Message string
	// Body is nil if the test gives none. Output is the one by which a node with several gives it.
	Body   item.Value
	Output int
}

// Failed reports whether the other side answered with a failure.
func (r Reply) Failed() bool { return r.Status >= http.StatusBadRequest }

// Passes reports whether that failure is one that a later try may not meet.
func (r Reply) Passes() bool {
	return r.Status == http.StatusTooManyRequests || r.Status >= http.StatusInternalServerError
}

// Elements returns the body as a list.
func (r Reply) Elements() item.Array {
	if list, isList := r.Body.(item.Array); isList || r.Body == nil {
		return list
	}
	return item.Array{r.Body}
}
