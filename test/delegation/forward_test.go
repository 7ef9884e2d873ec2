//go:build n8n

package delegation

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
	"github.com/belay-engine/belay/pkg/server"
)

func TestAForwardedEventRunsOnceThoughAnAnswerIsLost(t *testing.T) {
	peer := newPeer(t)
	ingress := httptest.NewUnstartedServer(nil)
	belay := peer.serve(t, func(o *server.Options) { o.PublicURL = "http://" + ingress.Listener.Addr().String() })

	var deliveries atomic.Int32
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(belay.URL)))
	proxy.ModifyResponse = func(r *http.Response) error {
		if deliveries.Add(1) == 1 {
			r.StatusCode = http.StatusBadGateway
		}
		return nil
	}
	ingress.Config.Handler = proxy
	ingress.Start()
	defer ingress.Close()

	events := make(chan string, 1)
	source := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		select {
		case event := <-events:
			fmt.Fprintf(w, "data: %s\n\n", event)
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		case <-r.Context().Done():
		}
	}))
	defer source.Close()
	defer source.CloseClientConnections()

	name := "Events " + rand.Text()
	trigger := sketch.New(name, "sseTrigger", 1, `{"url":"`+source.URL+`"}`)
	id := belay.Deploy(sketch.Series(trigger, sketch.NoOp("Done")).Setting(delegate.ForwardSetting, item.Bool(true)).JSON())
	const event = `{"z":"={{ 6 * 7 }}","a":[1]}`
	events <- event
	testbed.Eventually(t, "the second delivery", func() bool { return deliveries.Load() == 2 })
	ended := belay.Ended(id, 1)
	run := item.AsArray(item.At(ended[0], "data", "resultData", "runData", "Done"))[0]
	got := item.At(item.AsArray(item.AsArray(item.At(run, "data", "main"))[0])[0], "json")
	if len(ended) != 1 || item.JSON(got) != event {
		t.Errorf("%d executions, the first with %s", len(ended), item.JSON(got))
	}

	belay.API(http.MethodPost, "workflows/"+id+"/deactivate", "")
	testbed.Eventually(t, "the forwarder to be turned off", func() bool {
		for w, err := range peer.Workflows(t.Context(), name) {
			return !must(w, err).Active
		}
		return false
	})
}
