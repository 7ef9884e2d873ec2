package guarantees

import (
	"net/http"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

func (r *rig) withFallback(first, fallback sketch.Node) *sketch.Workflow {
	agent := sketch.AI("Agent", "agent", 3.1, `{"promptType":"define","text":"Go.","needsFallback":true}`).Retrying(2, 10)
	return withTools(agent, first).AttachAt(fallback, "ai_languageModel", "Agent", 1)
}

func TestASpentFallbackDoesNotCostTheFirstModelItsRetry(t *testing.T) {
	r := newRig(t)
	spent := r.model("Backup", newShop(t).URL, failing(reports, http.StatusPaymentRequired, 99))
	r.deploy(r.withFallback(r.model("Model", r.shop.URL, failing(`{"say":"Done"}`, 503, 1)), spent))
	r.reaches(r.start("{}"), "success")
	equal(r, "the turns", r.turns(), "0 0")
}

func TestTheFirstModelsRetryAfterHoldsWhenItsFallbackFailsToo(t *testing.T) {
	r := newRig(t)
	busy, asked := testbed.NewUpstream(t), make(chan time.Time, 2)
	busy.Intercept = func(w http.ResponseWriter, _ *http.Request, _ standin.Call) bool {
		asked <- time.Now()
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	}
	r.deploy(r.withFallback(r.model("Model", busy.URL, reports), r.model("Backup", r.shop.URL, failing(`{"say":"Done"}`, 500, 1))))
	r.reaches(r.start("{}"), "success")
	first := <-asked
	equal(r, "the wait was kept", (<-asked).Sub(first) >= time.Second, true)
}

func TestACallThatIsRefusedIsAHandledFailureAndItsTurnStands(t *testing.T) {
	t.Parallel()
	for subNode, step := range map[string]string{"Charge": `{"call":[["Charge",{}]]}`, "unknown tool": `{"call":[["Nope",{"n":"1"}]]}`} {
		t.Run(subNode, func(t *testing.T) {
			r := newRig(t)
			agent := sketch.AI("Agent", "agent", 3.1, `{"promptType":"define","text":"Go.","hasOutputParser":true}`).Retrying(2, 10)
			parser := sketch.AI("Parser", "outputParserStructured", 1.3, `{"jsonSchemaExample":"{\"a\":1}"}`)
			w := withTools(agent.ErrorOutput(), r.model("Model", r.shop.URL, step, `{"say":"no JSON"}`), r.tool("Charge"))
			r.deploy(w.Attach(parser, "ai_outputParser", "Agent").Branch("Agent", 1, sketch.NoOp("Note")))
			id := r.start("{}")
			r.reaches(id, "success")
			equal(r, "the turns", r.turns(), "0 1 1")
			execution := r.API(http.MethodGet, "executions/"+id+"?includeData=true", "")
			refused := item.AsArray(execution.Get("calls"))[1]
			equal(r, "the call", text(refused, "subNode")+" "+text(refused, "error", "code"), subNode+" bad_tool_call")
			equal(r, "the handled failures, with the item's own", text(execution, "handled"), "2")
		})
	}
}

func TestALaterNodeSeesWhichToolsRan(t *testing.T) {
	r := newRig(t)
	model := r.model("Model", r.shop.URL, callsCharge, `{"call":[["Ship",{}]]}`, reports)
	const ran = `return [{ json: {} }, ...['Charge', 'Ship', 'Model'].filter((name) => $(name).isExecuted).map((name) => ({ json: { name } }))]`
	note := r.post("Note", "/note?n={{ $('Charge').isExecuted }}-{{ $('Ship').isExecuted }}-{{ $input.all().map((it) => it.json.name).join('') }}")
	r.shop.fail("/ask", 400)
	r.deploy(withTools(sketch.Agent("Go.", `{}`), model, r.tool("Charge"), r.tool("Ship")).
		Branch("Agent", 0, r.post("Ask", "/ask"), sketch.Code("Ran", ran), note.With(`{"executeOnce":true}`)))
	r.reaches(r.replay(r.start("{}"), "{}"), "success")
	r.awaitCalls("/note", 1)
	r.says(item.JSON(r.shop.callsTo("/note")[0].Request), "true-false-ChargeModel")
}
