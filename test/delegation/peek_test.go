//go:build n8n

package delegation

import (
	"crypto/rand"
	"net/http"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

// These tests reach the helper's expression only if n8n runs with N8N_EXPRESSION_ENGINE=legacy.

func overBothInputs(name string) (w *sketch.Workflow, path string) {
	trigger, path := hook()
	all := sketch.New(name, "merge", 3.2, `{"mode":"combineBySql","query":"SELECT * FROM input1"}`)
	return sketch.Series(trigger, sketch.Rows(), all).Wire("Rows", 0, name, 1), path
}

func TestAnAnswerIsNotConverted(t *testing.T) {
	peer := newPeer(t)
	belay := peer.serve(t)
	const odd = `[{"z":"={{ 6 * 7 }}","items":[1],"toJSON":null,"at":{"isLuxonDateTime":true}}]`
	for _, name := range []string{"Node", "a }} {{ b", `COLLECT NODE "$&' \`} {
		w, path := overBothInputs(name)
		belay.Deploy(w.JSON())
		expect(t, name, belay.Send(http.MethodPost, path, `{"rows":`+odd+`}`).Text, odd)
	}
}

func TestANodeWithTwoInputsIsAnsweredOnce(t *testing.T) {
	peer := newPeer(t)
	belay := peer.serve(t)
	name := rand.Text()
	w, path := overBothInputs(name)
	belay.Deploy(w.JSON())
	belay.Send(http.MethodPost, path, rows)
	var runs item.Array
	testbed.Eventually(t, "n8n's record", func() bool {
		for helper := range peer.Workflows(t.Context(), name) {
			for row := range peer.Executions(t.Context(), helper.ID, "success") {
				runs = item.AsArray(item.At(must(peer.Execution(t.Context(), row.ID)).Source, "data", "resultData", "runData", "Belay peek"))
			}
		}
		return runs != nil
	})
	outputs := item.AsArray(item.At(runs[0], "data", "main"))
	expect(t, "the answers made", len(item.AsArray(outputs[0])), 1)
}

func TestANodeGetsTheFieldsThatScriptsCannotSee(t *testing.T) {
	peer := newPeer(t)
	belay := peer.serve(t)
	api := testbed.NewUpstream(t)
	trigger, path := hook()
	belay.Deploy(sketch.Series(trigger, sketch.Rows(), graphQL(api.URL, "={{ JSON.stringify($json) }}")).JSON())
	const odd = `{"car":{"prototype":true}}`
	for _, list := range []string{odd, odd + "," + odd} {
		belay.Send(http.MethodPost, path, `{"rows":[`+list+`]}`)
	}
	expect(t, "the calls", len(api.Calls()), 3)
	for _, call := range api.Calls() {
		expect(t, "what the node got", item.Text(item.At(call.Request, "body", "query")), odd)
	}
}
