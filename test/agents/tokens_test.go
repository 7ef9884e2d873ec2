package agents

import (
	"net/http"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/server"
)

// Each turn of the stand-in model uses 15 tokens.
const twoTurns = `match: {workflow: "*"}, tokens: 30`

func TestNothingCatchesTheCapOnTokensAndAReplayGoesOnFromThatTurn(t *testing.T) {
	d := newDesk(t, twoTurns)
	clerk := sketch.AI("Clerk", "agent", 3.1, `{"promptType":"define","text":"Serve","needsFallback":true}`).Retrying(3, 1).ErrorOutput()
	script := `[{"call":[["Refund",{"amount":1}]]},{"call":[["Refund",{"amount":2}]]},{"say":"done"}]`
	id := d.start(behindHook(clerk).Serving(d.upstream.URL, script).AttachAt(sketch.Scripted("Spare", d.upstream.URL, script), "ai_languageModel", "Clerk", 1))
	letter := d.letter(id)
	d.is("the code and the tokens", []any{letter.Code, letter.Tokens.Total()}, []any{"token_limit", 30})
	d.has("the message", letter.Message, `has used 30 tokens, and rule "rule0" allows 30`)
	d.is("the letter's calls", callsMade(letter.Calls), []string{"Model", "Refund", "Model", "Refund"})

	e := d.ends(d.replay(id, "{}"), client.Success)
	d.is("the refunds, the turns and the replay's tokens", []int{d.sent("/refund"), d.sent("/model"), e.Tokens.Total()}, []int{2, 3, 15})
	d.is("the executions of the first and the last call", []client.ID{e.Calls[0].ExecutionID, e.Calls[4].ExecutionID}, []client.ID{id, e.ID})
}

func TestTheCapReachesAnAgentThatIsATool(t *testing.T) {
	d := newDesk(t, twoTurns)
	id := d.start(behindHook(sketch.Clerk("{}")).Delegating(d.upstream.URL))
	d.is("the code and the turns", []any{d.letter(id).Code, d.sent("/model")}, []any{"token_limit", 2})
	d.ends(d.replay(id, "{}"), client.Success)
	d.is("the refunds and the turns", []int{d.sent("/refund"), d.sent("/model")}, []int{1, 4})
}

func TestItemsShareTheCap(t *testing.T) {
	d := newDesk(t, twoTurns)
	id := d.start(behindHook(sketch.Rows(), sketch.Clerk("{}")).Serving(d.upstream.URL, `[{"say":"done"}]`))
	d.is("the item that failed", d.letter(id).FailedItems[0].Item, 2)
	d.ends(d.replay(id, "{}"), client.Success)
	d.is("the turns", d.sent("/model"), 3)
}

func TestASubWorkflowCountsItsOwnTokensAndItsCapFailsItsCaller(t *testing.T) {
	d := newDesk(t, `match: {workflow: "*"}, tokens: 15`)
	child := d.Deploy(sketch.Series(sketch.Called(), sketch.Clerk("{}")).Serving(d.upstream.URL, sketch.RefundScript).JSON())
	id := d.start(behindHook(sketch.Call("Child", child, "once").Retrying(3, 1).ErrorOutput()))
	letter := d.letter(id)
	d.is("the code, the caller's tokens and the turns", []any{letter.Code, letter.Tokens.Total(), d.sent("/model")}, []any{"token_limit", 0, 1})
	d.ends(d.replay(id, "{}"), client.Success)
	d.is("the refunds and the turns", []int{d.sent("/refund"), d.sent("/model")}, []int{1, 2})
}

func TestHistoryHasEachCallAndBlamesOnlyTheItemThatFailed(t *testing.T) {
	d := newDesk(t, `match: {workflow: "*"}, tokens: 45`)
	d.refundFails.Store(http.StatusBadRequest)
	letter := d.letter(d.start(behindHook(sketch.Rows(), sketch.Clerk("{}")).Serving(d.upstream.URL, sketch.RefundScript)))
	d.is("the calls", callsMade(letter.Calls), []string{"Model", "Refund!http_400", "Model", "Model", "Refund!http_400"})
	turn := letter.Calls[0]
	d.is("a turn", []any{turn.Kind, turn.Provider, turn.Model, turn.Tokens}, []any{"model", "openai", "small", client.Tokens{Input: 10, Output: 5}})
	d.has("its input", string(turn.Input), "Serve 1")
	d.has("its output", string(turn.Output), `{"tool":"Refund","arguments":{"amount":40}}`)
	d.is("a tool's arguments", string(letter.Calls[1].Input), `{"amount":40}`)
	d.is("the failed items", []int{len(letter.FailedItems), letter.FailedItems[0].Item}, []int{1, 1})
}

func TestAWorkflowThatSavesNoDataSavesNoCall(t *testing.T) {
	d := newDesk(t)
	e := d.ends(d.start(d.refunding().Setting("saveDataSuccessExecution", item.String("none"))), client.Success)
	d.is("it has details", e.Details != nil, false)
}

func TestATryWhoseAnswerWasUnusableCountsItsTokens(t *testing.T) {
	d := newDesk(t, `match: {workflow: "*"}, tokens: 30, retry: {tries: 9, delay: 1ms}`)
	babble := func(c *node.Context) error {
		c.Turn = &node.Turn{Provider: "test", InputTokens: 10, OutputTokens: 5}
		return chat.Unusable("the answer is empty")
	}
	d.restart(func(o *server.Options) {
		o.Nodes = append(o.Nodes, node.Spec{
			Type: "n8n-nodes-base.babbler", Name: "Babbler", Versions: []float64{1},
			Compile: func(*node.Config) (node.Program, error) {
				return node.Program{Each: babble, Service: chat.ModelService{}}, nil
			},
		})
	})
	letter := d.letter(d.start(behindHook(sketch.Clerk("{}")).Attach(sketch.New("Model", "babbler", 1, "{}"), "ai_languageModel", "Clerk")))
	d.is("the code and the calls", []any{letter.Code, callsMade(letter.Calls)}, []any{"token_limit", []string{"Model!unusable_answer", "Model!unusable_answer"}})
}
