package events

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/server"
)

// serveEvents starts serve with a listener for events, and returns its address and the password that it made.
func serveEvents(t *testing.T, dir string) (served testbed.Served, address, password string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	served = testbed.Serve(t, func(o *server.Options) { o.DataDir, o.EventsListener = dir, listener })
	stored := must(os.ReadFile(filepath.Join(dir, server.EventsPasswordFile)))(t)
	return served, listener.Addr().String(), strings.TrimSpace(string(stored))
}

func TestServeTakesEventsOnDataThatItHadWithout(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	before := testbed.Serve(t, func(o *server.Options) { o.DataDir = dir })
	id := before.Deploy(sketch.Series(sketch.Webhook("orders/created", "onReceived")).JSON())
	before.Server.Close()

	served, address, password := serveEvents(t, dir)
	conn := must(nats.Connect(address, nats.UserInfo(server.PublisherUser, password)))(t)
	defer conn.Close()
	publisher := must(jetstream.New(conn))(t)
	for _, duplicate := range []bool{false, true} {
		ack := must(publisher.Publish(t.Context(), "belay.events.orders.created", []byte(`{"id":7}`), jetstream.WithMsgID("order-7")))(t)
		equal(t, "duplicate", ack.Duplicate, duplicate)
	}
	equal(t, "the body", item.JSON(item.At(received(served.Ended(id, 1)[0]), "body")), `{"id":7}`)

	// What was acknowledged is taken, even by a serve that no longer listens.
	served.Server.Close()
	after := testbed.Serve(t, func(o *server.Options) { o.DataDir = dir })
	equal(t, "EVENTS is consumed", strings.Contains(after.Send("GET", "/metrics", "").Text, "\nbelay_events_waiting 0\n"), true)
}

func TestAPublisherToServeReachesOnlyTheEvents(t *testing.T) {
	t.Parallel()
	served, address, password := serveEvents(t, t.TempDir())
	for _, login := range []nats.Option{nats.Name("nobody"), nats.UserInfo(server.PublisherUser, "wrong"), nats.UserInfo("belay", password), nats.Token(password)} {
		if _, err := nats.Connect(address, login); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("connecting gave %v", err)
		}
	}
	refusals := make(chan error, 8)
	conn := must(nats.Connect(address, nats.UserInfo(server.PublisherUser, password),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err })))(t)
	defer conn.Close()
	for _, subject := range []string{"belay.history.1", "$JS.API.STREAM.INFO.HISTORY"} {
		equal(t, "sending", conn.Publish(subject, nil), nil)
		equal(t, "a publish to "+subject+" is refused", errors.Is(<-refusals, nats.ErrPermissionViolation), true)
	}
	must(conn.SubscribeSync("belay.>"))(t)
	equal(t, "a subscription is refused", errors.Is(<-refusals, nats.ErrPermissionViolation), true)

	// Belay's own replies travel under the same prefix, in another account.
	inboxes := must(conn.SubscribeSync("_INBOX.>"))(t)
	equal(t, "flushing", conn.Flush(), nil)
	id := served.Deploy(sketch.Series(sketch.Webhook("private", "lastNode")).JSON())
	served.Send("POST", "/webhook/private", "{}")
	served.Ended(id, 1)
	equal(t, "flushing", conn.Flush(), nil)
	overheard, _, _ := inboxes.Pending()
	equal(t, "messages overheard", overheard, 0)
}
