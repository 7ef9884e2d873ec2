// Package api serves n8n's public API, and Belay's additions to it, under
// /api/v1. The bodies are the types of package client, and openapi.yaml describes every route.
package api

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"strings"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/operator"
	"github.com/belay-engine/belay/pkg/operator/access"
	"github.com/belay-engine/belay/pkg/operator/erasure"
	"github.com/belay-engine/belay/pkg/scheduler"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/store/history"
	"github.com/belay-engine/belay/pkg/store/streams"
)

type api struct {
	*operator.Operator
	Catalog *catalog.Catalog
	History *history.History
	Streams *streams.Streams
	keys    *access.Keys
	audit   streams.Audit
	eraser  *erasure.Eraser
	mux     *http.ServeMux
}

// endpoint answers a request, unless it fails.
type endpoint func(http.ResponseWriter, *http.Request) error

// answering is an endpoint that gives one JSON body.
func answering[T any](answer func(*http.Request) (T, error)) endpoint {
	return answeringWith(http.StatusOK, answer)
}

func answeringWith[T any](status int, answer func(*http.Request) (T, error)) endpoint {
	return func(w http.ResponseWriter, r *http.Request) error {
		body, err := answer(r)
		if err == nil {
			noteResult(r, body)
			send(w, status, body)
		}
		return err
	}
}

