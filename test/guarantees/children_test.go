package guarantees

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/server"
)

func TestStopAndReplayKeepsSubWorkflowsThatNobodyAwaits(t *testing.T) {
	r := newRig(t)
	child := r.deploy(called(r.ask("Ask"), approval("Approval"), r.post("Ship", "/ship?n={{ $('Called').item.json.n }}")))
	parent := r.deploy(hooked(sketch.Rows(), detach("Children", child), sketch.Wait("Day", 86400)))
	id := r.start(threeRows)
	r.executions(child, "waiting", 3)
	r.reaches(id, "waiting")
	r.stopAll(parent)
	r.letters(4)

	equal(r, "the children in a dry run", count(r.API(http.MethodPost, "dead-letters/"+id+"/replay", `{"dryRun":true}`), "children"), 3)
	r.replay(id, "{}")
	r.executions(child, "waiting", 3)
	for n := range 3 {
		equal(r, "the click", r.click(r.link(n+1)), http.StatusOK)
	}
	r.executions(child, "success", 3)
	r.took("/ask", "/ask", "/ask", "/ship 1", "/ship 2", "/ship 3")
	equal(r, "the letter that is left", r.letters(1)[0].Text("id"), id)
}

func TestABulkStopOfAChildWhoseParentGoesOnLeavesALetter(t *testing.T) {
	r := newRig(t)
	child := r.deploy(called(r.ask("Ask"), approval("Approval"), r.post("Ship", "/ship")))
	r.deploy(hooked(sketch.Call("Child", child, "once").With(carryOn)))
	id := r.start("{}")
	r.executions(child, "waiting", 1)
	r.stopAll(child)
	r.reaches(id, "success")

	replay := r.replay(r.letters(1)[0].Text("id"), "{}")
	r.executions(child, "waiting", 1)
	equal(r, "the click", r.click(r.link(1)), http.StatusOK)
	r.reaches(replay, "success")
	r.took("/ask", "/ship")
	r.letters(0)
}

func TestAStopEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	for status, last := range map[string]sketch.Node{"waiting": sketch.Wait("Day", 86400), "success": sketch.NoOp("End")} {
		t.Run("from a root in the status "+status, func(t *testing.T) {
			r := newRig(t)
			leaf := r.deploy(called(sketch.Wait("Day", 86400)))
			middle := r.deploy(called(detach("Leaf", leaf)))
			r.deploy(hooked(sketch.Rows(), detach("Middle", middle), last))
			id := r.start(threeRows)
			r.executions(middle, "success", 3)
			r.executions(leaf, "waiting", 3)
			r.reaches(id, status)
			r.API(http.MethodPost, "executions/"+id+"/stop", "")
			r.executions(leaf, "canceled", 3)
			equal(r, "a second stop", r.Ask(http.MethodPost, "executions/"+id+"/stop", "").Status, http.StatusConflict)
		})
	}
}

// runaway is a workflow that starts itself twice, and waits for neither.
func runaway() *sketch.Workflow {
	return hooked(sketch.Code("Two", "return [{}, {}]"), detach("Again", "={{ $workflow.id }}")).Branch("", 0, sketch.Called()).Wire("Called", 0, "Two", 0)
}

// quiet waits until a workflow has no open execution.
func (r *rig) quiet(workflowID string) {
	r.Helper()
	r.eventually("the executions to end", func() bool {
		return text(r.API(http.MethodPost, "executions/stop", `{"status":["running","waiting"],"dryRun":true,"workflowId":"`+workflowID+`"}`), "stopped") == "0"
	})
}

func TestAStopEndsAWorkflowThatStartsItself(t *testing.T) {
	r := newRig(t)
	workflow := r.deploy(runaway())
	id := r.start("{}")
	r.eventually("it to spread", func() bool {
		return count(r.API(http.MethodGet, "executions?status=success&limit=20", ""), "data") == 20
	})
	r.API(http.MethodPost, "executions/"+id+"/stop", "")
	r.quiet(workflow)
}

