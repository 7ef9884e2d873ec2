package guarantees

import (
	"net/http"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/server"
)

// withAgent adds a node type that calls the sub-nodes First, First again and Last for each item.
func withAgent(o *server.Options) {
	each := func(c *node.Context) (err error) {
		var given []item.Item
		for _, name := range []string{"First", "First", "Last"} {
			if given, err = c.Host.CallSubNode(node.SubCall{Node: name, Item: c.Item()}); err != nil {
				return err
			}
		}
		c.Emit(given...)
		return nil
	}
	o.Nodes = append(o.Nodes, node.Spec{
		Type: "n8n-nodes-base.testAgent", Name: "Agent", Versions: []float64{1},
		Compile: func(*node.Config) (node.Program, error) { return node.Program{Each: each}, nil },
	})
}

func agent() sketch.Node { return sketch.New("Agent", "testAgent", 1, `{}`) }

func (r *rig) deployAgent(agent, first, last sketch.Node) string {
	r.Helper()
	return r.deploy(hooked(agent).Attach(first, "ai_tool", "Agent").Attach(last, "ai_tool", "Agent"))
}

func TestASubNodeHasItsOwnTriesAndKeys(t *testing.T) {
	r := newRig(t, withAgent)
	r.shop.fail("/last", 503, 503)
	r.deployAgent(agent(), r.post("First", "/first"), r.post("Last", "/last").Retrying(3, 10))
	r.reaches(r.start("{}"), "success")
	r.took("/first", "/first", "/last")
	equal(r, "the keys of two calls", r.shop.keys("/first"), 2)
	equal(r, "the keys of three tries", r.shop.keys("/last"), 1)
}

func TestASubNodeIsNotRepeatedByItsCallersRetryOrAReplay(t *testing.T) {
	r := newRig(t, withAgent)
	r.shop.fail("/last", 503, 503, 503, 503, 503)
	r.deployAgent(agent().Retrying(2, 10), r.post("First", "/first"), r.post("Last", "/last").Retrying(2, 10))
	id := r.start("{}")
	r.reaches(id, "error")
	equal(r, "the tries", len(r.shop.callsTo("/last")), 4)
	r.reaches(r.replay(id, "{}"), "success")
	r.took("/first", "/first", "/last")
	equal(r, "the keys", r.shop.keys("/last"), 1)
}

func TestASubNodesWaitParks(t *testing.T) {
	r := newRig(t, withAgent)
	r.shop.fail("/last", 503)
	r.deployAgent(agent(), r.post("First", "/first"), r.post("Last", "/last"))
	r.govern(`match: {node: Last}, retry: {tries: 2, delay: 1h}`)
	id := r.start("{}")
	r.reaches(id, "waiting")
	r.restart(withAgent)
	r.API(http.MethodPost, "executions/"+id+"/stop", `{"deadLetter":true}`)
	r.reaches(r.replay(id, "{}"), "success")
	r.took("/first", "/first", "/last")
	equal(r, "the keys", r.shop.keys("/last"), 1)
}

func TestASubNodeGoesOnAfterItsWait(t *testing.T) {
	r := newRig(t, withAgent)
	r.deployAgent(agent(), r.post("First", "/first"), sketch.Wait("Last", 2))
	r.reaches(r.start("{}"), "success")
	r.took("/first", "/first")
}

func TestASubNodesDoubtIsSaidAloud(t *testing.T) {
	t.Parallel()
	for done, calls := range map[bool]int{true: 1, false: 2} {
		t.Run(map[bool]string{true: "done", false: "not done"}[done], func(t *testing.T) {
			r := newRig(t, withAgent)
			r.shop.fail("/last", hangUp)
			r.deployAgent(agent().Retrying(2, 10), r.post("First", "/first"), r.post("Last", "/last"))
			id := r.start("{}")
			equal(r, "the unsettled writes", text(r.letter(id), "unsettled"), "1")
			equal(r, "the answer to settling", r.settle(id, done).Status, http.StatusOK)
			r.reaches(r.replay(id, "{}"), "success")
			equal(r, "the calls", len(r.shop.callsTo("/last")), calls)
			equal(r, "the earlier calls", len(r.shop.callsTo("/first")), 2)
		})
	}
}

func TestASubNodeCanAwaitASubWorkflowThroughAStopAndAReplay(t *testing.T) {
	r := newRig(t, withAgent)
	child := r.deploy(called(r.ask("Ask"), approval("Approval"), r.post("Ship", "/ship")))
	parent := r.deployAgent(agent(), r.post("First", "/first"), sketch.Call("Last", child, "once"))
	id := r.start("{}")
	r.executions(child, "waiting", 1)
	r.stopAll(parent)
	replay := r.replay(id, "{}")
	r.executions(child, "waiting", 1)
	equal(r, "the click", r.click(r.link(1)), http.StatusOK)
	r.reaches(replay, "success")
	r.took("/first", "/first", "/ask", "/ship")
}

func TestASubNodeCanWaitForACall(t *testing.T) {
	r := newRig(t, withAgent)
	r.deployAgent(agent(), r.ask("First"), approval("Last"))
	id := r.start("{}")
	r.reaches(id, "waiting")
	equal(r, "the click", r.click(r.link(1)), http.StatusOK)
	r.reaches(id, "success")
	r.took("/ask", "/ask")
}

func TestGoingBackPastASubNodeNeedsConfirmation(t *testing.T) {
	r := newRig(t, withAgent)
	r.shop.fail("/last", 400)
	r.deployAgent(agent(), r.post("First", "/first"), r.post("Last", "/last"))
	id := r.start("{}")
	r.letter(id)
	equal(r, "the repeats", count(r.API(http.MethodPost, "dead-letters/"+id+"/replay", `{"from":"Agent","dryRun":true}`), "repeats"), 2)
	r.reaches(r.replay(id, `{"from":"Agent","confirm":true}`), "success")
	equal(r, "the keys", r.shop.keys("/first"), 4)
}

func TestAReplayOnAnotherVersionKeepsWhatSubNodesFinished(t *testing.T) {
	r := newRig(t, withAgent)
	r.shop.fail("/last", 400)
	workflow := r.deployAgent(agent(), r.post("First", "/first"), r.post("Last", "/last"))
	id := r.start("{}")
	r.letter(id)
	mended := hooked(agent()).Attach(r.post("First", "/other"), "ai_tool", "Agent").Attach(r.post("Last", "/mended"), "ai_tool", "Agent")
	r.API(http.MethodPut, "workflows/"+workflow, mended.JSON())
	r.reaches(r.replay(id, `{"loadWorkflow":true}`), "success")
	r.took("/first", "/first", "/mended")
}
