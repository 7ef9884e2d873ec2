package api

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
)

// entryBytes bounds each text of an audit entry.
const entryBytes = 32 << 10

type entryKey struct{}

// audited writes the entry before the change, so that none goes unrecorded, and again with its outcome.
func (a *api) audited(w http.ResponseWriter, r *http.Request, key, via string, handle endpoint) error {
	body := bufio.NewReaderSize(r.Body, entryBytes)
	start, _ := body.Peek(entryBytes) // a shorter body gives an error, and a broken one fails in the endpoint
	entry := &pb.AuditEntry{
		Id: rand.Text(), At: time.Now().UnixNano(), Key: key, Via: via, Address: r.RemoteAddr,
		Request: clip(r.Method + " " + strings.TrimPrefix(r.URL.EscapedPath(), client.Prefix)), Options: safeOptions(start),
	}
	if err := a.audit.Write(r.Context(), entry); err != nil {
		return fmt.Errorf("nothing was changed, because the audit log cannot be written: %w", err)
	}
	r = r.WithContext(context.WithValue(r.Context(), entryKey{}, entry))
	r.Body = io.NopCloser(body)
	answer := &statusWriter{w, http.StatusOK}
	err := handle(answer, r)
	if entry.Status = uint32(answer.status); err != nil {
		entry.Status = uint32(refusalOf(err).Status) // its message could quote the body
	}
	if err := a.audit.Write(context.WithoutCancel(r.Context()), entry); err != nil {
		slog.Error("an outcome is missing from the audit log", "request", entry.Request, "key", key, "status", entry.Status, "error", err)
	}
	return err
}

// statusWriter remembers the status of an answer.
type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets an http.ResponseController flush.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), entryBytes)], "") }

// safeOptions keeps the fields that are known to hold no secret, so a new field stays out until it is listed.
func safeOptions(body []byte) string {
	safe := []string{
		"all", "code", "confirm", "deadLetter", "done", "dryRun", "from", "ids", "keys", "loadWorkflow", "name", "node", "publish", "rate",
		"reason", "remaining", "role", "since", "skipChanged", "startedAfter", "startedBefore", "status", "type", "undo", "until", "versionId", "workflowId",
	}
	given, _ := item.Parse(string(body)) // what is not JSON, or is too long, has no options to show
	options := item.NewObject(0)
	for name, value := range item.AsObject(given).All() {
		// The endpoints read names without regard to case.
		switch {
		case slices.ContainsFunc(safe, func(known string) bool { return strings.EqualFold(known, name) }):
			options.Set(name, value)
		case strings.EqualFold(name, "input"):
			options.SetText(name, "(corrected)")
		case strings.EqualFold(name, "where"): // the log outlasts an erasure, so it never has a label's value
			label, _ := journal.ParseLabel(item.Text(value))
			options.SetText(name, label.Name+"=(withheld)")
		}
	}
	return strings.ToValidUTF8(item.JSON(options), "")
}

// noteResult puts what a request came to in its audit entry, if it has one.
func noteResult[T any](r *http.Request, body T) {
	if entry, audited := r.Context().Value(entryKey{}).(*pb.AuditEntry); audited {
		entry.Result = clip(resultOf(body))
	}
}

func resultOf(body any) string {
	switch body := body.(type) {
	case client.Workflow:
		if body.ActiveVersionID != nil { // after a rollback, the saved version is the one that was replaced
			return fmt.Sprintf("workflow %s %q, published version %s", body.ID, body.Name, *body.ActiveVersionID)
		}
		return fmt.Sprintf("workflow %s %q, saved version %s, not published", body.ID, body.Name, body.VersionID)
	case client.Credential:
		return fmt.Sprintf("credential %s %q", body.ID, body.Name)
	case client.Variable:
		return fmt.Sprintf("variable %s %q", body.ID, body.Key)
	case client.Tag:
		return fmt.Sprintf("tag %s %q", body.ID, body.Name)
	case client.WaitEnded:
		if body.Pending {
			return fmt.Sprintf("asked to end the wait at %q; no worker had answered", body.Node)
		}
		return fmt.Sprintf("ended the wait at %q", body.Node)
	case client.Decided:
		return decisionResult(body)
	case client.Change:
		return strings.Join(view.Each(body.Rules, func(c client.RuleChange) string { return fmt.Sprintf("%s rule %q", c.Action, c.Name) }), ", ")
	case client.Changes:
		return strings.Join(view.Each(body.Changes, func(c client.Change) string { return fmt.Sprintf("%s %s %q", c.Action, c.ID, c.Name) }), ", ")
	case client.Replay:
		if body.Started {
			return "execution " + body.ID.String()
		}
	case client.Progress:
		return fmt.Sprintf("of %d: %d resolved, %d failed, %d waiting, %d skipped", body.Total, body.Resolved, body.Failed, body.Waiting, body.Skipped)
	case client.Discarded:
		return fmt.Sprintf("%d discarded", body.Discarded)
	case client.Erased:
		return fmt.Sprintf("executions: %d, dead letters: %d, writes in doubt: %d, not undone: %d", body.Executions, body.DeadLetters, body.InDoubt, body.NotUndone)
	case client.Stopped:
		return fmt.Sprintf("%d stopped", body.Stopped)
	}
	return ""
}

// decisionResult leaves the arguments out, as the log outlasts an erasure.
func decisionResult(d client.Decided) string {
	result := fmt.Sprintf("declined the call of %q", d.SubNode)
	if d.Approved {
		result = fmt.Sprintf("approved the call of %q", d.SubNode)
	}
	if d.Pending {
		result += "; no worker had answered"
	}
	return result
}

func (a *api) listAudit(r *http.Request) (page client.Page[client.AuditEntry], err error) {
	at, err := readCursor(r)
	if err != nil {
		return page, err
	}
	entries, next, err := a.audit.Read(r.Context(), uint64(at.LastID), at.Limit)
	if next != 0 && at.Limit > 0 {
		page.NextCursor = cursor{LastID: client.ID(next), Limit: at.Limit}.encode()
	}
	page.Data = view.Each(entries, func(e *pb.AuditEntry) client.AuditEntry {
		return client.AuditEntry{
			At: view.Time(e.At), Key: e.Key, Via: e.Via, Address: e.Address, Request: e.Request, Options: json.RawMessage(e.Options),
			Status: int(e.Status), Result: e.Result,
		}
	})
	return page, err
}
