package chaos

import (
	"crypto/rand"
	"encoding/hex"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
)

func document(bytes int) string {
	content := make([]byte, bytes/2)
	rand.Read(content)
	return `{"document":"` + hex.EncodeToString(content) + `"}`
}

func newFleetWithSmallRedis(t *testing.T) *rig {
	r := newRig(t)
	r.addNATS()
	r.addRedis("maxmemory 16mb")
	r.addBelay(1, 1)
	return r
}

func TestAFullRedisRefusesWorkAndDrains(t *testing.T) {
	r := newFleetWithSmallRedis(t)
	child := r.api.Deploy(sketch.Series(sketch.Called(), r.write("child")).JSON())
	r.deploy("order", "onReceived", r.write("charge"), sketch.Call("Call", child, "once"))
	r.deploy("wait", "onReceived", sketch.Wait("Wait", 3600))
	waiting := r.trigger("wait", "")
	r.awaitStatus(waiting, "waiting")

	// More than fits is accepted while no worker takes it.
	r.must(r.workers[0].Stop())
	release := r.hold("charge")
	var accepted []string
	for range 100 {
		accepted = append(accepted, r.trigger("order", document(200<<10)))
	}
	r.start(r.workers[0])
	var reply testbed.Reply
	testbed.Eventually(t, "a refusal", func() bool {
		reply = r.api.Send(http.MethodPost, "/webhook/none", "")
		return reply.Status == http.StatusTooManyRequests
	})
	if !strings.Contains(reply.Text, "maxmemory") || reply.Header.Get("Retry-After") == "" || !r.schedulers[0].Ready() {
		t.Errorf("the refusal is %s; the scheduler is ready: %v", reply.Text, r.schedulers[0].Ready())
	}
	r.awaitCalls("charge", 30)
	r.api.API(http.MethodPost, "executions/"+waiting+"/stop", "")
	r.awaitStatus(waiting, "canceled")
	if begun := len(r.calls("charge")); begun == len(accepted) {
		t.Errorf("all %d executions began", begun)
	}

	release()
	for _, id := range accepted {
		r.awaitStatus(id, "success")
		r.wantCalls(id, "charge", 1)
	}
}

func TestExecutionsThatOverflowRedisFailAndFreeIt(t *testing.T) {
	r := newFleetWithSmallRedis(t)
	grow := sketch.Code("Grow", `return [{json: {filler: String($runIndex).padEnd(300000, 'x')}}]`)
	save := sketch.Request("Save", http.MethodPut, r.upstream.URL+"/slow/20")
	r.api.Deploy(sketch.Series(sketch.Webhook("grow", "onReceived"), grow, save).Wire("Save", 0, "Grow", 0).JSON())
	r.deploy("order", "onReceived", r.write("charge"))
	id := r.trigger("grow", "")
	r.awaitStatus(id, "error")
	if message := r.api.API(http.MethodGet, "executions/"+id, "").Text("message"); !strings.Contains(message, "maxmemory") {
		t.Errorf("it failed with %q", message)
	}
	r.awaitStatus(r.trigger("order", ""), "success")
}
