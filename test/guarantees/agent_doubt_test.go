package guarantees

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
)

func (r *rig) chargingBy(w *sketch.Workflow) sketch.Node { return workflowTool("Charge", r.deploy(w)) }

// Each tool makes one charge, and most go on from its failure.
func TestADoubtThatAToolHandlesStillGoesToAnOperator(t *testing.T) {
	t.Parallel()
	charging := func(r *rig) *sketch.Workflow { return called(r.post("Pay", "/charge?n=1").With(carryOn)) }
	for name, tool := range map[string]func(*rig) sketch.Node{
		"a script that catches": func(r *rig) sketch.Node {
			return r.codeTool("try { await send('/charge?n=1'); return 'paid' } catch (e) { return 'failed' }")
		},
		"a workflow that fails":      func(r *rig) sketch.Node { return r.chargingBy(called(r.post("Pay", "/charge?n=1"))) },
		"a workflow that carries on": func(r *rig) sketch.Node { return r.chargingBy(charging(r)) },
		"a workflow below that one": func(r *rig) sketch.Node {
			return r.chargingBy(called(sketch.Call("Below", r.deploy(charging(r)), "once").With(carryOn)))
		},
		"a workflow that fails later": func(r *rig) sketch.Node {
			return r.chargingBy(called(r.post("Pay", "/charge?n=1"), sketch.Code("Check", "if (!Object.keys($json).length) throw new Error('no id'); return [{}]")))
		},
		"an agent that carries on": func(r *rig) sketch.Node {
			inner := r.model("Inner", newShop(r.T).URL, callsCharge, reports)
			return r.chargingBy(called(sketch.Agent("Go.", `{}`).With(carryOn)).
				Attach(inner, "ai_languageModel", "Agent").Attach(r.tool("Charge"), "ai_tool", "Agent"))
		},
	} {
		for done, charges := range map[bool][]string{true: {"/charge 1"}, false: {"/charge 1", "/charge 1"}} {
			t.Run(fmt.Sprint(name, ", and done is ", done), func(t *testing.T) {
				r := newRig(t)
				r.shop.fail("/charge 1", hangUp)
				r.deploy(withTools(sketch.Agent("Go.", `{}`).Retrying(2, 10), r.model("Model", r.shop.URL, callsCharge, reports), tool(r)))
				id := r.start("{}")
				r.reaches(id, "error")
				equal(r, "the unsettled writes", text(r.letter(id), "unsettled"), "1")
				equal(r, "the turns so far", r.turns(), "0")
				r.letters(1)
				r.settle(id, done)
				r.reaches(r.replay(id, "{}"), "success")
				heard := r.lastPrompt()
				if heardOfFailure := strings.Contains(heard, "error") || strings.Contains(heard, "failed"); done || heardOfFailure {
					r.says(heard, "took effect")
				}
				r.took(charges...)
				equal(r, "their keys", r.shop.keys("/charge"), 1)
			})
		}
	}
}

func TestAModelHearsOfAWriteThatTookEffectBesideItsFallback(t *testing.T) {
	t.Parallel()
	for name, tool := range map[string]func(*rig) sketch.Node{
		"a script": func(r *rig) sketch.Node {
			return r.codeTool("await send('/charge?n=1').catch(() => send('/ship')); return 'shipped'")
		},
		"a workflow": func(r *rig) sketch.Node {
			return r.chargingBy(called(r.post("Pay", "/charge?n=1").ErrorOutput()).Branch("Pay", 1, r.post("Ship", "/ship")))
		},
	} {
		for _, done := range []bool{true, false} {
			t.Run(fmt.Sprint(name, ", and done is ", done), func(t *testing.T) {
				r := newRig(t)
				r.shop.fail("/charge 1", hangUp)
				r.deploy(withTools(sketch.Agent("Go.", `{}`), r.model("Model", r.shop.URL, callsCharge, reports), tool(r)))
				id := r.start("{}")
				r.reaches(id, "error")
				r.letter(id)
				r.settle(id, done)
				r.reaches(r.replay(id, "{}"), "success")
				equal(r, "the model heard that it took effect", strings.Contains(r.lastPrompt(), "took effect"), done)
				r.took("/charge 1", "/ship")
			})
		}
	}
}

func TestAToolsOwnRetryMakesGoodADoubtThatItsWorkflowHandled(t *testing.T) {
	r := newRig(t)
	r.shop.fail("/charge 1", hangUp)
	r.govern(`match: {node: Pay}, idempotency: {safe: true}`)
	tool := r.chargingBy(called(r.post("Pay", "/charge?n=1").With(carryOn))).Retrying(2, 10)
	r.deploy(withTools(sketch.Agent("Go.", `{}`), r.model("Model", r.shop.URL, callsCharge, reports), tool))
	r.reaches(r.start("{}"), "success")
	r.says(r.lastPrompt(), "took effect")
	equal(r, "the keys", r.shop.keys("/charge"), 1)
}

func TestAnEditedToolThatHasWrittenIsNotToldToItsModelAsFailed(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string]struct{ tool, query string }{
		"one more argument": {"Charge", "n={{ $fromAI('n') }}&m={{ $fromAI('m') }}"},
		"another name":      {"Pay", "n={{ $fromAI('n') }}"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			agent := sketch.Agent("Go.", `{}`)
			workflow := r.deploy(withTools(agent, r.model("Model", r.shop.URL, callsCharge, failing(reports, 400, 9)), r.tool("Charge")))
			id := r.start("{}")
			r.letter(id)
			edited := withTools(agent, r.model("Mended", r.shop.URL, callsCharge, reports), sketch.RequestTool(edit.tool, r.shop.URL+"/charge?"+edit.query))
			r.API(http.MethodPut, "workflows/"+workflow, edited.JSON())
			r.says(r.Ask(http.MethodPost, "dead-letters/"+id+"/replay", `{"loadWorkflow":true}`).Text, "confirm")
			r.reaches(r.replay(id, `{"loadWorkflow":true,"skipChanged":true}`), "success")
			r.says(r.lastPrompt(), "took effect")
			r.took("/charge 1")
		})
	}
}
