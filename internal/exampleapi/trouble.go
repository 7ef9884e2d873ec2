package exampleapi

import (
	"fmt"
	"io"
	"net/http"
)

// trouble is how a service treats every call.
type trouble string

const (
	// none is a service that works.
	none trouble = "none"
	// down answers 503 and does nothing.
	down trouble = "down"
	// drop does what was asked, and closes the connection without an answer.
	drop trouble = "drop"
)

// setTrouble takes the trouble's name as the request's body.
func (a *API) setTrouble(w http.ResponseWriter, r *http.Request, service string) {
	name, _ := io.ReadAll(io.LimitReader(r.Body, 100)) // a body that is cut short names no trouble
	switch asked := trouble(name); asked {
	case none, down, drop:
		a.lock()
		defer a.mu.Unlock()
		a.troubles[service] = asked
	default:
		http.Error(w, fmt.Sprintf("the body must be %s, %s or %s", down, drop, none), http.StatusBadRequest)
	}
}
