// Package api serves n8n's public API, and Belay's additions to it, under /api/v1.
package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/belay-engine/belay/pkg/catalog"
	"github.com/belay-engine/belay/pkg/history"
	"github.com/belay-engine/belay/pkg/item"
	"github.com/belay-engine/belay/pkg/scheduler"
	"github.com/belay-engine/belay/pkg/workflow"
)

const prefix = "/api/v1"

type api struct {
	*scheduler.Scheduler
	keyHash [sha256.Size]byte
}

// endpoint returns what is sent as JSON.
type endpoint func(*http.Request) (any, error)

// New returns the API's handler.
func New(s *scheduler.Scheduler, key string) http.Handler {
	a := &api{s, sha256.Sum256([]byte(key))}
	mux := http.NewServeMux()
	for pattern, handle := range map[string]endpoint{
		"POST " + prefix + "/workflows":               a.createWorkflow,
		"POST " + prefix + "/workflows/{id}/activate": a.publishWorkflow,
		"DELETE " + prefix + "/workflows/{id}":        a.deleteWorkflow,
		"GET " + prefix + "/executions":               a.listExecutions,
		"GET " + prefix + "/executions/{id}":          a.getExecution,
		"POST " + prefix + "/credentials":             a.createCredential,
		"DELETE " + prefix + "/credentials/{id}":      a.deleteCredential,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { a.serve(w, r, handle) })
	}
	return mux
}

// statusError is a refusal with its HTTP status.
type statusError struct {
	status  int
	message string
}

func (e statusError) Error() string { return e.message }

func badRequest(format string, args ...any) error {
	return statusError{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func (a *api) serve(w http.ResponseWriter, r *http.Request, handle endpoint) {
	r.Body = http.MaxBytesReader(w, r.Body, workflow.MaxBytes)
	body, err := a.authorized(r, handle)
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	if err != nil {
		w.WriteHeader(statusOf(err))
		body = item.NewObject(1).SetText("message", err.Error())
	}
	if err := json.NewEncoder(w).Encode(body); err != nil {
		slog.Debug("an API answer was not sent", "error", err)
	}
}

func (a *api) authorized(r *http.Request, handle endpoint) (any, error) {
	if given := sha256.Sum256([]byte(r.Header.Get("X-N8N-API-KEY"))); subtle.ConstantTimeCompare(given[:], a.keyHash[:]) != 1 {
		return nil, statusError{http.StatusUnauthorized, "the header X-N8N-API-KEY must hold the API key"}
	}
	// What another scheduler has answered for must be seen here too.
	if err := a.Catalog.Sync(r.Context()); err != nil {
		return nil, err
	}
	return handle(r)
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[statusError](err); ok {
		return refusal.status
	}
	switch {
	case errors.Is(err, catalog.ErrNotFound), errors.Is(err, history.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, catalog.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, catalog.ErrConflict):
		return http.StatusConflict
	}
	return http.StatusServiceUnavailable
}

// readBody gives nil for an empty body.
func readBody(r *http.Request) (*item.Object, error) {
	data, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, badRequest("%v", err)
	}
	if len(data) == 0 {
		return nil, nil
	}
	value, err := item.ParseFile(data)
	if err != nil {
		return nil, badRequest("%v", err)
	}
	return item.AsObject(value), nil
}

// timestamp gives null for 0.
func timestamp(unixNano int64) item.Value {
	if unixNano == 0 {
		return item.Null{}
	}
	return item.String(time.Unix(0, unixNano).UTC().Format("2006-01-02T15:04:05.000Z"))
}
