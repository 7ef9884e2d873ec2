package api_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
)

func TestApprovals(t *testing.T) {
	b, ctx := newBed(t), t.Context()
	b.ok(http.MethodPost, "credentials", sketch.ClerkCredential)
	b.ok(http.MethodPut, "policies", `{"source":"rules: [{name: refunds, match: {node: Refund}, approval: {within: 1h}}]"}`)
	workflow := b.Deploy(sketch.Series(sketch.Webhook("in", "onReceived"), sketch.Clerk("{}")).Delegating(b.upstream.URL).JSON())
	for range 2 {
		b.Send(http.MethodPost, "/webhook/in", "{}")
	}
	testbed.Eventually(t, "two pages of calls", func() bool { return len(b.List("approvals?limit=1&workflowId="+workflow)) == 2 })
	waiting := all(b.api.Approvals(ctx, client.Filter{}))
	equal(t, "another workflow's", len(all(b.api.Approvals(ctx, client.Filter{WorkflowID: "other"}))), 0)
	equal(t, "one call", must(b.api.Approval(ctx, waiting[0].ID)), waiting[0])
	execution := must(b.api.Execution(ctx, waiting[0].ExecutionID))
	equal(t, "its execution's", []any{execution.AwaitingApproval, execution.Approvals}, []any{1, waiting[:1]})

	reader := must(client.New(b.URL, b.API(http.MethodPost, "keys", `{"name":"reader","role":"read"}`).Text("key")))
	equal(t, "what a reader sees", len(all(reader.Approvals(ctx, client.Filter{}))), 2)
	_, err := reader.Approve(ctx, waiting[0].ID, "")
	refused(t, err, client.ErrForbidden)
	b.checked(http.MethodPost, "approvals/"+waiting[0].ID+"/decline", `{"reason":"`+strings.Repeat("x", 301)+`"}`, http.StatusBadRequest)
	b.checked(http.MethodPost, "approvals/nonsense/approve", "{}", http.StatusNotFound)

	equal(t, "approved", must(b.api.Approve(ctx, waiting[0].ID, "")).Approved, true)
	equal(t, "declined", must(b.api.Decline(ctx, waiting[1].ID, "no")).Approved, false)
	b.checked(http.MethodPost, "approvals/"+waiting[1].ID+"/approve", "{}", http.StatusConflict)
	b.checked(http.MethodGet, "approvals/"+waiting[1].ID, "", http.StatusNotFound)
	b.Ended(workflow, 2)
	for _, approval := range waiting {
		equal(t, "the calls", len(must(b.api.Execution(ctx, approval.ExecutionID)).Calls), 6)
	}
	b.covers("/approvals")
}
