package policies

import (
	"net/http"
	"sync"
	"testing"

	"github.com/belay-engine/belay/pkg/model/item"
)

const byOrder = `match: {node: Charge}, idempotency: {key: "{{ $json.body.order }}"}`

func TestABusinessKeyGivesOneEffect(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.govern(byOrder)
	id := r.deploy("lastNode", r.post("Charge", "/slow/300?order={{ $json.body.order }}&sum={{ $json.body.sum }}&key={{ $idempotencyKey }}"))
	var together sync.WaitGroup
	for range 6 {
		together.Go(func() {
			reply, _ := r.api.Try(http.MethodPost, "/webhook/in", `{"order":7,"sum":10}`)
			equal(r, "the answer's order", item.Text(item.At(reply.JSON(), "query", "order")), "7")
		})
	}
	together.Wait()
	r.fire(`{"order":"7","sum":10}`)
	r.fire(`{"order":8,"sum":10}`)
	r.succeeded(id, 8)
	calls := r.upstream.Calls()
	equal(r, "the effects", values(calls, "order"), "7 8")
	equal(r, "$idempotencyKey", calls[0].Query("key"), calls[0].IdempotencyKey)

	r.fire(`{"order":7,"sum":99}`)
	equal(r, "another request's failure", r.letters(1)[0].Text("code"), "request_changed")
	r.fire(`{"sum":10}`)
	equal(r, "the failure with no key", r.letters(2)[0].Text("code"), "expression_failed")
	equal(r, "the effects", len(r.upstream.Calls()), 2)
}

func TestABusinessKeyIsFreeAgainAfterARefusal(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.govern(byOrder)
	r.deploy("lastNode", r.post("Charge", "/flaky/1?status=402"))
	for _, want := range []int{500, 200, 200} {
		equal(r, "the status", r.fire(`{"order":7}`).Status, want)
	}
	r.replay(r.letters(1)[0], 4)
	r.letters(0)
	equal(r, "the calls", len(r.upstream.Calls()), 2)
}

func TestDoubtUnderABusinessKeyIsSaidAloud(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.govern(byOrder)
	r.deploy("lastNode", r.post("Charge", "/drop/1"))
	r.fire(`{"order":7}`)
	r.fire(`{"order":7}`)
	second := r.letters(2)[0]
	equal(r, "the second execution", second.Text("code")+" "+item.Text(second.Get("unsettled")), "outcome_unknown 1")
	equal(r, "the calls", len(r.upstream.Calls()), 1)

	r.api.API(http.MethodPost, "dead-letters/"+second.Text("id")+"/settle", `{"done":false}`)
	r.replay(second, 3)
	r.letters(1)
	calls := r.upstream.Calls()
	equal(r, "the calls once it is settled", len(calls), 2)
	equal(r, "the repeat's key", calls[len(calls)-1].IdempotencyKey, calls[0].IdempotencyKey)
}

func TestAChangedPolicyLeavesARecordedKeyAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.govern(`match: {host: HOST}, idempotency: {header: X-Request-Id}`)
	r.deploy("lastNode", r.post("Charge", "/status/503"))
	r.fire(`{"order":7}`)
	r.govern(`match: {node: Charge}, idempotency: {header: none, key: "{{ $json.body.order }}"}`)
	r.replay(r.letters(1)[0], 2)
	r.fire(`{"order":7}`)

	var keys []string
	for _, call := range r.upstream.Calls() {
		equal(r, "Idempotency-Key", call.IdempotencyKey, "")
		keys = append(keys, item.Text(item.At(call.Request, "headers", "x-request-id")))
	}
	if len(keys) != 3 || keys[0] == "" || keys[1] != keys[0] || keys[2] != "" {
		t.Errorf("got the keys %q, want one twice and then none", keys)
	}
}

func TestAWebhookIsDeduplicatedByItsBody(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.govern(`match: {type: webhook}, deduplicate: "{{ $json.body.event }}"`)
	r.deploy("lastNode", r.post("Call", "/echo?n={{ $json.body.n }}"))
	for _, body := range []string{`{"event":"a","n":1}`, `{"event":"a","n":2}`, `{"event":"b","n":3}`, `{"n":4}`, `{"n":5}`} {
		equal(r, "the status", r.fire(body).Status, http.StatusOK)
	}
	equal(r, "the calls", values(r.upstream.Calls(), "n"), "1 3 4 5")
}
