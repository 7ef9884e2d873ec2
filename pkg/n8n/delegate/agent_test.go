package delegate_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

const (
	// callsOnce has the model call its tool, and answer with the result.
	callsOnce = `[{"call":[["Tool",{"input":"={{ 6 * 7 }}"}]]},{"report":["tool"]%s}]`
	failsOnce = `,"fail":[400,1]`
)

var mailTool = sketch.New("Tool", "gmailTool", 2.1, `{"message":"={{ $fromAI('input', 'What (if anything) to say') }} {{ $json.name }}"}`)

// agentWith is an agent for the first row.
func agentWith(tool sketch.Node) *sketch.Workflow {
	model := sketch.AI("Model", "lmChatOpenAi", 1.2, `{"model":{"value":"m"}}`).With(`{"credentials":{"openAiApi":{"name":"Model"}}}`)
	agent := sketch.AI("App", "agent", 3.1, `{"promptType":"define","text":"go"}`).With(`{"executeOnce":true}`)
	return over(agent).Attach(model, "ai_languageModel", "App").Attach(tool, "ai_tool", "App")
}

// agentBed is a Belay with an n8n and a scripted model.
type agentBed struct {
	testbed.Served
	n8n *standIn
	api testbed.Upstream
}

func newAgentBed(t *testing.T) agentBed {
	t.Parallel()
	n8n := newStandIn(t)
	return agentBed{n8n.serve(t), n8n, testbed.NewUpstream(t)}
}

// holdModel gives Belay the model's credential, and returns its id.
func (b agentBed) holdModel(lastStep string) string {
	address := b.api.URL + standin.ModelPath(fmt.Sprintf(callsOnce, lastStep))
	return b.API(http.MethodPost, "credentials", `{"name":"Model","type":"openAiApi","data":{"apiKey":"made-up-key","url":"`+address+`"}}`).Text("id")
}

func (b agentBed) replay(failed *item.Object, options string) *item.Object {
	return b.API(http.MethodPost, "executions/"+failed.Text("id")+"/retry", options)
}

// failOnce makes n8n's first call end as a function says.
func (s *standIn) failOnce(end func() ([]string, string)) {
	var done atomic.Bool
	echo := s.run
	s.run = func(body item.Value) ([]string, string) {
		if done.Swap(true) {
			return echo(body)
		}
		return end()
	}
}

func TestAnAppToolIsDelegatedByItselfAndNotRepeated(t *testing.T) {
	b := newAgentBed(t)
	b.holdModel(failsOnce)
	b.n8n.run = func(item.Value) ([]string, string) { return []string{`[{"sent":true}]`}, "" }
	id := b.Deploy(agentWith(mailTool).JSON())
	helper := item.JSON(b.n8n.workflows[0])
	expect(t, "helpers once published", len(b.n8n.workflows), 1)
	expect(t, "the helper holds the plain node alone", strings.Contains(helper, `"n8n-nodes-base.gmail"`) && !strings.Contains(helper, "langchain"), true)
	expect(t, "n8n is left to evaluate $fromAI", strings.Contains(helper, "$fromAI"), false)

	b.Send(http.MethodPost, "/webhook/in", rows)
	failed := b.Ended(id, 1)[0]
	expect(t, "the first run", failed.Text("status")+" "+failed.Text("delegatedNodes"), "error Tool")
	expect(t, "the replay", b.replay(failed, "").Text("status"), "success")
	expect(t, "items", outputsOf(b.Ended(id, 2)[1]), `{"output":"[{\"sent\":true}]"};`)
	expect(t, "calls", b.n8n.sent(), "ann")
	expect(t, "the argument, as data", item.JSON(item.At(b.n8n.calls[0], "reads")), `[[[{"value":"={{ 6 * 7 }}"}]]]`)
}

func TestADelegatedToolInDoubtGoesToAnOperator(t *testing.T) {
	b := newAgentBed(t)
	b.holdModel("")
	b.n8n.failOnce(func() ([]string, string) { panic(http.ErrAbortHandler) })
	ended := runOnce(b.Served, agentWith(mailTool))
	expect(t, "failure", ended.Text("code")+" "+ended.Text("inDoubt"), "outcome_unknown 1")
	expect(t, "turns", len(b.api.Calls()), 1)
}

func TestANativeToolWithoutItsCredentialGoesAlone(t *testing.T) {
	b := newAgentBed(t)
	b.holdModel("")
	request := sketch.New("Tool", "httpRequestTool", 4.2, `{"url":"`+b.api.URL+`/echo","authentication":"genericCredentialType","genericAuthType":"httpHeaderAuth"}`)
	ended := runOnce(b.Served, agentWith(request.With(`{"credentials":{"httpHeaderAuth":{"name":"Shop"}}}`)))
	expect(t, "outcome", ended.Text("status")+" "+b.n8n.sent(), "success ann")
	expect(t, "turns", len(b.api.Calls()), 2)
}

