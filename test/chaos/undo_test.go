package chaos

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestAWorkerIsKilledWhileItUndoes(t *testing.T) {
	r := newFleet(t, 1, 1)
	const row = "&n={{ $('Rows').item.json.n }}"
	for path, refund := range map[string]sketch.Node{retryingPath: r.write("refund", row).Retrying(2, 100), carefulPath: r.write("refund", row)} {
		order := sketch.Series(sketch.Webhook(path, "onReceived"), sketch.Rows(), r.write("charge", row), sketch.Fail("ship", "no"))
		r.api.Deploy(order.Branch("", 0, r.write("note", row), refund).JSON())
	}
	r.api.API(http.MethodPut, "policies", `{"source":"rules: [{name: refund, match: {node: charge}, undo: note}]"}`)
	release := r.hold("refund")
	const rows = `{"rows":[{"n":1},{"n":2}]}`
	retrying, careful := r.trigger(retryingPath, rows), r.trigger(carefulPath, rows)
	r.awaitCalls("refund", 2)
	r.addBelay(0, 1)

	r.workers[0].Kill()
	release()

	// The refund that was under way is sent again only where that is allowed.
	r.wantUndos(retrying, "undone, undone", "2, 2, 1")
	r.wantUndos(careful, "half done, undone", "2, 1")
	r.api.API(http.MethodPost, "dead-letters/"+careful+"/settle", `{"done":true}`)
	r.api.API(http.MethodPost, "dead-letters/"+careful+"/undo", `{"wait":true}`)
	r.wantUndos(careful, "undone, undone", "2, 1")
	if notes, refunds := r.calls("note"), r.calls("refund"); len(notes) != 4 || len(refunds) != 5 {
		t.Errorf("got %d notes and %d refunds, want 4 and 5", len(notes), len(refunds))
	}
}

// wantUndos waits for the states of a letter's undos, and checks the rows that were refunded, each under one key.
func (r *rig) wantUndos(id, states, refunded string) {
	r.Helper()
	testbed.Eventually(r, "the undos of "+id+" to be "+states, func() bool {
		var got []string
		for _, undo := range item.AsArray(item.At(r.api.Ask(http.MethodGet, "dead-letters/"+id, "").JSON(), "undos")) {
			got = append(got, item.AsObject(undo).Text("state"))
		}
		return strings.Join(got, ", ") == states
	})
	calls := groupBy(r.calls("refund"), "execution")[id]
	var rows []string
	for _, call := range calls {
		rows = append(rows, call.Query("n"))
	}
	if !slices.Equal(rows, strings.Split(refunded, ", ")) || !sameKey(groupBy(calls, "n")["2"]) {
		r.Errorf("execution %s refunded the rows %v, want %s, each under one key", id, rows, refunded)
	}
}
