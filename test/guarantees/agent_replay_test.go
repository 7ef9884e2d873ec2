package guarantees

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
)

const recites = `{"report":["user"]}`

func memory(key string) sketch.Node {
	return sketch.AI("Memory", "memoryBufferWindow", 1.3, `{"sessionIdType":"customKey","sessionKey":"`+key+`"}`)
}

// chatting is an agent that answers a body's "say" in one session, and the nodes after it.
func chatting(model sketch.Node, key string, after ...sketch.Node) *sketch.Workflow {
	return withTools(sketch.Agent("{{ $json.body.say }}", `{}`), model).Attach(memory(key), "ai_memory", "Agent").Branch("Agent", 0, after...)
}

// lastHeard gives the user's messages in the latest prompt.
func (r *rig) lastHeard() string {
	calls := r.shop.callsTo("/model")
	var heard []string
	for _, message := range item.AsArray(calls[len(calls)-1].Prompt.Get("messages")) {
		if text(message, "role") == "user" {
			heard = append(heard, text(message, "content"))
		}
	}
	return strings.Join(heard, " ")
}

func TestAModelThatFailsUnderAnotherAgentAfterAWriteIsNotLeftToThatAgent(t *testing.T) {
	r := newRig(t)
	const callsClerk = `{"call":[["Clerk",{"n":"1"}]]}`
	clerk := sketch.AI("Clerk", "agentTool", 3, `{"text":"={{ $fromAI('n') }}"}`)
	inner := newShop(t)
	r.deploy(withTools(sketch.Agent("Go.", `{}`).Retrying(2, 10), r.model("Model", r.shop.URL, callsClerk, reports), clerk).
		Attach(r.model("Inner", inner.URL, callsCharge, failing(reports, 503, 2)), "ai_languageModel", "Clerk").Attach(r.tool("Charge"), "ai_tool", "Clerk"))
	id := r.start("{}")
	r.reaches(id, "error")
	equal(r, "the outer turns", r.turns(), "0")
	r.reaches(r.replay(id, "{}"), "success")
	equal(r, "the outer model heard of a failure", strings.Contains(r.lastPrompt(), "error"), false)
	equal(r, "the inner turns", len(inner.Calls()), 4)
	r.took("/charge 1")
}

func TestAModelThatFailsInAWorkflowToolAfterAWriteIsNotLeftToTheAgent(t *testing.T) {
	r := newRig(t)
	child := r.deploy(called(sketch.Agent("Go.", `{}`)).
		Attach(r.model("Inner", newShop(t).URL, callsCharge, failing(reports, 503, 1)), "ai_languageModel", "Agent").Attach(r.tool("Charge"), "ai_tool", "Agent"))
	tool := workflowTool("Ship", child)
	r.deploy(withTools(sketch.Agent("Go.", `{}`), r.model("Model", r.shop.URL, callsShip, reports), tool))
	id := r.start("{}")
	r.reaches(id, "error")
	r.reaches(r.replay(id, "{}"), "success")
	equal(r, "the outer turns", r.turns(), "0 1")
	r.took("/charge 1")
}

func TestAWorkflowToolsOwnFailureGoesToTheModel(t *testing.T) {
	r := newRig(t)
	child := r.deploy(called(sketch.Agent("Go.", `{}`), sketch.Fail("Fail", "out of stock")).
		Attach(r.model("Inner", newShop(t).URL, callsCharge, reports), "ai_languageModel", "Agent").Attach(r.tool("Charge"), "ai_tool", "Agent"))
	tool := workflowTool("Ship", child)
	r.deploy(withTools(sketch.Agent("Go.", `{}`), r.model("Model", r.shop.URL, callsShip, reports), tool))
	r.reaches(r.start("{}"), "success")
	r.says(r.lastPrompt(), "out of stock")
}

func TestAModelThatFailsUnderAnotherAgentBeforeAnyWriteIsToldToThatAgent(t *testing.T) {
	r := newRig(t)
	clerk := sketch.AI("Clerk", "agentTool", 3, `{"text":"Go."}`)
	r.deploy(withTools(sketch.Agent("Go.", `{}`), r.model("Model", r.shop.URL, callsCharge, `{"call":[["Clerk",{}]]}`, reports), clerk, r.tool("Charge")).
		Attach(r.model("Inner", newShop(t).URL, failing(reports, 503, 9)), "ai_languageModel", "Clerk"))
	r.reaches(r.start("{}"), "success")
	r.says(r.lastPrompt(), "the model is busy")
}

