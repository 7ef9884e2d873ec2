package web_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/nodes/web/request"
)

func TestEventsComeAsTheyAreSentUntilTheCallEnds(t *testing.T) {
	for _, timesOut := range []bool{false, true} {
		b := newBench(t)
		hungUp := make(chan struct{})
		server := b.serve(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "data: 1\n")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
			close(hungUp)
		})
		ctx, cancel := context.WithCancel(t.Context())
		address, _ := url.Parse(server.URL)
		call := &outbound.Request{Method: http.MethodGet, URL: address, Timeout: time.Minute}
		if timesOut {
			call.Timeout = 300 * time.Millisecond
		}
		var first string
		call.Events = func(_ *outbound.Response, body io.Reader) error {
			lines := bufio.NewReader(body)
			if first, _ = lines.ReadString('\n'); !timesOut {
				go cancel()
			}
			_, err := lines.ReadString('\n')
			return err
		}
		_, nodeContext := b.build(request.Spec(&b.client), 4.2, `{"url":"`+server.URL+`"}`)
		_, err := b.client.Send(ctx, nodeContext(), call, "")
		cancel()
		if err == nil || first != "data: 1\n" || fault.From(err).Delivery != fault.InDoubt || timesOut != (fault.From(err).Code == "ETIMEDOUT") {
			t.Errorf("got %q and %v", first, err)
		}
		<-hungUp
	}
}
