package chaos

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

// One execution stands at each of the agent's five operations when its worker is killed.
func TestAnAgentThatIsKilledAtEachOperationWritesOnce(t *testing.T) {
	r := newFleet(t, 1, 1)
	operations := []string{"turn 0", "charge", "turn 1", "ship", "turn 2"}
	var mu sync.Mutex
	seen := map[string][]string{}
	api := testbed.NewUpstream(t)
	api.Intercept = func(_ http.ResponseWriter, request *http.Request, call standin.Call) bool {
		killedAt, operation := call.Query("at"), call.Query("step")
		if call.Prompt != nil {
			killedAt = item.AsObject(item.AsArray(call.Prompt.Get("messages"))[0]).Text("content")
			operation = "turn " + item.Text(item.At(call.Request, "body", "turn"))
		}
		mu.Lock()
		isFirst := !slices.Contains(seen[killedAt], operation)
		seen[killedAt] = append(seen[killedAt], operation)
		mu.Unlock()
		if isFirst && operation == killedAt {
			<-request.Context().Done()
		}
		return false
	}
	script := standin.ModelPath(`[{"call":[["charge",{}]]},{"call":[["ship",{}]]},{"say":"Done."}]`)
	credential := r.api.API(http.MethodPost, "credentials", fmt.Sprintf(`{"name":"model","type":"openAiApi","data":{"apiKey":"made-up","url":%q}}`, api.URL+script))
	w := sketch.Chain(sketch.Webhook("order", "onReceived"), sketch.Agent("{{ $json.body.at }}", `{}`)).
		Attach(sketch.Model("Model", credential.Text("id")), "ai_languageModel", "Agent")
	for _, step := range []string{"charge", "ship"} {
		w.Attach(sketch.RequestTool(step, api.URL+"/echo?step="+step+"&at={{ encodeURIComponent($json.body.at) }}"), "ai_tool", "Agent")
	}
	r.api.Deploy(w.JSON())

	ids := map[string]string{}
	for _, operation := range operations {
		ids[operation] = r.trigger("order", `{"at":"`+operation+`"}`)
	}
	testbed.Eventually(t, "each execution to reach its operation", func() bool { return len(api.Calls()) == 1+2+3+4+5 })
	r.workers[0].Kill()
	r.start(r.workers[0])

	for at, operation := range operations {
		id, want := ids[operation], slices.Insert(slices.Clone(operations), at, operation)
		if !strings.HasPrefix(operation, "turn") {
			r.awaitStatus(id, "error")
			testbed.Eventually(t, "the write in doubt to be settled", func() bool {
				return r.api.Ask(http.MethodPost, "dead-letters/"+id+"/settle", `{"done":true}`).Status == http.StatusOK
			})
			id, want = r.api.API(http.MethodPost, "dead-letters/"+id+"/replay", `{}`).Text("id"), operations
		}
		r.awaitStatus(id, "success")
		mu.Lock()
		if !slices.Equal(seen[operation], want) {
			t.Errorf("killed at %s, it made %q, want %q", operation, seen[operation], want)
		}
		mu.Unlock()
	}
}