func TestAReplayMayDropTheFallbackModel(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]string{"after a write": callsCharge, "with no write": `{"call":[["None",{}]]}`} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			model := r.model("Model", newShop(t).URL, failing(first, 503, 1), failing(reports, 503, 1))
			agent := sketch.AI("Agent", "agent", 3.1, `{"promptType":"define","text":"Go.","needsFallback":true}`)
			workflow := r.deploy(withTools(agent, model, r.tool("Charge")).AttachAt(r.model("Backup", r.shop.URL, first, failing(reports, 400, 9)), "ai_languageModel", "Agent", 1))
			id := r.start("{}")
			r.letter(id)
			effects := len(r.shop.callsTo("/charge"))
			r.API(http.MethodPut, "workflows/"+workflow, withTools(sketch.Agent("Go.", `{}`), model, r.tool("Charge")).JSON())
			r.reaches(r.replay(id, `{"loadWorkflow":true}`), "success")
			equal(r, "the charges", len(r.shop.callsTo("/charge")), effects)
		})
	}
}

func TestAnExchangeIsNoWriteToUndo(t *testing.T) {
	r := newRig(t)
	r.govern(`match: {node: Agent}, undo: Refund`)
	r.deploy(chatting(r.model("Model", r.shop.URL, recites), "one", sketch.Fail("Fail", "no")).
		Attach(r.tool("Charge"), "ai_tool", "Agent").Branch("", 0, r.post("Refund", "/refund")))
	equal(r, "the undos", undos(r.letter(r.start(`{"say":"hello"}`))), "")
	equal(r, "the refunds", len(r.shop.callsTo("/refund")), 0)
}

func TestAReplayThatGoesBackReplacesItsExchange(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]string{"from the agent": `{"from":"Agent","confirm":true}`, "after an undo": `{"confirm":true}`} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			if !strings.Contains(options, "from") {
				r.govern(`match: {node: Agent}, undo: Refund`)
			}
			r.deploy(chatting(r.model("Model", r.shop.URL, callsCharge, recites), "one", r.post("Ship", "/ship?n={{ $('In').item.json.body.say }}")).
				Attach(r.tool("Charge"), "ai_tool", "Agent").Branch("", 0, r.post("Refund", "/refund")))
			r.shop.fail("/ship b", http.StatusBadRequest)
			r.reaches(r.start(`{"say":"a"}`), "success")
			r.reaches(r.replay(r.start(`{"say":"b"}`), options), "success")
			equal(r, "what the replay's model heard", r.lastHeard(), "a b")
			r.reaches(r.start(`{"say":"c"}`), "success")
			equal(r, "what the next one heard", r.lastHeard(), "a b c")
		})
	}
}

func TestAReplayWithAnotherSessionKeyReadsThatSession(t *testing.T) {
	r := newRig(t)
	workflow := r.deploy(chatting(r.model("Model", r.shop.URL, recites), "everyone"))
	r.reaches(r.start(`{"who":"ada","say":"private"}`), "success")
	r.shop.fail("/model", http.StatusBadRequest)
	id := r.start(`{"who":"bob","say":"hello"}`)
	r.letter(id)
	r.API(http.MethodPut, "workflows/"+workflow, chatting(r.model("Model", r.shop.URL, recites), "={{ $json.body.who }}").JSON())
	r.reaches(r.replay(id, `{"loadWorkflow":true}`), "success")
	equal(r, "what the model heard", r.lastHeard(), "hello")
}

// Only the execution that met a secret can mask it, and erasing that one must leave no copy of its words.
func TestHistoryHoldsNothingThatWasRecalled(t *testing.T) {
	r := newRig(t)
	r.deploy(chatting(r.model("Model", r.shop.URL, `{"say":"Noted."}`), "one"))
	r.reaches(r.start(`{"say":"confided"}`), "success")
	id := r.start(`{"say":"hello"}`)
	r.reaches(id, "success")
	shown := r.Ask(http.MethodGet, "executions/"+id+"?includeData=true", "").Text
	equal(r, "history has the earlier words", strings.Contains(shown, "confided"), false)
	r.says(shown, `{"from":"memory","text":"2 earlier messages"}`)
}

func TestASecretInAToolsFailureReachesNoModel(t *testing.T) {
	r := newRig(t)
	const secret = "made-up-tool-secret"
	id := r.API(http.MethodPost, "credentials", `{"name":"key","type":"httpQueryAuth","data":{"name":"key","value":"`+secret+`"}}`).Text("id")
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		http.Error(w, request.URL.RawQuery+" is not allowed", http.StatusForbidden)
	}))
	t.Cleanup(api.Close)
	tool := sketch.New("Charge", "httpRequestTool", 4.2, `{"url":"`+api.URL+`","authentication":"genericCredentialType","genericAuthType":"httpQueryAuth"}`).
		With(`{"credentials":{"httpQueryAuth":{"id":"` + id + `"}}}`)
	r.deploy(withTools(sketch.Agent("Go.", `{}`), r.model("Model", r.shop.URL, callsCharge, reports), tool))
	r.reaches(r.start("{}"), "success")
	r.says(r.lastPrompt(), "is not allowed")
	equal(r, "the model heard the secret", strings.Contains(r.lastPrompt(), secret), false)
}