func TestAnAgentGoesWholeUntilBelayHasItsModel(t *testing.T) {
	b := newAgentBed(t)
	ended := runOnce(b.Served, agentWith(sketch.AI("Tool", "toolThink", 1.1, `{}`)))
	expect(t, "n8n's items", outputsOf(ended), `{"name":"ann"};`)
	b.holdModel("")
	b.Send(http.MethodPost, "/webhook/in", rows)
	expect(t, "the second run", b.Ended(ended.Text("workflowId"), 2)[1].Text("status"), "success")
	expect(t, "calls to n8n", b.n8n.sent(), "ann")
	expect(t, "turns", len(b.api.Calls()), 2)
}

func TestAnAgentThatHasWrittenIsNotHandedOver(t *testing.T) {
	b := newAgentBed(t)
	credential := b.holdModel(failsOnce)
	failed := runOnce(b.Served, agentWith(sketch.New("Tool", "httpRequestTool", 4.2, `{"method":"POST","url":"`+b.api.URL+`/echo"}`)))
	b.API(http.MethodDelete, "credentials/"+credential, "")
	b.replay(failed, `{"confirm":true}`)
	replayed := b.Ended(failed.Text("workflowId"), 2)[1]
	expect(t, "the replay names the credential", strings.Contains(replayed.Text("message"), "credential"), true)
	expect(t, "calls to n8n", b.n8n.sent(), "")
}

func TestAnAgentInDoubtInN8nDoesNotStartAgainInBelay(t *testing.T) {
	b := newAgentBed(t)
	b.n8n.failOnce(func() ([]string, string) {
		b.holdModel("")
		panic(http.ErrAbortHandler)
	})
	retried := strings.Replace(agentWith(mailTool).JSON(), `"executeOnce":true`, `"executeOnce":true,"retryOnFail":true,"waitBetweenTries":1`, 1)
	id := b.Deploy(retried)
	b.Send(http.MethodPost, "/webhook/in", rows)
	expect(t, "outcome", b.Ended(id, 1)[0].Text("status")+" "+b.n8n.sent(), "success ann ann")
	expect(t, "turns", len(b.api.Calls()), 0)
}

func TestAnAgentThatFailedInN8nAfterAToolNeedsAWordToRunAgain(t *testing.T) {
	for _, moves := range []bool{false, true} {
		t.Run(fmt.Sprint("into Belay: ", moves), func(t *testing.T) {
			b := newAgentBed(t)
			b.n8n.otherRuns = `"Tool":[{}],`
			b.n8n.failOnce(func() ([]string, string) { return nil, "the model is busy" })
			failed := runOnce(b.Served, agentWith(mailTool))
			if moves {
				b.holdModel("")
			}
			expect(t, "the replay", b.Ask(http.MethodPost, "executions/"+failed.Text("id")+"/retry", "").Status, http.StatusConflict)
			expect(t, "calls so far", fmt.Sprint(b.n8n.sent(), len(b.api.Calls())), "ann0")
			expect(t, "once confirmed", b.replay(failed, `{"confirm":true}`).Text("status"), "success")
		})
	}
}

func TestAnAgentThatFailedInN8nBeforeAnyToolIsReplayed(t *testing.T) {
	b := newAgentBed(t)
	b.n8n.failOnce(func() ([]string, string) { return nil, "the model is busy" })
	expect(t, "the replay", b.replay(runOnce(b.Served, agentWith(mailTool)), "").Text("status"), "success")
}

func TestWhatGoesWithAnAgent(t *testing.T) {
	store := sketch.AI("Tool", "vectorStoreQdrant", 1.3, `{"mode":"retrieve-as-tool","toolDescription":"Finds."}`)
	for name, c := range map[string]struct {
		w    *sketch.Workflow
		want string
	}{
		"native tools":        {agentWith(sketch.AI("Tool", "toolThink", 1.1, `{}`)), "ok"},
		"an app's tool":       {agentWith(mailTool), "delegates Tool; ok"},
		"a vector store":      {agentWith(store).Attach(sketch.AI("Vectors", "embeddingsOpenAi", 1, `{}`), "ai_embedding", "Tool"), "delegates Tool; ok"},
		"an unknown tool":     {agentWith(mailTool.With(`{"type":"n8n-nodes-other.someTool"}`)), "delegates App; ok"},
		"an unknown memory":   {agentWith(mailTool).Attach(sketch.AI("Memory", "memoryZep", 1, `{}`), "ai_memory", "App"), "delegates App; ok"},
		"a tool found faulty": {agentWith(sketch.New("Tool", "httpRequestTool", 4.2, `{"url":"={{ $fromAI('a b') }}"}`)), "delegates App; ok"},
	} {
		expect(t, name, assess(t, c.w), c.want)
	}
}

func TestASubNodeIsToldToStopOnlyIfItsExportSaysSo(t *testing.T) {
	for settings, stops := range map[string]bool{`{}`: false, `{"onError":"stopWorkflow"}`: true} {
		n8n := newStandIn(t)
		n8n.serve(t).Deploy(agentWith(sketch.AI("Tool", "toolWikipedia", 1, `{}`).With(settings)).JSON())
		expect(t, "a stop in the helper of a tool with "+settings, strings.Contains(item.JSON(n8n.workflows[0]), "stopWorkflow"), stops)
	}
}
