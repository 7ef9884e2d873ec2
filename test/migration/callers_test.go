package migration

import (
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/n8n/migrate"
)

// asking is an agent whose tool calls the workflow "shared".
func asking(model sketch.Node) *sketch.Workflow {
	tool := sketch.AI("Look up", "toolWorkflow", 2.2, `{"description":"d","workflowId":{"__rl":true,"mode":"id","value":"shared"}}`)
	return sketch.Series(hook("caller"), sketch.Agent("hello", `{}`)).Attach(model, "ai_languageModel", "Agent").Attach(tool, "ai_tool", "Agent")
}

func TestASwitchLeavesActiveWhatN8nStillCalls(t *testing.T) {
	calling := func(first sketch.Node, id string) *sketch.Workflow {
		return sketch.Series(first, sketch.Call("Call", id, "once"))
	}
	foreign := sketch.AI("Model", "lmChatCohere", 1, `{}`)
	for name, c := range map[string]struct {
		arrange func(*fakeN8N)
		args    []string
		// blocker is empty if the switch is to go ahead.
		blocker string
	}{
		"a workflow that stays":    {func(n *fakeN8N) { n.add("caller", calling(hook("caller"), "shared")) }, nil, `node "Call" of "caller"`},
		"a tool of one that stays": {func(n *fakeN8N) { n.add("caller", asking(sketch.Model("Model", "1"))) }, nil, `node "Look up" of "caller"`},
		"a helper": {func(n *fakeN8N) {
			n.add("helper", asking(foreign)).SetText("name", "Belay helper: A / Agent [3f9c01ab52-77d0c2e4a1b95f306c8e]")
		}, nil, `node "Look up" of "Belay helper`},
		"by way of a sub-workflow": {func(n *fakeN8N) {
			n.add("caller", calling(hook("caller"), "between"))
			n.add("between", calling(sketch.Called(), "shared"))
		}, nil, `of "between"`},
		"a caller whose switch fails": {func(n *fakeN8N) {
			n.add("caller", calling(hook("caller"), "shared").Branch("In", 0, using(sketch.Request("Get", "GET", "http://api.test"), "httpHeaderAuth", "Key")))
		}, []string{"caller"}, `of "caller"`},
		"executions that wait": {func(n *fakeN8N) {
			n.add("caller", calling(hook("caller"), "shared"))
			n.executions = append(n.executions, object(`{"id":"1","workflowId":"caller","status":"waiting"}`))
		}, []string{"caller"}, "once they have ended"},
		"an agent whose credential only n8n holds": {func(n *fakeN8N) { n.add("caller", asking(sketch.Model("Model", "1"))) },
			[]string{"caller", "--n8n-credentials"}, `node "Look up" of "caller"`},
		"a caller that goes along": {func(n *fakeN8N) {
			n.add("caller", calling(hook("caller"), "between"))
			n.add("between", calling(sketch.Called(), "shared"))
		}, []string{"caller"}, ""},
		"an inactive caller": {func(n *fakeN8N) { n.add("caller", asking(foreign)).Set("active", item.Bool(false)) }, nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			n, belay := newN8N(t), serve(t)
			n.add("shared", sketch.Series(hook("shared")).Branch("", 0, sketch.Called()))
			c.arrange(n)
			blocked, code := c.blocker != "", 0
			if blocked {
				code = 1
			}
			e := results[migrate.Entry](t, n, code, append([]string{"migrate", "--switch", "shared"}, c.args...)...)[0]
			if !strings.Contains(e.Why, c.blocker) || published(belay, "shared") == blocked || (n.activeVersion("shared") != "") != blocked {
				t.Errorf("%s: %s", e.Outcome, e.Why)
			}
		})
	}
}

func TestAnAgentInN8nNeedsWhatItsToolCallsActiveThere(t *testing.T) {
	n, _ := newN8N(t), serve(t)
	shared := n.add("shared", sketch.Series(hook("shared")).Branch("", 0, sketch.Called()))
	n.add("caller", asking(sketch.AI("Model", "lmChatCohere", 1, `{}`)))
	wantLines(t, n.found(t, "caller"), `shared/: it cannot be switched: node "Look up" of "caller" calls it in n8n`)

	shared.Set("active", item.Bool(false))
	find(n.workflows, "caller").Set("active", item.Bool(false))
	wantParts(t, results[migrate.Entry](t, n, 1, "sync", "caller")[0].Why, `calls workflow "shared", which is not active there`)
}
