package order

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func (r *rig) publisher() jetstream.JetStream {
	conn := must(nats.Connect("nats://" + r.nats.Address))
	r.Cleanup(conn.Close)
	return must(jetstream.New(conn))
}

func TestEventsAndCallsOfAKeyShareOneOrder(t *testing.T) {
	t.Parallel()
	r := newFleet(t)
	r.govern("in-order", "executions: {"+byCustomer+"}")
	r.deployOrders("onReceived")
	js, customers := r.publisher(), []string{"a", "b", "c", "d"}
	const count = 40
	for n := range count {
		if n%8 == 7 {
			<-js.PublishAsyncComplete()
			for _, customer := range customers {
				r.order(customer, n)
			}
			continue
		}
		for _, customer := range customers {
			var options []jetstream.PublishOpt
			if n%2 == 0 {
				options = append(options, jetstream.WithMsgID(fmt.Sprint(customer, n)))
			}
			must(js.PublishAsync("belay.events.in", []byte(body(customer, n)), options...))
		}
	}
	for _, customer := range customers {
		r.wantCalls(customer, numbered(customer, count))
	}
	r.awaitEmptyLines()
}

func TestLargeEventsKeepTheirOrder(t *testing.T) {
	t.Parallel()
	r := newFleet(t)
	r.govern("in-order", "executions: {"+byCustomer+"}")
	r.deployOrders("onReceived")
	js := r.publisher()
	const count = 30 // more than a scheduler reads at once
	for n := range count {
		must(js.PublishAsync("belay.events.in", fmt.Appendf(nil, `{"customer":"a","n":%d,"file":%q}`, n, strings.Repeat("x", 900<<10))))
	}
	r.wantCalls("a", numbered("a", count))
}

func TestRepeatedAndRefusedEventsTakeNoPlace(t *testing.T) {
	t.Parallel()
	r := newFleet(t)
	r.govern("in-order", `deduplicate: "{{ $json.body.n }}", executions: {`+byCustomer+"}")
	r.deployOrders("onReceived")
	js := r.publisher()
	for _, event := range []string{body("a", 0), body("a", 1), "{", body("a", 0), body("a", 2), body("a", 1), body("a", 3)} {
		must(js.PublishAsync("belay.events.in", []byte(event)))
	}
	r.wantCalls("a", "a0 a1 a2 a3")
	r.eventually("the refused event's letter", func() bool { return len(r.api.List("dead-letters?limit=10")) == 1 })
	r.awaitEmptyLines()
}
