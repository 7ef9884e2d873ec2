package guarantees

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/pkg/model/item"
)

// The steps of a model's script.
const (
	callsCharge = `{"call":[["Charge",{"n":"1"}]]}`
	callsShip   = `{"call":[["Ship",{"n":"1"}]]}`
	reports     = `{"report":["tool"]}`
)

func failing(step string, status, times int) string {
	return fmt.Sprintf(`%s,"fail":[%d,%d]}`, strings.TrimSuffix(step, "}"), status, times)
}

// model plays a script at an API, and has no tries of its own.
func (r *rig) model(name, api string, steps ...string) sketch.Node {
	url := api + standin.ModelPath("["+strings.Join(steps, ",")+"]")
	id := r.API(http.MethodPost, "credentials", fmt.Sprintf(`{"name":%q,"type":"openAiApi","data":{"apiKey":"made-up-model-key","url":%q}}`, name, url)).Text("id")
	return sketch.Model(name, id)
}

func (r *rig) tool(name string) sketch.Node {
	return sketch.RequestTool(name, r.shop.URL+"/"+strings.ToLower(name)+"?n={{ $fromAI('n') }}")
}

func workflowTool(name, workflowID string) sketch.Node {
	return sketch.AI(name, "toolWorkflow", 2.2, `{"workflowId":{"value":"`+workflowID+`"}}`)
}

// codeTool is the tool Charge, in whose code send(path) posts to the shop.
func (r *rig) codeTool(code string) sketch.Node {
	send := "const send = (path) => this.helpers.httpRequest({method: 'POST', url: '" + r.shop.URL + "' + path}); "
	return sketch.AI("Charge", "toolCode", 1.3, `{"jsCode":"`+send+code+`"}`)
}

// withTools is a workflow of one agent.
func withTools(agent, model sketch.Node, tools ...sketch.Node) *sketch.Workflow {
	w := hooked(agent).Attach(model, "ai_languageModel", "Agent")
	for _, tool := range tools {
		w.Attach(tool, "ai_tool", "Agent")
	}
	return w
}

// turns lists the turns that the shop's model was asked for, in their order.
func (r *rig) turns() string {
	var turns []string
	for _, call := range r.shop.callsTo("/model") {
		turns = append(turns, text(call.Request, "body", "turn"))
	}
	return strings.Join(turns, " ")
}

func (r *rig) lastPrompt() string {
	calls := r.shop.callsTo("/model")
	return item.JSON(calls[len(calls)-1].Prompt)
}

func TestAnAgentGoesOnFromTheTurnThatFailed(t *testing.T) {
	r := newRig(t)
	agent := sketch.Agent(`At {{ Date.now() }} {{ Math.random() }} {{ $execution.id }} {{ $vars.tone }}`, `{}`).Retrying(2, 10)
	r.deploy(withTools(agent, r.model("Model", r.shop.URL, callsCharge, failing(callsShip, 503, 2), reports), r.tool("Charge"), r.tool("Ship")))
	id := r.start("{}")
	equal(r, "the code", text(r.letter(id), "code"), "http_503")
	r.API(http.MethodPost, "variables", `{"key":"tone","value":"kind"}`)
	r.restart()
	r.reaches(r.replay(id, "{}"), "success")
	equal(r, "the turns", r.turns(), "0 1 1 1 2")
	r.took("/charge 1", "/ship 1")
}

func TestAToolsFailureGoesToTheModelOnce(t *testing.T) {
	r := newRig(t)
	r.shop.fail("/charge 1", 503, 402)
	model := r.model("Model", r.shop.URL, callsCharge, failing(reports, 500, 2))
	r.deploy(withTools(sketch.Agent("Go.", `{}`).Retrying(2, 10), model, r.tool("Charge").Retrying(2, 10)))
	replay := r.replay(r.start("{}"), "{}")
	r.reaches(replay, "success")
	equal(r, "the turns", r.turns(), "0 1 1 1")
	equal(r, "the tool's tries", len(r.shop.callsTo("/charge")), 2)
	equal(r, "their keys", r.shop.keys("/charge"), 1)
	equal(r, "the model was told", strings.Contains(r.lastPrompt(), "402 - "), true)
	equal(r, "the handled failures", text(r.API(http.MethodGet, "executions/"+replay, ""), "handled"), "1")
}

func TestAToolsWriteInDoubtGoesToAnOperator(t *testing.T) {
	t.Parallel()
	for done, charges := range map[bool][]string{true: {"/charge 1"}, false: {"/charge 1", "/charge 1"}} {
		t.Run(fmt.Sprint("done is ", done), func(t *testing.T) {
			r := newRig(t)
			r.shop.fail("/charge 1", hangUp)
			r.deploy(withTools(sketch.Agent("Go.", `{}`).Retrying(3, 10), r.model("Model", r.shop.URL, callsCharge, reports), r.tool("Charge")))
			id := r.start("{}")
			equal(r, "the unsettled writes", text(r.letter(id), "unsettled"), "1")
			equal(r, "the turns so far", r.turns(), "0")
			equal(r, "the answer to settling", r.settle(id, done).Status, http.StatusOK)
			r.reaches(r.replay(id, "{}"), "success")
			equal(r, "the turns", r.turns(), "0 1")
			equal(r, "the model heard of a failure", strings.Contains(r.lastPrompt(), "error"), false)
			r.took(charges...)
		})
	}
}