func (a *api) routes() map[string]route {
	return map[string]route{
		"GET /workflows":                  {access.Read, answering(a.listWorkflows)},
		"POST /workflows":                 {access.Administer, answering(a.createWorkflow)},
		"POST /workflows/apply":           {access.Administer, answering(a.applyWorkflows)},
		"GET /workflows/{id}":             {access.Read, answering(a.getWorkflow)},
		"PUT /workflows/{id}":             {access.Administer, answering(a.updateWorkflow)},
		"DELETE /workflows/{id}":          {access.Administer, answering(a.deleteWorkflow)},
		"POST /workflows/{id}/activate":   {access.Administer, answering(a.publishWorkflow)},
		"POST /workflows/{id}/publish":    {access.Administer, answering(a.publishWorkflow)},
		"POST /workflows/{id}/deactivate": {access.Administer, answering(a.unpublishWorkflow)},
		"POST /workflows/{id}/unpublish":  {access.Administer, answering(a.unpublishWorkflow)},
		"POST /workflows/{id}/rollback":   {access.Administer, answering(a.rollBackWorkflow)},
		"GET /workflows/{id}/versions":    {access.Read, answering(a.listVersions)},

		"GET /workflows/{id}/versions/{versionId}": {access.Read, answering(a.getVersion)},
		"GET /workflows/{id}/{versionId}":          {access.Read, answering(a.getVersion)},
		"GET /workflows/{id}/history":              {access.Read, answering(a.listVersions)},
		"POST /workflows/{id}/archive":             {access.Administer, answering(a.archiveWorkflow)},
		"POST /workflows/{id}/unarchive":           {access.Administer, answering(a.unarchiveWorkflow)},

		"GET /tags":                 {access.Read, answering(a.listTags)},
		"POST /tags":                {access.Administer, answeringWith(http.StatusCreated, a.createTag)},
		"GET /tags/{id}":            {access.Read, answering(a.getTag)},
		"PUT /tags/{id}":            {access.Administer, answering(a.renameTag)},
		"DELETE /tags/{id}":         {access.Administer, answering(a.deleteTag)},
		"GET /workflows/{id}/tags":  {access.Read, answering(a.getWorkflowTags)},
		"PUT /workflows/{id}/tags":  {access.Administer, answering(a.tagWorkflow)},
		"GET /executions/{id}/tags": {access.Read, answering(a.getExecutionTags)},
		"PUT /executions/{id}/tags": {access.Operate, answering(a.tagExecution)},

		"GET /executions":              {access.Read, answering(a.listExecutions)},
		"POST /executions/stop":        {access.Operate, answering(a.stopExecutions)},
		"GET /executions/{id}":         {access.Read, answering(a.getExecution)},
		"DELETE /executions/{id}":      {access.Administer, answering(a.deleteExecution)},
		"POST /executions/{id}/stop":   {access.Operate, answering(a.stopExecution)},
		"POST /executions/{id}/resume": {access.Operate, answering(a.endWait)},
		"POST /executions/{id}/retry":  {access.Operate, a.retryExecution},
		"POST /executions/erase":       {access.Administer, answering(a.erase)},

		"GET /approvals":               {access.Read, answering(a.listApprovals)},
		"GET /approvals/{id}":          {access.Read, answering(a.getApproval)},
		"POST /approvals/{id}/approve": {access.Operate, answering(a.approve)},
		"POST /approvals/{id}/decline": {access.Operate, answering(a.decline)},

		"GET /dead-letters":              {access.Read, answering(a.listLetters)},
		"GET /dead-letters/groups":       {access.Read, answering(a.listGroups)},
		"POST /dead-letters/replay":      {access.Operate, a.replayLetters},
		"POST /dead-letters/undo":        {access.Operate, a.undoLetters},
		"POST /dead-letters/discard":     {access.Operate, answering(a.discardLetters)},
		"GET /dead-letters/{id}":         {access.Read, answering(a.getLetter)},
		"DELETE /dead-letters/{id}":      {access.Operate, answering(a.discardLetter)},
		"POST /dead-letters/{id}/replay": {access.Operate, answering(a.replayLetter)},
		"POST /dead-letters/{id}/undo":   {access.Operate, answering(a.undoLetter)},
		"POST /dead-letters/{id}/settle": {access.Operate, answering(a.settleLetter)},

		"GET /credentials":               {access.Read, answering(a.listCredentials)},
		"POST /credentials":              {access.Administer, answering(a.createCredential)},
		"POST /credentials/import":       {access.Administer, answering(a.importCredentials)},
		"POST /credentials/rotate-key":   {access.Administer, answering(a.rotateKey)},
		"GET /credentials/schema/{type}": {access.Read, answering(credentialSchema)},
		"GET /credentials/{id}":          {access.Read, answering(a.getCredential)},
		"PATCH /credentials/{id}":        {access.Administer, answering(a.updateCredential)},
		"DELETE /credentials/{id}":       {access.Administer, answering(a.deleteCredential)},

		"GET /policies":                  {access.Read, answering(a.getPolicies)},
		"PUT /policies":                  {access.Administer, answering(a.savePolicies)},
		"GET /pauses":                    {access.Read, answering(a.listPauses)},
		"POST /pauses/{kind}/{target}":   {access.Operate, answering(a.pause)},
		"DELETE /pauses/{kind}/{target}": {access.Operate, answering(a.resume)},

		"GET /variables":         {access.Read, answering(a.listVariables)},
		"POST /variables":        {access.Administer, answering(a.createVariable)},
		"PUT /variables/{id}":    {access.Administer, answering(a.updateVariable)},
		"DELETE /variables/{id}": {access.Administer, answering(a.deleteVariable)},

		"GET /keys":         {access.Administer, answering(a.listKeys)},
		"POST /keys":        {access.Administer, answering(a.createKey)},
		"DELETE /keys/{id}": {access.Administer, answering(a.revokeKey)},
		"GET /audit":        {access.Administer, answering(a.listAudit)},

		"POST /backup": {access.Administer, a.sendBackup},

		"GET /openapi.yml": {access.Read, describe},
	}
}

// New returns the handler for the API, and for any path that nothing else serves.
func New(o *operator.Operator, stores scheduler.Config, keys *access.Keys, audit streams.Audit, eraser *erasure.Eraser) http.Handler {
	a := &api{o, stores.Catalog, stores.History, stores.Streams, keys, audit, eraser, http.NewServeMux()}
	routes := a.routes()
	for pattern, reason := range lacking() {
		routes[pattern] = route{access.Read, func(http.ResponseWriter, *http.Request) error { return badRequest("%s", reason) }}
	}
	for pattern, to := range routes {
		method, path, _ := strings.Cut(pattern, " ")
		a.mux.HandleFunc(method+" "+client.Prefix+path, func(w http.ResponseWriter, r *http.Request) {
			if err := a.guard(w, r, to); err != nil {
				refuse(w, err)
			}
		})
	}
	a.mux.HandleFunc("/", a.unrouted)
	return a.mux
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
