package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/ai/tool"
)

// TestAgents plays workflows of real agents, whose models answer by chance. A turn that is asked again may so take another path.
func TestAgents(t *testing.T) {
	runSeeds(t, quickSeeds/2, (*world).playAgents, []string{
		"crash", "freeze", "outcome_unknown", "success", "replay", "replay published", "settle", "integrated", "undo",
		"turn", "told of a failure", "fallback turn", "unusable_answer", "iteration_limit",
		"approve", "decline", "approved call", "told of a decline", "told of an expiry", "token_limit", "exchange", "exchange given again",
	})
}

func TestSeedsThatMeetAgentsInRareOrders(t *testing.T) {
	for seed, order := range map[uint64]string{
		6364:  "a parent is stopped while its child's undo is paused",
		6901:  "a tool's write is settled as done, and its agent runs anew after an undo",
		7948:  "a replay after an undo takes a turn's answer from the journal, under a cap on tokens",
		9324:  "a sub-workflow's replay asks a model before its first commit, while its parent's workflow is paused",
		9355:  "an agent with a declined call runs anew after an undo, and makes another call in that place",
		12958: "a sub-workflow is retried after an undo of the write that stood in for one in doubt",
	} {
		if w := simulateWith(t, seed, true, (*world).playAgents); w.broken != nil {
			t.Errorf("%s: %v", order, w.broken[0])
		}
	}
}

func TestASeedRepeatsItsAgents(t *testing.T) {
	for seed := range uint64(50) {
		wantSameRun(t, seed, simulateWith(t, seed, true, (*world).playAgents), simulateWith(t, seed, true, (*world).playAgents))
	}
}

func (w *world) playAgents() {
	w.hasAgents = true
	w.deploy()
	w.governAgents()
	w.play()
}

// randomAgent returns an agent, and attaches to it models, two tools that call the API, a parser, and maybe a memory and a sub-workflow.
func randomAgent(random *rand.Rand, export *sketch.Workflow, name string, nests bool) sketch.Node {
	export.Attach(sketch.New(name+" model", "model", 1, `{}`).Retrying(pick(random, 1, 2), 1500), "ai_languageModel", name)
	export.AttachAt(sketch.New(name+" fallback", "model", 1, `{}`), "ai_languageModel", name, 1)
	export.Attach(sketch.New(name+" parser", "parser", 1, `{}`), "ai_outputParser", name)
	for _, toolName := range []string{name + "a", name + "b"} {
		called := sketch.New(toolName, "callTool", 1, fmt.Sprintf(
			`{"calls":%d,"effect":%d,"edition":%d,"note":"={{ $vars.note }} {{ $fromAI('ticket') }}"}`,
			pick(random, 1, 1, 2), pick(random, node.Write, node.Write, node.Idempotent, node.Read), random.IntN(2),
		)).With(`{"credentials":{"api":{"name":"API"}}}`)
		if random.IntN(2) == 0 {
			called = called.Retrying(2, pick(random, 100, 1500))
		}
		export.Attach(called, "ai_tool", name)
	}
	if random.IntN(2) == 0 {
		export.Attach(sketch.AI(name+" memory", "memoryBufferWindow", 1.3, `{"sessionIdType":"customKey","sessionKey":"one","contextWindowLength":1}`), "ai_memory", name)
	}
	if nests && random.IntN(3) == 0 {
		export.Attach(sketch.AI(name+"c", "toolWorkflow", 2.2, `{"workflowId":"`+childID+`"}`), "ai_tool", name)
	}
	return sketch.AI(name, "agent", pick(random, 2.2, 3.1), fmt.Sprintf(
		`{"promptType":"define","text":"={{ $json.id }} {{ $vars.note }} {{ $parameter.edition }}","edition":1,"needsFallback":%t,"hasOutputParser":true,
		"options":{"maxIterations":4,"batching":{"batchSize":%d}}}`, random.IntN(2) == 0, pick(random, 1, 2)))
}

func agentSpecs() []node.Spec {
	spec := func(name string, compile func(*node.Config) (node.Program, error)) node.Spec {
		return node.Spec{Type: "n8n-nodes-base." + name, Versions: []float64{1}, Compile: compile}
	}
	return append(tool.Specs(nil),
		simpleMemory(),
		spec("model", func(*node.Config) (node.Program, error) {
			return node.Program{Service: chat.ModelService{}, Each: inTurn(takeTurn)}, nil
		}),
		spec("callTool", func(config *node.Config) (node.Program, error) {
			service, err := tool.ServiceOf(config, nil)
			return node.Program{Service: service, Each: inTurn(call)}, err
		}),
		spec("parser", func(*node.Config) (node.Program, error) {
			prepare := func(*node.Context) (*chat.Format, error) { return &chat.Format{Parse: parseAnswer}, nil }
			return node.Program{Service: &chat.ParserService{Prepare: prepare}}, nil
		}),
	)
}

