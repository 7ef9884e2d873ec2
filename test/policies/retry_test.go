package policies

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestOnlyTransientFailuresAreRetried(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.govern(`match: {host: HOST}, retry: {tries: 4, delay: 20ms, jitter: 0}`)
	id := r.deploy("lastNode", r.post("Call", "/status/{{ $json.body.status }}").Retrying(5, 0))
	r.fire(`{"status":400}`)
	equal(r, "the calls for a 400", len(r.upstream.Calls()), 1)
	r.fire(`{"status":503}`)
	calls := r.upstream.Calls()[1:]
	equal(r, "the calls for a 503", len(calls), 4)
	equal(r, "the last call's key", calls[3].IdempotencyKey, calls[0].IdempotencyKey)
	if gap := calls[3].At.Sub(calls[2].At); gap < 80*time.Millisecond {
		t.Errorf("the third delay was %s, want at least 80ms", gap)
	}
	r.api.Ended(id, 2)
	r.letters(2)
}

func TestCodeSaysWhetherAndWhenToRetry(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.govern(`match: {type: code}, retry: {tries: 3, delay: 1ms, on: any}`)
	id := r.deploy("onReceived", sketch.Code("Throw", `throw Object.assign(new Error('no'), $json.body)`))
	r.fire(`{"permanent":true}`)
	equal(r, "a permanent error's tries", len(item.AsArray(r.api.Ended(id, 1)[0].Get("attempts"))), 1)
	r.fire(`{"retryAfter":1800}`)
	until := must(time.Parse(time.RFC3339, r.waiting(id, 1)[0].Text("waitTill")))
	equal(r, "the delay", time.Until(until).Round(10*time.Minute), 30*time.Minute)
}

func TestKeptItemsGoOnWhenReplayed(t *testing.T) {
	t.Parallel()
	var mended atomic.Int32
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request, call standin.Call) bool {
		n := call.Query("n")
		return refuse(w, http.StatusUnprocessableEntity, n == "1" && mended.Load() < 1 || n == "3" && mended.Load() < 2)
	})
	handler := r.api.Deploy(sketch.Series(sketch.ErrorTrigger(), sketch.Request("Alert", http.MethodPost, r.another.URL+"/echo?n=alert")).JSON())
	id := r.api.Deploy(chain("onReceived", sketch.Rows(), r.post("Call", "/echo?n={{ $json.n }}").ErrorOutput(),
		sketch.Request("Next", http.MethodPost, r.another.URL+"/echo?n={{ $('Rows').item.json.n }}")).HandledBy(handler).JSON())
	r.fire(rows(4))
	r.succeeded(id, 1)
	letter := r.letters(1)[0]
	equal(r, "the letter", letter.Text("node")+" "+letter.Text("code")+" "+item.Text(letter.Get("kept")), "Call http_422 2")

	mended.Add(1)
	r.replay(letter, 2)
	equal(r, "the items that went on", values(r.another.Calls(), "n"), "0 1 2")
	r.eventually("one item to be left", func() bool { return r.letters(1)[0].Get("kept") == item.Number(1) })

	mended.Add(1)
	r.replay(letter, 3)
	r.letters(0)
	equal(r, "the items that went on", values(r.another.Calls(), "n"), "0 1 2 3")
	equal(r, "the calls", values(r.upstream.Calls(), "n"), "0 1 1 2 3 3 3")
}

func TestARuleKeepsAHandledFailureAndItsBranchRunsOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.govern(`match: {host: HOST}, keepFailures: all`)
	note := func(name string) sketch.Node {
		return sketch.Request(name, http.MethodPost, r.another.URL+"/echo?n="+name)
	}
	id := r.api.Deploy(chain("onReceived", r.post("Call", "/flaky/2").ErrorOutput(), note("next")).Branch("Call", 1, note("fallback")).JSON())
	r.fire("{}")
	r.succeeded(id, 1)
	letter := r.letters(1)[0]
	r.replay(letter, 2)
	equal(r, "the branches after a failed replay", values(r.another.Calls(), "n"), "fallback")
	r.replay(letter, 3)
	equal(r, "the branches", values(r.another.Calls(), "n"), "fallback next")
	r.letters(0)
}
