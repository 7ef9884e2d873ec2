package guarantees

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
)

// pause takes a kind and a target, as in "workflow/ID".
func (r *rig) pause(what string) (resume func()) {
	r.Helper()
	r.API(http.MethodPost, "pauses/"+what, "{}")
	return func() { r.API(http.MethodDelete, "pauses/"+what, "") }
}

func (s *shop) host() string { return "host/" + strings.TrimPrefix(s.URL, "http://") }

// awaitHeld waits until a pause holds a workflow's one execution, and fails at once if that ends.
func (r *rig) awaitHeld(workflowID string) {
	r.Helper()
	r.eventually("the pause to hold the execution", func() bool {
		found := r.List("executions?workflowId=" + workflowID)
		if len(found) == 0 {
			return false
		}
		equal(r, "the execution has finished", text(found[0], "finished"), "false")
		return found[0].Text("pausedBy") != ""
	})
}

func TestAPauseHoldsARunningSubWorkflow(t *testing.T) {
	t.Parallel()
	for name, call := range map[string]func(id string) sketch.Node{
		"awaited":     func(id string) sketch.Node { return sketch.Call("Child", id, "once") },
		"not awaited": func(id string) sketch.Node { return detach("Child", id) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			release := r.shop.stall("/first")
			child := r.deploy(called(r.post("First", "/first"), r.post("Second", "/second")))
			parent := r.deploy(hooked(call(child)))
			id := r.start("{}")
			r.awaitCalls("/first", 1)
			resume := r.pause("workflow/" + parent)
			release()
			r.awaitHeld(child)
			r.took("/first")
			resume()
			r.executions(child, "success", 1)
			r.reaches(id, "success")
			r.took("/first", "/second")
		})
	}
}

func TestARedirectIsNotFollowedIntoAPausedHost(t *testing.T) {
	r := newRig(t)
	paused := newShop(t)
	workflow := r.deploy(hooked(r.post("Ship", "/reply?status=307&h_Location="+url.QueryEscape(paused.URL+"/ship"))))
	resume := r.pause(paused.host())
	id := r.start("{}")
	r.awaitHeld(workflow)
	equal(r, "the calls to the paused host", len(paused.Calls()), 0)
	resume()
	r.reaches(id, "success")
	equal(r, "the calls afterwards", len(paused.Calls()), 1)
}

func TestACallerGets202WhenASubWorkflowIsHeld(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"workflow", "host"} {
		t.Run("by a pause of its "+kind, func(t *testing.T) {
			r := newRig(t)
			inner := r.deploy(called(r.post("Ship", "/ship")))
			middle := r.deploy(called(sketch.Call("Inner", inner, "once")))
			outer := r.deploy(answering(sketch.Call("Middle", middle, "once")))
			resume := r.pause(map[string]string{"workflow": "workflow/" + inner, "host": r.shop.host()}[kind])
			equal(r, "the status", r.fire("{}").Status, http.StatusAccepted)
			r.took()
			resume()
			r.executions(outer, "success", 1)
			r.took("/ship")
		})
	}
}
