//go:build chaos

package chaos

import (
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
)

// The body goes through NATS in several windows, and through Redis in several pieces and pages.
func TestALargeExecutionOnAClusterOutlivesItsWorker(t *testing.T) {
	r := newRig(t)
	r.addNATSCluster()
	r.addRedis()
	r.addBelay(1, 1)
	release := r.hold("read")
	r.deploy("large", "lastNode", sketch.Request("Read", "GET", r.upstream.URL+"/echo?step=read"), sketch.Code("Measure", "return [{n: $('In').first().json.body.length}];"))
	answered := make(chan testbed.Reply, 1)
	go func() {
		reply, _ := r.api.Try(http.MethodPost, "/webhook/large", strings.Repeat("x", 7_000_000), "Content-Type", "text/plain")
		answered <- reply
	}()
	r.awaitCalls("read", 1)
	kill(r.workers[0])
	release()
	r.start(r.workers[0])
	if reply := <-answered; reply.Text != `{"n":7000000}` {
		t.Errorf("the answer was %d %.200s", reply.Status, reply.Text)
	}
}