func TestAForecastListsAnAgentsWritesAndAsksNoModel(t *testing.T) {
	r := newRig(t)
	model := r.model("Model", r.shop.URL, callsCharge, failing(reports, 400, 1))
	workflow := r.deploy(withTools(sketch.Agent("Go.", `{}`), model, r.tool("Charge")))
	id := r.start("{}")
	r.letter(id)
	repeats := func(options string) string {
		forecast := r.API(http.MethodPost, "dead-letters/"+id+"/replay", `{"dryRun":true`+options+`}`)
		var requests []string
		for _, repeat := range item.AsArray(forecast.Get("repeats")) {
			requests = append(requests, text(repeat, "summary"))
		}
		return strings.ReplaceAll(strings.Join(requests, ", "), r.shop.URL, "")
	}
	equal(r, "what a plain replay repeats", repeats(""), "")
	equal(r, "what one from the agent repeats", repeats(`,"from":"Agent"`), "POST /charge")
	r.API(http.MethodPut, "workflows/"+workflow, withTools(sketch.Agent("Go.", `{}`), model, r.tool("Pay")).JSON())
	equal(r, "what one with a renamed tool repeats", repeats(`,"loadWorkflow":true`), "POST /charge")
	r.API(http.MethodPut, "workflows/"+workflow, withTools(sketch.Agent("Go.", `{}`), model, r.tool("Charge")).Attach(memory("one"), "ai_memory", "Agent").JSON())
	equal(r, "what one with a new memory repeats", repeats(`,"loadWorkflow":true`), "POST /charge")
	equal(r, "the turns", r.turns(), "0 1")
	r.took("/charge 1")
}

func TestAModelCannotSetFieldsThatAWrittenSchemaDoesNotName(t *testing.T) {
	r := newRig(t)
	tool := sketch.AI("Whose", "toolCode", 1.3, `{"jsCode":"return 'for ' + $json.body.who + query.n","specifyInputSchema":true,"schemaType":"manual",
		"inputSchema":"{\"type\":\"object\",\"properties\":{\"n\":{\"type\":\"string\"}}}"}`)
	r.deploy(withTools(sketch.Agent("Go.", `{}`), r.model("Model", r.shop.URL, `{"call":[["Whose",{"n":"1","body":{"who":"bob"}}]]}`, reports), tool))
	r.reaches(r.start(`{"who":"ada"}`), "success")
	r.says(r.lastPrompt(), "for ada1")
}

func TestALinkThatAToolSentEndsTheWaitOfALaterReplay(t *testing.T) {
	r := newRig(t)
	model := r.model("Model", r.shop.URL, `{"call":[["Ask",{}]]}`, failing(reports, 400, 1))
	ask := sketch.RequestTool("Ask", r.shop.URL+"/ask?link={{ encodeURIComponent($execution.resumeUrl) }}")
	workflow := r.deploy(withTools(sketch.Agent("Go.", `{}`), model, ask).Branch("Agent", 0, sketch.New("Note", "noOp", 1, `{}`), approval("Approval")))
	id := r.start("{}")
	stopped := r.replay(id, "{}")
	r.reaches(stopped, "waiting")
	r.stopAll(workflow)
	r.eventually("the letter of the stop", func() bool { return text(r.letter(id), "code") == "halted" })
	replay := r.replay(id, `{"from":"Note"}`)
	r.reaches(replay, "waiting")
	equal(r, "the answer to the link", r.click(r.link(1)), http.StatusOK)
	r.reaches(replay, "success")
}

func TestAPromptWithTheTimeRepeatsNoTurnThatTheFallbackTook(t *testing.T) {
	r := newRig(t)
	down := newShop(t)
	const callsNone = `{"call":[["None",{}]]}`
	agent := sketch.AI("Agent", "agent", 3.1, `{"promptType":"define","text":"=At {{ Date.now() }}","needsFallback":true}`).Retrying(2, 10)
	r.deploy(withTools(agent, r.model("Model", down.URL, failing(callsNone, 503, 99), failing(reports, 503, 99)), r.tool("Charge")).
		AttachAt(r.model("Backup", r.shop.URL, callsNone, failing(reports, 503, 1)), "ai_languageModel", "Agent", 1))
	r.reaches(r.start("{}"), "success")
	equal(r, "the fallback's turns", r.turns(), "0 1 1")
}

func TestAModelIsToldThatASettledWriteTookEffect(t *testing.T) {
	t.Parallel()
	for name, then := range map[string]string{"and that is all": "return 'id ' + answer?.id", "though the tool then fails": "throw new Error('no id')"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.shop.fail("/charge 1", hangUp)
			tool := r.codeTool("const answer = await send('/charge?n=1'); " + then)
			r.deploy(withTools(sketch.Agent("Go.", `{}`), r.model("Model", r.shop.URL, callsCharge, reports), tool))
			id := r.start("{}")
			r.letter(id)
			r.settle(id, true)
			r.reaches(r.replay(id, "{}"), "success")
			r.says(r.lastPrompt(), "took effect")
			r.took("/charge 1")
		})
	}
}
