//go:build n8n

package delegation

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

// These nodes do something else when they get their items one by one.
func TestANodeGetsTheItemsThatItWouldInN8n(t *testing.T) {
	peer, api, feeds := newPeer(t), testbed.NewUpstream(t), services(t)
	belay := peer.serve(t)
	api.Intercept = func(w http.ResponseWriter, r *http.Request, call standin.Call) bool {
		isBaserow := strings.HasPrefix(r.URL.Path, "/api/database/")
		if w.Header().Set("Content-Type", "application/json"); isBaserow && r.Method == http.MethodGet {
			fmt.Fprint(w, `[{"id":1,"name":"name"},{"id":2,"name":"n"}]`)
		} else if isBaserow {
			fmt.Fprint(w, item.JSON(call.Request.Get("body")))
		}
		return isBaserow
	}
	baserow := sketch.New("Node", "baserow", 1.1, `{"authentication":"databaseToken","operation":"batchCreate","tableId":"1","dataToSend":"autoMapInputData"}`)
	model := ai("Model", "lmChatOpenAi", 1, `{"model":"m"}`).
		With(peer.credential(t, "openAiApi", `{"apiKey":"none","url":"`+api.URL+standin.ModelPath(`[{"say":"a, b, c, d"}]`)+`"}`))
	only := func(n sketch.Node) func(*sketch.Workflow) {
		return func(w *sketch.Workflow) { w.Branch("Rows", 0, n) }
	}
	for name, c := range map[string]struct {
		add   func(*sketch.Workflow)
		holds string
		// spread is the least time between the first call and the last.
		spread time.Duration
	}{
		"Baserow's batch create": {only(baserow.With(peer.credential(t, "baserowTokenApi", `{"host":"`+api.URL+`","token":"t"}`))), `"name":"cy"`, 0},
		"RSS Read 1":             {only(sketch.New("Node", "rssFeedRead", 1, `{"url":"=`+feeds+`/feed/{{ $json.name }}"}`)), "ann two", 0},
		"a batching interval": {
			only(peer.keyedPost(t, api.URL+"/echo?name={{ $json.name }}", `{"batching":{"batch":{"batchSize":1,"batchInterval":400}}}`)), `"name":"cy"`, 700 * time.Millisecond,
		},
		"an output parser": {func(w *sketch.Workflow) {
			w.Branch("Rows", 0, ai("Node", "chainLlm", 1.6, `{"promptType":"define","text":"=list {{ $json.name }}","hasOutputParser":true}`))
			w.Attach(model, "ai_languageModel", "Node")
			w.Attach(ai("List", "outputParserItemList", 1, `{"options":{"numberOfItems":"={{ $json.n }}","separator":", "}}`), "ai_outputParser", "Node")
		}, `"a"`, 0},
	} {
		t.Run(name, func(t *testing.T) {
			trigger, path := hook()
			w := sketch.Series(trigger, sketch.Rows())
			c.add(w)
			run := func(engine testbed.Client) (answer, calls string) {
				before := len(api.Calls())
				answer = engine.Send(http.MethodPost, path, rows).Text
				made := api.Calls()[before:]
				for _, call := range made {
					calls += fmt.Sprintln(call.Request.Text("path"), call.Query("name"), item.JSON(call.Request.Get("body")), item.JSON(call.Prompt.Get("messages")))
				}
				if c.spread > 0 && made[len(made)-1].At.Sub(made[0].At) < c.spread {
					t.Errorf("the calls came within %v", made[len(made)-1].At.Sub(made[0].At))
				}
				return answer, calls
			}
			peer.deploy(t, w.JSON())
			wantAnswer, wantCalls := run(testbed.Client{T: t, URL: peer.URL})
			if !strings.Contains(wantAnswer, c.holds) {
				t.Fatalf("n8n's own answer lacks %s: %s", c.holds, wantAnswer)
			}
			belay.With(t).Deploy(w.JSON())
			answer, calls := run(belay.With(t))
			expect(t, "the answer", answer, wantAnswer)
			expect(t, "the calls", calls, wantCalls)
		})
	}
}
