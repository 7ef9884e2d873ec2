package api

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/operator"
	"github.com/belay-engine/belay/pkg/operator/erasure"
	"github.com/belay-engine/belay/pkg/scheduler"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/store/deadletter"
	"github.com/belay-engine/belay/pkg/store/history"
)

func refusal(status int, format string, args ...any) *client.Error {
	return &client.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return refusal(http.StatusBadRequest, format, args...)
}

func refusalOf(err error) *client.Error {
	if body, worded := errors.AsType[*client.Error](err); worded {
		return body
	}
	return refusal(statusOf(err), "%v", err)
}

func refuse(w http.ResponseWriter, err error) {
	body := refusalOf(err)
	if errors.Is(body, client.ErrUnavailable) {
		w.Header().Set("Retry-After", "5")
	}
	send(w, body.Status, body)
}

// statusOf takes an error of no known kind to be a store's.
func statusOf(err error) int {
	switch {
	case errors.Is(err, operator.ErrCannotReplay), errors.Is(err, operator.ErrEnded), errors.Is(err, deadletter.ErrReplaying),
		errors.Is(err, operator.ErrCannotResume), errors.Is(err, operator.ErrNotAsked), errors.Is(err, catalog.ErrConflict), errors.Is(err, erasure.ErrStillOpen):
		return http.StatusConflict
	case errors.Is(err, catalog.ErrNotFound), errors.Is(err, history.ErrNotFound), errors.Is(err, deadletter.ErrNoLetter):
		return http.StatusNotFound
	case errors.Is(err, catalog.ErrInvalid), errors.Is(err, history.ErrOpen), errors.Is(err, deadletter.ErrNoDoubt):
		return http.StatusBadRequest
	case errors.Is(err, scheduler.ErrBusy):
		return http.StatusTooManyRequests
	}
	return http.StatusServiceUnavailable
}
