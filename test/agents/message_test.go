package agents

import (
	"net/http"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/pkg/client"
)

// messaging is a workflow whose OpenAI node has the tool Refund, and a model that follows a script.
func (d *desk) messaging(script, options string, tries int) *sketch.Workflow {
	d.API(http.MethodPost, "credentials", `{"name":"direct","type":"openAiApi","data":{"apiKey":"made-up-key","url":"`+d.upstream.URL+standin.ModelPath(script)+`"}}`)
	clerk := sketch.AI("Clerk", "openAi", 1.8, `{"modelId":{"value":"small"},"messages":{"values":[{"content":"Serve"}]},"options":`+options+`}`).
		With(`{"credentials":{"openAiApi":{"name":"direct"}}}`).Retrying(tries, 1)
	return behindHook(clerk).Attach(sketch.Refund(d.upstream.URL+"/refund"), "ai_tool", "Clerk")
}

func TestTheOpenAINodeTriesATurnAsOftenAsItsRetryOnFailSaysAndAReplayGoesOnFromIt(t *testing.T) {
	d := newDesk(t)
	id := d.start(d.messaging(`[{"call":[["Refund",{"amount":"1"}]]},{"say":"done","fail":[503,4]}]`, "{}", 3))
	letter := d.letter(id)
	d.is("the code, the node and the turns", []any{letter.Code, letter.Node, d.sent("/model")}, []any{"http_503", "Clerk", 4})
	d.is("the calls", callsMade(letter.Calls), []string{"Clerk", "Refund", "Clerk!http_503"})

	e := d.ends(d.replay(id, "{}"), client.Success)
	d.is("the refunds, the turns and the replay's tokens", []int{d.sent("/refund"), d.sent("/model"), e.Tokens.Total()}, []int{1, 6, 15})
	d.has("the item", clerkSaid(e), `"message":{"role":"assistant","content":"done"}`)
}

func TestTheOpenAINodeStopsAtTheCapOnTokens(t *testing.T) {
	d := newDesk(t, twoTurns)
	id := d.start(d.messaging(`[{"call":[["Refund",{"amount":"1"}]]}]`, "{}", 3))
	d.is("the code and the turns", []any{d.letter(id).Code, d.sent("/model")}, []any{"token_limit", 2})
}

func TestTheOpenAINodeFailsIfTheModelNeverAnswers(t *testing.T) {
	d := newDesk(t)
	id := d.start(d.messaging(`[{"call":[["Refund",{"amount":"1"}]]}]`, `{"maxToolsIterations":2}`, 3))
	d.is("the code, the turns and the refunds", []any{d.letter(id).Code, d.sent("/model"), d.sent("/refund")}, []any{"iteration_limit", 2, 1})
}
