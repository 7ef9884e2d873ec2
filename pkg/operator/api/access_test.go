package api_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/operator/api"
)

func (b *bed) key(name, role string) string {
	return must(b.api.CreateKey(b.t.Context(), client.KeyRequest{Name: name, Role: role})).Secret
}

// roleFor is the rule that docs/access.md gives.
func roleFor(route string) string {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(route, part) })
	}
	switch {
	case has(" /keys", " /audit", "/erase"):
		return "administer"
	case has("GET "):
		return "read"
	case has(" /dead-letters", " /approvals", " /pauses", "POST /executions", "PUT /executions"):
		return "operate"
	}
	return "administer"
}

func TestEachRoleReachesItsRoutesAndNoOthers(t *testing.T) {
	b := newBed(t)
	roles := []string{"read", "operate", "administer"}
	for rank, role := range roles {
		key := b.key(role, role)
		for _, route := range api.Routes() {
			method, path, _ := strings.Cut(strings.NewReplacer("{", "", "}", "").Replace(route), " ")
			status := b.Send(method, client.Prefix+path, "", client.KeyHeader, key).Status
			equal(t, role+" is forbidden "+route, status == http.StatusForbidden, rank < slices.Index(roles, roleFor(route)))
		}
	}
}

func TestAKeyIsShownOnceAndWorksUntilItIsRevoked(t *testing.T) {
	b := newBed(t)
	key := b.key("pager", "operate")
	status := func(key string) int {
		return b.Send(http.MethodGet, "/api/v1/workflows", "", client.KeyHeader, key).Status
	}
	equal(t, "with the key", status(key), http.StatusOK)
	equal(t, "with a longer key", status(key+"A"), http.StatusUnauthorized)
	listed := all(b.api.Keys(t.Context()))
	equal(t, "the list", listed, []client.Key{{Name: "pager", Role: "operate", CreatedAt: listed[0].CreatedAt, CreatedBy: "BELAY_API_KEY"}})
	equal(t, "the key is stored", strings.Contains(b.Server.Catalog.APIKeys()[0].String(), key), false)

	b.checked(http.MethodPost, "keys", `{"name":"pager","role":"read"}`, http.StatusConflict)
	b.checked(http.MethodPost, "keys", `{"name":"BELAY_API_KEY","role":"read"}`, http.StatusBadRequest)
	b.checked(http.MethodPost, "keys", `{"name":"boss","role":"all"}`, http.StatusBadRequest)
	b.checked(http.MethodDelete, "keys/BELAY_API_KEY", "", http.StatusBadRequest)
	b.checked(http.MethodDelete, "keys/nobody", "", http.StatusNotFound)

	must(b.api.RevokeKey(t.Context(), "pager"))
	b.key("pager", "operate")
	equal(t, "with the revoked key", status(key), http.StatusUnauthorized)
	b.covers("/keys")
}

func TestTheAuditLogNamesTheKeyAndHoldsNoSecret(t *testing.T) {
	b := newBed(t)
	const secret = "hunter2"
	id := b.Deploy(sketch.Series(sketch.Webhook("audited", "lastNode"), sketch.Fail("Refuse", "no")).JSON())
	b.Send(http.MethodPost, "/webhook/audited", "{}")
	failed := b.Ended(id, 1)[0].Text("id")
	b.ok(http.MethodPost, "credentials", `{"name":"Shop","type":"httpBasicAuth","data":{"user":"u","password":"`+secret+`"}}`)
	b.ok(http.MethodPost, "variables", `{"key":"token","value":"`+secret+`"}`)
	key := b.key("pager", "operate")
	b.Send(http.MethodPost, "/api/v1/executions/"+failed+"/retry", `{"input":{"card":"`+secret+`"}}`, client.KeyHeader, key)
	b.Send(http.MethodDelete, "/api/v1/workflows/"+id, "", client.KeyHeader, key)

	entries := all(b.api.Audit(t.Context()))
	equal(t, "entries", len(entries), 7)
	forbidden, replay := entries[0], entries[1]
	equal(t, "the refusal", []any{forbidden.Key, forbidden.Request, forbidden.Status}, []any{"pager", "DELETE /workflows/" + id, http.StatusForbidden})
	equal(t, "the replay", []any{replay.Key, replay.Via, replay.Status, string(replay.Options)}, []any{"pager", "api", http.StatusOK, `{"input":"(corrected)"}`})
	equal(t, "its result", replay.Result, "execution "+b.Ended(id, 2)[1].Text("id"))
	equal(t, "the creation names the workflow", strings.Contains(entries[6].Result, id), true)
	equal(t, "entries, page by page", len(b.List("audit?limit=2")), 7)
	text := b.Ask(http.MethodGet, "audit", "").Text
	equal(t, "a secret is there", strings.Contains(text, secret) || strings.Contains(text, key), false)

	b.Ask(http.MethodPost, "tags", `{"name":"money"}`)
	equal(t, "a new tag's status", all(b.api.Audit(t.Context()))[0].Status, http.StatusCreated)
}
