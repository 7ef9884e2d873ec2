package chaos

import (
	"net/http"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestStaticDataDoesNotGoBackWhenAnEndedExecutionsTaskComesAgain(t *testing.T) {
	r := newFleet(t, 1, 1)
	r.deploy("count", "lastNode", sketch.Code("Count", `const data = $getWorkflowStaticData('global'); data.n = (data.n ?? 0) + 1; return [{ n: data.n }]`))
	calls := 0
	count := func() (id string) {
		t.Helper()
		var reply testbed.Reply
		testbed.Eventually(r, "the webhook to accept a call", func() bool {
			reply = r.api.Send(http.MethodPost, "/webhook/count", "{}")
			return reply.Status == http.StatusOK
		})
		if calls++; item.At(reply.JSON(), "n") != item.Number(calls) {
			t.Fatalf("call %d was answered with %s", calls, reply.Text)
		}
		return reply.Header.Get(executionHeader)
	}

	// The first execution ends and answers, but cannot be archived, so its task is not acknowledged.
	js := r.jetStream(r.nats)
	undo := r.editStream(js, "HISTORY", refuseWrites)
	first := count()
	r.workers[0].Kill()
	undo()
	r.start(r.workers[0])
	count()
	count()
	testbed.Eventually(r, "the first execution to be archived", func() bool {
		return r.stream(js, "HISTORY").CachedInfo().State.Msgs == 3
	})
	r.awaitStatus(first, "success")
	count()
}
