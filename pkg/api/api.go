// Package api serves n8n's public API, and Belay's additions to it, under
// /api/v1. The bodies are the types of package client, and openapi.yaml describes every route.
package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/scheduler"
)

type api struct {
	*scheduler.Scheduler
	keyHash [sha256.Size]byte
	mux     *http.ServeMux
}

// endpoint answers a request, unless it fails.
type endpoint func(http.ResponseWriter, *http.Request) error

// answering is an endpoint that gives one JSON body.
func answering[T any](answer func(*http.Request) (T, error)) endpoint {
	return func(w http.ResponseWriter, r *http.Request) error {
		body, err := answer(r)
		if err == nil {
			send(w, http.StatusOK, body)
		}
		return err
	}
}

func (a *api) routes() map[string]endpoint {
	return map[string]endpoint{
		"GET /workflows":                  answering(a.listWorkflows),
		"POST /workflows":                 answering(a.createWorkflow),
		"POST /workflows/apply":           answering(a.applyWorkflows),
		"GET /workflows/{id}":             answering(a.getWorkflow),
		"PUT /workflows/{id}":             answering(a.updateWorkflow),
		"DELETE /workflows/{id}":          answering(a.deleteWorkflow),
		"POST /workflows/{id}/activate":   answering(a.publishWorkflow),
		"POST /workflows/{id}/publish":    answering(a.publishWorkflow),
		"POST /workflows/{id}/deactivate": answering(a.unpublishWorkflow),
		"POST /workflows/{id}/unpublish":  answering(a.unpublishWorkflow),
		"POST /workflows/{id}/rollback":   answering(a.rollBackWorkflow),
		"GET /workflows/{id}/versions":    answering(a.listVersions),

		"GET /workflows/{id}/versions/{versionId}": answering(a.getVersion),

		"GET /executions":             answering(a.listExecutions),
		"POST /executions/stop":       answering(a.stopExecutions),
		"GET /executions/{id}":        answering(a.getExecution),
		"DELETE /executions/{id}":     answering(a.deleteExecution),
		"POST /executions/{id}/stop":  answering(a.stopExecution),
		"POST /executions/{id}/retry": a.retryExecution,

		"GET /dead-letters":              answering(a.listLetters),
		"GET /dead-letters/groups":       answering(a.listGroups),
		"POST /dead-letters/replay":      a.replayLetters,
		"POST /dead-letters/discard":     answering(a.discardLetters),
		"GET /dead-letters/{id}":         answering(a.getLetter),
		"DELETE /dead-letters/{id}":      answering(a.discardLetter),
		"POST /dead-letters/{id}/replay": answering(a.replayLetter),
		"POST /dead-letters/{id}/settle": answering(a.settleLetter),

		"GET /credentials":               answering(a.listCredentials),
		"POST /credentials":              answering(a.createCredential),
		"POST /credentials/import":       answering(a.importCredentials),
		"POST /credentials/rotate-key":   answering(a.rotateKey),
		"GET /credentials/schema/{type}": answering(credentialSchema),
		"GET /credentials/{id}":          answering(a.getCredential),
		"PATCH /credentials/{id}":        answering(a.updateCredential),
		"DELETE /credentials/{id}":       answering(a.deleteCredential),

		"GET /variables":         answering(a.listVariables),
		"POST /variables":        answering(a.createVariable),
		"PUT /variables/{id}":    answering(a.updateVariable),
		"DELETE /variables/{id}": answering(a.deleteVariable),

		"GET /openapi.yml": describe,
	}
}

// New returns the handler for the API, and for any path that nothing else serves.
func New(s *scheduler.Scheduler, key string) http.Handler {
	a := &api{s, sha256.Sum256([]byte(key)), http.NewServeMux()}
	for route, handle := range a.routes() {
		method, path, _ := strings.Cut(route, " ")
		a.mux.HandleFunc(method+" "+client.Prefix+path, func(w http.ResponseWriter, r *http.Request) {
			if err := a.authorized(w, r, handle); err != nil {
				refuse(w, err)
			}
		})
	}
	// This is the `execution.url` that error workflows are given.
	a.mux.HandleFunc("GET /workflow/{workflow}/executions/{id}", func(w http.ResponseWriter, r *http.Request) {
		id, err := pathID(r)
		if err != nil {
			refuse(w, err)
			return
		}
		http.Redirect(w, r, client.Prefix+"/executions/"+client.ID(id).String(), http.StatusFound)
	})
	a.mux.HandleFunc("/", a.unrouted)
	return a.mux
}

func (a *api) authorized(w http.ResponseWriter, r *http.Request, handle endpoint) error {
	if given := sha256.Sum256([]byte(r.Header.Get(client.KeyHeader))); subtle.ConstantTimeCompare(given[:], a.keyHash[:]) != 1 {
		return refusal(http.StatusUnauthorized, "the header %s must hold the API key", client.KeyHeader)
	}
	// What another scheduler has answered for must be seen here too.
	if err := a.Catalog.Sync(r.Context()); err != nil {
		return fmt.Errorf("reading the catalog: %w", err)
	}
	return handle(w, r)
}

// unrouted answers in JSON where the mux would answer in plain text.
func (a *api) unrouted(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	probe := r.Clone(r.Context())
	for _, probe.Method = range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if _, pattern := a.mux.Handler(probe); pattern != "/" {
			allowed = append(allowed, probe.Method)
		}
	}
	if allowed == nil {
		refuse(w, refusal(http.StatusNotFound, "not found"))
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	refuse(w, refusal(http.StatusMethodNotAllowed, "%s method not allowed", r.Method))
}

func send[T any](w http.ResponseWriter, status int, body T) {
	begin(w, status, "application/json; charset=utf-8")
	writeLine(w, body)
}

func begin(w http.ResponseWriter, status int, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
}

func writeLine[T any](w http.ResponseWriter, body T) {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		slog.Debug("an API answer was not sent", "error", err)
	}
}