func parseAnswer(text string) (item.Value, error) {
	value, err := item.Parse(text)
	if err != nil {
		return nil, chat.Unusable("%v", err)
	}
	return value, nil
}

const turnSummary = "turn"

func takeTurn(c *node.Context) error {
	prompt := c.Request.(*chat.Prompt)
	c.Turn = &node.Turn{}
	sent := request{body: turnSummary + ` "` + string(prompt.Identity()), effect: node.Read, repeatable: true, workflowID: c.Workflow.ID, built: time.Now()}
	reply, err := c.Do(node.Operation{Summary: turnSummary, Request: [][]byte{prompt.Identity()}, Effect: node.Read, Host: "api:443",
		Send: func(ctx context.Context, key string) (reply []byte, err error) {
			p := processOf(ctx)
			if _, err := p.send(ctx, key, sent); err != nil {
				return nil, err
			}
			p.world.locked(func() { reply = p.world.answer(c, prompt).Encode() })
			return reply, nil
		},
	})
	if err != nil {
		return err
	}
	return chat.Answer(c, reply)
}

// answer audits a prompt, and calls tools or ends the work. Its last word names the writes that it was told had succeeded.
func (w *world) answer(c *node.Context, prompt *chat.Prompt) chat.Reply {
	w.seen[turnSummary]++
	if strings.HasSuffix(c.Node.Name, "fallback") {
		w.seen["fallback turn"]++
	}
	done := item.Array{}
	for _, message := range prompt.Messages[prompt.Recalled:] {
		called := c.Workflow.Node(message.Tool)
		if !message.Failed {
			result, _ := item.Parse(message.Text)
			for _, json := range item.AsArray(result) {
				done = append(done, item.AsArray(item.At(json, "done"))...)
			}
			continue
		}
		w.seen["told of a failure"]++
		w.auditRefusal(message)
		writes := called.Parameters.Has("effect") && called.Parameters.Get("effect") != item.Number(node.Read)
		if writes && (strings.Contains(message.Text, "lost request") || strings.Contains(message.Text, "lost answer")) {
			w.breaks(4, "a model was told of a write in doubt: %s", message.Text)
		}
	}
	reply := chat.Reply{Message: chat.Message{From: chat.Assistant}, OutputTokens: turnTokens}
	for range pick(w.random, 0, 0, 1, 1, 2) {
		ticket := w.newTicket()
		reply.Calls = append(reply.Calls, chat.ToolCall{ID: ticket, Name: pick(w.random, prompt.Tools...).Name, Arguments: `{"ticket":"` + ticket + `"}`})
	}
	if reply.Calls == nil && w.random.IntN(6) > 0 {
		reply.Text = item.JSON(item.NewObject(3).Set("id", c.Item().Object().Get("id")).Set("done", done).SetText("ticket", w.newTicket()))
	}
	return reply
}

// newTicket returns a word that tells one call or answer of a model from every other.
func (w *world) newTicket() string {
	w.tickets++
	return fmt.Sprint("t", w.tickets)
}

// agentFacts is what the audit has seen of agents.
type agentFacts struct {
	tickets int
	// asksApproval is true if every call of a tool at the API needs it.
	asksApproval bool
	// approved and declined hold the tickets on which an operator has spoken, and refused those whose decline was confirmed to them.
	approved, declined, refused map[string]bool
	// capped is the workflow that may use no more than mostTokens, if any.
	capped     string
	mostTokens int
	// spent is what each execution's recorded turns have used, and asking holds the turns that are under way.
	spent map[uint64]int
	// unwinding holds the executions that undo their writes, for which there is no cap.
	unwinding map[uint64]bool
	asking    map[string]askedTurn
	// remembered holds the tickets of the answers that a session has been given.
	remembered map[string]bool
}

type askedTurn struct {
	execution uint64
	hash      string
}

type answeredTurn struct {
	execution uint64
	prompt    string
}

func newAgentFacts() agentFacts {
	return agentFacts{
		approved: map[string]bool{}, declined: map[string]bool{}, refused: map[string]bool{},
		spent: map[uint64]int{}, unwinding: map[uint64]bool{}, asking: map[string]askedTurn{}, remembered: map[string]bool{},
	}
}
