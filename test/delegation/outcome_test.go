//go:build n8n

package delegation

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

// refusingBob is a service that refuses the calls that name that row, for as long as refuses is set.
func refusingBob(t *testing.T) (api testbed.Upstream, refuses *atomic.Bool) {
	api, refuses = testbed.NewUpstream(t), &atomic.Bool{}
	refuses.Store(true)
	api.Intercept = func(w http.ResponseWriter, _ *http.Request, call standin.Call) bool {
		w.Header().Set("Content-Type", "application/json")
		if rowOf(call) == "bob" && refuses.Load() {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"message":"no"}`)
			return true
		}
		fmt.Fprintf(w, `{"id":%q}`, rowOf(call))
		return true
	}
	return api, refuses
}

func rowOf(call standin.Call) string {
	_, row, _ := strings.Cut(call.Request.Text("path")+item.Text(item.At(call.Request, "body", "content")), "row-")
	return row
}

// declarative is a node whose outputs and errors do not name their items.
func (p peer) declarative(t *testing.T, api string) sketch.Node {
	deletion := sketch.New("Node", "n8n", 1, `{"operation":"delete","workflowId":{"__rl":true,"mode":"id","value":"=row-{{ $json.name }}"}}`)
	return deletion.With(p.credential(t, "n8nApi", `{"apiKey":"none","baseUrl":"`+api+`"}`))
}

func TestOnlyTheFailedItemIsSentAgain(t *testing.T) {
	peer := newPeer(t)
	belay := peer.serve(t)
	discord := func(t *testing.T, api string) sketch.Node {
		post := sketch.New("Node", "discord", 2, `{"authentication":"webhook","content":"=row-{{ $json.name }}"}`)
		return post.With(peer.credential(t, "discordWebhookApi", `{"webhookUri":"`+api+`"}`))
	}
	for name, newNode := range map[string]func(*testing.T, string) sketch.Node{"a declarative node": peer.declarative, "a failure that n8n misses": discord} {
		t.Run(name, func(t *testing.T) {
			belay := belay.With(t)
			api, refuses := refusingBob(t)
			trigger, path := hook()
			id := belay.Deploy(sketch.Series(trigger, sketch.Rows(), newNode(t, api.URL)).JSON())
			belay.Send(http.MethodPost, path, rows)
			ended := belay.Ended(id, 1)[0]
			if ended.Text("status") != "error" || ended.Text("inDoubt") != "0" {
				t.Fatalf("ended as %s with %s in doubt", ended.Text("status"), ended.Text("inDoubt"))
			}
			refuses.Store(false)
			expect(t, "the replay", replay(belay, awaitLetter(belay, ended)), "success")
			var sent []string
			for _, call := range api.Calls() {
				sent = append(sent, rowOf(call))
			}
			slices.Sort(sent)
			expect(t, "the calls", fmt.Sprint(sent), "[ann bob bob cy]")
		})
	}
}

func TestItemsKeepTheirOutcomesAndPlaces(t *testing.T) {
	peer := newPeer(t)
	belay := peer.serve(t)
	api, _ := refusingBob(t)
	missing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, `{"error":"not found"}`)
	}))
	t.Cleanup(missing.Close)
	traced := sketch.Code("Traced", `return $input.all().map((it, i) => ({json: {item: it.json, row: $('Rows').itemMatching(i).json.name}}))`)
	store := sketch.New("Node", "redis", 1, `{"operation":"set","key":"k","value":"v","keyType":"string"}`).
		With(peer.credential(t, "redis", `{"host":"127.0.0.1","port":`+redis(t)+`}`))
	for name, nodes := range map[string][]sketch.Node{
		"a declarative node continues": {peer.declarative(t, api.URL).With(`{"onError":"continueRegularOutput"}`), traced},
		"a response tells of an error": {peer.keyedPost(t, missing.URL, `{"response":{"response":{"neverError":true}}}`)},
		"a node passes its items on":   {store, traced},
		"a node passes errors on":      {sketch.Code("Errors", `return [{json: {error: 'a'}}, {json: {name: 'b'}}, {json: {error: 'c'}}]`), store},
	} {
		t.Run(name, func(t *testing.T) {
			trigger, path := hook()
			w := sketch.Series(trigger, sketch.Rows()).Branch("Rows", 0, nodes...)
			peer.deploy(t, w.JSON())
			want := testbed.Client{T: t, URL: peer.URL}.Send(http.MethodPost, path, rows)
			expect(t, "n8n's status", want.Status, http.StatusOK)
			belay.With(t).Deploy(w.JSON())
			expect(t, "the answer", belay.With(t).Send(http.MethodPost, path, rows).Text, want.Text)
		})
	}
}

func TestANodeThatFailsAsAWholeDoesNotPassItsItemsOn(t *testing.T) {
	peer := newPeer(t)
	belay := peer.serve(t)
	api, _ := refusingBob(t)
	// Under Continue, this node throws when an item after the first fails.
	post := sketch.New("Node", "mattermost", 1, `{"resource":"message","operation":"delete","postId":"=row-{{ $json.name }}"}`).
		With(peer.credential(t, "mattermostApi", `{"accessToken":"none","baseUrl":"`+api.URL+`"}`))
	trigger, path := hook()
	id := belay.Deploy(sketch.Series(trigger, sketch.Rows(), post).JSON())
	belay.Send(http.MethodPost, path, rows)
	ended := belay.Ended(id, 1)[0]
	expect(t, "the outcome", ended.Text("status")+" "+ended.Text("inDoubt"), "error 3")
}
