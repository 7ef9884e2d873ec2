//go:build n8n

package delegation

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/server"
)

func govern(belay testbed.Served, rule string) {
	belay.API(http.MethodPut, "policies", `{"source":`+quote("rules: [{name: rule, "+rule+"}]")+`}`)
}

// keyedPost is an HTTP Request whose credential only n8n holds.
func (p peer) keyedPost(t *testing.T, address, options string) sketch.Node {
	parameters := `{"method":"POST","url":` + quote("="+address) + `,"authentication":"genericCredentialType","genericAuthType":"httpHeaderAuth","options":` + options + `}`
	return sketch.New("Node", "httpRequest", 4.2, parameters).With(p.credential(t, "httpHeaderAuth", `{"name":"X-Key","value":"held by n8n"}`))
}

func mutation(address string) sketch.Node {
	return sketch.New("Node", "graphql", 1.1, `{"endpoint":`+quote("="+address)+`,"query":"mutation"}`)
}

// overRows publishes a node that gets the three rows, and returns the function that starts it.
func overRows(belay testbed.Served, n sketch.Node) (id string, start func()) {
	path := rand.Text()
	id = belay.Deploy(sketch.Series(sketch.Webhook(path, "onReceived"), sketch.Rows(), n).JSON())
	return id, func() { belay.Send(http.MethodPost, "/webhook/"+path, rows) }
}

func nameIn(call standin.Call) string {
	return call.Query("name") + item.Text(item.At(call.Request, "body", "chat_id"))
}

func namesIn(api testbed.Upstream) string {
	var names []string
	for _, call := range api.Calls() {
		names = append(names, nameIn(call))
	}
	return strings.Join(names, " ")
}

// message is a Telegram node whose service refuses bob's message once, with a status and a body.
func (p peer) message(t *testing.T, status int, body string) (sketch.Node, testbed.Upstream) {
	api := testbed.NewUpstream(t)
	var refused atomic.Bool
	api.Intercept = func(w http.ResponseWriter, _ *http.Request, call standin.Call) bool {
		if nameIn(call) != "bob" || refused.Swap(true) {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
		return true
	}
	access := p.credential(t, "telegramApi", `{"baseUrl":"`+api.URL+`","accessToken":"t"}`)
	return sketch.New("Node", "telegram", 1.2, `{"chatId":"={{ $json.name }}","text":"Hello"}`).With(access), api
}

func TestAPausedHostGetsNoCallAndItsRuleRetriesOnlyWhatFailed(t *testing.T) {
	peer, api := newPeer(t), testbed.NewUpstream(t)
	belay := peer.serve(t)
	id, start := overRows(belay, peer.keyedPost(t, api.URL+`/flaky/{{ $json.name === 'bob' ? 1 : 0 }}?name={{ $json.name }}`, `{}`))
	govern(belay, `match: {host: 127.0.0.1}, retry: {tries: 2, delay: 1ms, on: [transient]}`)
	belay.API(http.MethodPost, "pauses/host/127.0.0.1", "")
	start()
	awaitPark(belay.Client, id)
	expect(t, "calls during the pause", namesIn(api), "")
	belay.API(http.MethodDelete, "pauses/host/127.0.0.1", "")
	expect(t, "the end", belay.Ended(id, 1)[0].Text("status"), "success")
	expect(t, "the calls", fmt.Sprint(slices.Sorted(strings.FieldsSeq(namesIn(api)))), "[ann bob bob cy]")
}

func TestAReplaySendsOnlyTheItemThatFailed(t *testing.T) {
	peer := newPeer(t)
	belay := peer.serve(t)
	message, api := peer.message(t, http.StatusServiceUnavailable, `{}`)
	id, start := overRows(belay, message)
	start()
	failed := belay.Ended(id, 1)[0]
	expect(t, "the failure", failed.Text("code")+" "+failed.Text("inDoubt"), "http_503 0")
	expect(t, "the link to n8n", strings.Contains(item.JSON(item.At(failed, "data", "resultData", "error")), "/executions/"), true)
	expect(t, "the replay", replay(belay.Client, awaitLetter(belay.Client, failed))+" "+namesIn(api), "success ann bob cy bob")
}

func TestRetryAfterIsKept(t *testing.T) {
	peer := newPeer(t)
	belay := peer.serve(t)
	message, api := peer.message(t, http.StatusTooManyRequests, `{"ok":false,"description":"Too Many Requests: retry after 2","parameters":{"retry_after":2}}`)
	id, start := overRows(belay, message)
	govern(belay, `match: {credential: telegramApi}, retry: {tries: 2, delay: 1ms}`)
	start()
	expect(t, "the end", belay.Ended(id, 1)[0].Text("status"), "success")
	calls := api.Calls()
	if len(calls) != 4 || calls[3].At.Sub(calls[0].At) < 2*time.Second {
		t.Errorf("%s were sent within %v", namesIn(api), calls[len(calls)-1].At.Sub(calls[0].At))
	}
}

func TestACallOutlastsAProxysTimeout(t *testing.T) {
	peer, api := newPeer(t), testbed.NewUpstream(t)
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(peer.URL)))
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusGatewayTimeout) }
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		forward.ServeHTTP(w, r.WithContext(ctx))
	}))
	defer proxy.Close()
	belay := peer.serve(t, func(o *server.Options) { o.N8N.WebhookURL = proxy.URL + "/webhook" })
	id, start := overRows(belay, mutation(api.URL+"/slow/1500?name={{ $json.name }}"))
	start()
	expect(t, "the end", belay.Ended(id, 1)[0].Text("status")+" "+namesIn(api), "success ann bob cy")
}

func TestSlowCallsHoldNoSlotAndBlockNoOtherWorkflow(t *testing.T) {
	const slowCalls = 12
	api, release := testbed.NewUpstream(t), make(chan struct{})
	api.Intercept = func(_ http.ResponseWriter, r *http.Request, _ standin.Call) bool {
		if r.URL.Path == "/held" {
			<-release
		}
		return false
	}
	belay := newPeer(t).serve(t)
	slow, startSlow := overRows(belay, mutation(api.URL+"/held"))
	quick, startQuick := overRows(belay, mutation(api.URL+"/echo"))
	for range slowCalls {
		startSlow()
	}
	startQuick()
	expect(t, "the other workflow", belay.Ended(quick, 1)[0].Text("status"), "success")
	testbed.Eventually(t, "every slow call to leave and park", func() bool {
		return len(api.Calls()) == slowCalls+3 && len(belay.List("executions?status=waiting&workflowId="+slow)) == slowCalls
	})
	close(release)
	for _, ended := range belay.Ended(slow, slowCalls) {
		expect(t, "a slow call", ended.Text("status"), "success")
	}
	expect(t, "the calls", len(api.Calls()), 3*(slowCalls+1))
}