func TestDescendantsAreBounded(t *testing.T) {
	const limit = 20
	r := newRig(t, func(o *server.Options) { o.Limits.Descendants = limit })
	workflow := r.deploy(runaway())
	r.start("{}")
	r.eventually("a dead letter", func() bool { return len(r.List("dead-letters?limit=100")) > 0 })
	r.quiet(workflow)
	if all := len(r.List("executions?workflowId=" + workflow)); all > limit+1 {
		t.Errorf("one call made %d executions", all)
	}
	message := r.List("dead-letters?limit=100")[0].Text("message")
	equal(r, "the limit is named in "+message, strings.Contains(message, "BELAY_MAX_DESCENDANTS"), true)
}

// storedBytes is the size of an execution's journal.
func (r *rig) storedBytes(id string) int {
	r.Helper()
	size, err := strconv.Atoi(text(r.API(http.MethodGet, "executions/"+id+"?includeData=true", ""), "jsonSizeBytes"))
	equal(r, "reading the size", err, nil)
	return size
}

func TestNestedRetriesAndReplaysDoNotMultiplyStorage(t *testing.T) {
	const tries, itemBytes = 4, 50_000
	r := newRig(t)
	inner := r.deploy(called(r.post("Call", "/status/503")))
	middle := r.deploy(called(sketch.Call("Inner", inner, "once").Retrying(tries, 1)))
	r.deploy(hooked(sketch.Call("Middle", middle, "once").Retrying(tries, 1)))
	var document strings.Builder
	for document.Len() < itemBytes {
		document.WriteString(rand.Text())
	}
	id := r.start(`{"document":"` + document.String() + `"}`)
	latest := id
	var sizes []int
	for round := 1; round <= 3; round++ {
		if round > 1 {
			latest = r.replay(id, "{}")
		}
		r.reaches(latest, "error")
		equal(r, "the calls", len(r.shop.Calls()), round*tries*tries)
		sizes = append(sizes, r.storedBytes(latest)/itemBytes)
	}
	// The item is stored in step with an execution's own calls, however many replays came before it.
	if slices.Max(sizes) > 3*tries*tries {
		t.Errorf("with %d calls each, the journals hold the item %v times", tries*tries, sizes)
	}
}

func TestSubWorkflowsFollowTheirRootThroughStopsAndReplays(t *testing.T) {
	t.Parallel()
	middles := map[string]func(r *rig, leaf string) sketch.Node{
		"its own":                   func(_ *rig, leaf string) sketch.Node { return detach("Leaf", leaf) },
		"those of a finished child": func(r *rig, leaf string) sketch.Node { return detach("Middle", r.deploy(called(detach("Leaf", leaf)))) },
		"those of an awaited child": func(r *rig, leaf string) sketch.Node {
			return sketch.Call("Middle", r.deploy(called(detach("Leaf", leaf))), "once")
		},
	}
	for name, middle := range middles {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			leaf := r.deploy(called(r.ask("Ask"), approval("Approval"), r.post("Ship", "/ship")))
			root := r.deploy(hooked(middle(r, leaf), sketch.Wait("Day", 86400)))
			id := r.start("{}")
			for stops := 1; stops <= 2; stops++ {
				r.executions(leaf, "waiting", 1)
				r.eventually("all else to end", func() bool {
					waiting := r.List("executions?status=waiting&workflowId=" + root)
					return len(waiting) == 1 && waiting[0].Text("waitTill") != "" && len(r.List("executions?status=running")) == 0
				})
				r.stopAll(root)
				r.executions(leaf, "canceled", stops)
				r.executions(root, "canceled", stops)
				r.letters(2)
				r.replay(id, "{}")
			}
			r.executions(leaf, "waiting", 1)
			equal(r, "the click", r.click(r.link(1)), http.StatusOK)
			r.executions(leaf, "success", 1)
			r.took("/ask", "/ship")
		})
	}
}