func TestADoubtUnderAnAgentThatIsAToolReachesNeitherModel(t *testing.T) {
	r := newRig(t)
	r.shop.fail("/charge 1", hangUp)
	clerk := sketch.AI("Clerk", "agentTool", 3, `{"text":"={{ $fromAI('n') }}"}`)
	r.deploy(withTools(sketch.Agent("Go.", `{}`), r.model("Model", r.shop.URL, `{"call":[["Clerk",{"n":"1"}]]}`, reports), clerk).
		Attach(r.model("Inner", r.shop.URL, callsCharge, reports), "ai_languageModel", "Clerk").Attach(r.tool("Charge"), "ai_tool", "Clerk"))
	id := r.start("{}")
	equal(r, "the unsettled writes", text(r.letter(id), "unsettled"), "1")
	r.settle(id, true)
	r.reaches(r.replay(id, "{}"), "success")
	equal(r, "the turns", r.turns(), "0 0 1 1")
	r.took("/charge 1")
}

func TestAReplayWithAnotherPromptAndModelKeepsTheTurnsThatLedToAWrite(t *testing.T) {
	r := newRig(t)
	workflow := r.deploy(withTools(sketch.Agent("Go.", `{}`), r.model("Model", r.shop.URL, callsCharge, failing(reports, 400, 9)), r.tool("Charge")))
	id := r.start("{}")
	r.letter(id)
	mended := withTools(sketch.Agent("Go.", `{"systemMessage":"Be brief."}`), r.model("Other", r.shop.URL, callsCharge, reports), r.tool("Charge"), r.tool("Ship"))
	r.API(http.MethodPut, "workflows/"+workflow, mended.JSON())
	r.reaches(r.replay(id, `{"loadWorkflow":true}`), "success")
	equal(r, "the turns", r.turns(), "0 1 1")
	equal(r, "the new prompt was used", strings.Contains(r.lastPrompt(), "Be brief."), true)
	r.took("/charge 1")
}

func TestAnOpenBreakerGoesStraightToTheFallbackModel(t *testing.T) {
	r := newRig(t)
	down := newShop(t)
	r.govern(`match: {host: "` + strings.TrimPrefix(down.URL, "http://") + `"}, breaker: {failures: 1, openFor: 1h, whenOpen: wait}, retry: {tries: 3, delay: 10ms}`)
	agent := sketch.AI("Agent", "agent", 3.1, `{"promptType":"define","text":"Go.","needsFallback":true}`)
	r.deploy(withTools(agent, r.model("Model", down.URL, failing(reports, 503, 99)), r.tool("Charge")).
		AttachAt(r.model("Backup", r.shop.URL, callsCharge, reports), "ai_languageModel", "Agent", 1))
	id := r.start("{}")
	r.reaches(id, "success")
	equal(r, "the calls to the first model", len(down.Calls()), 1)
	equal(r, "the fallback's turns", r.turns(), "0 1")
	equal(r, "the handled failures", text(r.API(http.MethodGet, "executions/"+id, ""), "handled"), "2")
}

func TestAnAgentWaitsForAWorkflowToolThroughAStopAndAReplay(t *testing.T) {
	r := newRig(t)
	child := r.deploy(called(r.ask("Ask"), approval("Approval"), r.post("Ship", "/ship")))
	tool := workflowTool("Ship", child)
	parent := r.deploy(withTools(sketch.Agent("Go.", `{}`), r.model("Model", r.shop.URL, callsCharge, callsShip, reports), r.tool("Charge"), tool))
	id := r.start("{}")
	r.executions(child, "waiting", 1)
	r.stopAll(parent)
	replay := r.replay(id, "{}")
	r.executions(child, "waiting", 1)
	r.click(r.link(1))
	r.reaches(replay, "success")
	equal(r, "the turns", r.turns(), "0 1 2")
	r.took("/charge 1", "/ask", "/ship")
}

func TestAToolsBusinessKeyComesFromItsArguments(t *testing.T) {
	r := newRig(t)
	r.govern(`match: {node: Charge}, idempotency: {key: "{{ $fromAI('n') }}"}`)
	r.deploy(withTools(sketch.Agent("Go.", `{}`), r.model("Model", r.shop.URL, callsCharge, callsCharge, reports), r.tool("Charge")))
	r.reaches(r.start("{}"), "success")
	r.reaches(r.start("{}"), "success")
	r.took("/charge 1")
}

func TestAModelCannotSetFieldsThatItsToolDoesNotAskFor(t *testing.T) {
	r := newRig(t)
	model := r.model("Model", r.shop.URL, `{"call":[["Charge",{"n":"1","body":{"n":"stolen"}}],["Charge",{}],["Refund",{}]]}`, reports)
	r.deploy(withTools(sketch.Agent("Go.", `{}`), model, sketch.RequestTool("Charge", r.shop.URL+"/charge?n={{ $json.body.n }}{{ $fromAI('n') }}")))
	r.reaches(r.start(`{"n":"7"}`), "success")
	r.took("/charge 71")
	for _, why := range []string{"is missing", "no tool is named Refund"} {
		equal(r, "the model was told: "+why, strings.Contains(r.lastPrompt(), why), true)
	}
}

func TestAModelMayHaveNothingToAddAfterItsTool(t *testing.T) {
	r := newRig(t)
	r.deploy(withTools(sketch.Agent("Go.", `{}`), r.model("Model", r.shop.URL, callsCharge, `{"say":""}`), r.tool("Charge")))
	r.reaches(r.start("{}"), "success")
	r.took("/charge 1")
}
