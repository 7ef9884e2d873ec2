package deploy

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/redis/go-redis/v9"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
)

// The steps share one cluster, because it has ten processes to start.
func TestTheManifests(t *testing.T) {
	t.Parallel()
	c := newCluster(t, readManifests(t, "base"))
	c.start(t, "nats", "redis")
	c.start(t, "scheduler", "worker", "error-worker")

	t.Run("run a workflow", c.testAWorkflow)
	t.Run("keep the API and metrics off the webhook port", c.testPorts)
	t.Run("refuse clients with no password", c.testPasswords)
	t.Run("let the publisher only publish events", c.testThePublisher)
	t.Run("restore a backup", func(t *testing.T) {
		var volumes []string
		for _, p := range c.pods("nats", "redis") {
			volumes = append(volumes, p.volumes["data"])
		}
		testRestore(t, installation{
			api: c["scheduler"][0].client(t, "admin"), webhooks: c["scheduler"][1].client(t, "webhooks"), folders: volumes,
			start: func() {
				c.start(t, "nats", "redis")
				c.start(t, "scheduler", "worker", "error-worker")
			},
			stop: func() {
				c.stop(t, "scheduler", "worker", "error-worker")
				c.stop(t, "nats", "redis")
			},
			kill: func() {
				for _, p := range c.pods("scheduler", "worker", "error-worker", "nats", "redis") {
					p.Kill()
				}
			},
		})
	})
}

func (c cluster) testAWorkflow(t *testing.T) {
	c["scheduler"][0].client(t, "admin").Deploy(sketch.Series(sketch.Webhook("sum", "lastNode"), sketch.Code("Sum", "return [{sum: 1 + 2}]")).JSON())
	for _, p := range c["scheduler"] {
		if reply := call(p.client(t, "webhooks"), http.MethodPost, "/webhook/sum"); reply.Text != `{"sum":3}` {
			t.Errorf("%s answered %s", p.Name, reply.Text)
		}
	}
}

func (c cluster) testPorts(t *testing.T) {
	scheduler := c["scheduler"][0]
	for _, path := range []string{"/api/v1/workflows", "/metrics"} {
		if reply := scheduler.client(t, "webhooks").Send(http.MethodGet, path, "", "X-N8N-API-KEY", testbed.Key); reply.Status != http.StatusNotFound {
			t.Errorf("%s answered %d", path, reply.Status)
		}
	}
	if !strings.Contains(read(t, "keda/scaled-object.yaml"), `belay_queue_depth{namespace="belay", queue="default"}`) {
		t.Error("KEDA scales on another gauge than the one checked here")
	}
	testbed.Eventually(t, "the gauge that KEDA scales on", func() bool {
		return strings.Contains(scheduler.client(t, "admin").Send(http.MethodGet, "/metrics", "").Text, `belay_queue_depth{queue="default"} `)
	})
}

func (c cluster) testPasswords(t *testing.T) {
	if _, err := nats.Connect(c["nats"][0].Address, nats.Timeout(time.Minute)); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("NATS: %v", err)
	}
	client := redis.NewClient(&redis.Options{Addr: c["redis"][0].Address})
	defer client.Close()
	if err := client.Ping(t.Context()).Err(); !redis.IsAuthError(err) {
		t.Errorf("Redis: %v", err)
	}
}

func (c cluster) testThePublisher(t *testing.T) {
	refusals := make(chan error, 1)
	connect := func(user, key string) *nats.Conn {
		conn, err := nats.Connect(c["nats"][0].Address, nats.UserInfo(user, secret()[key]), nats.Timeout(time.Minute),
			nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }))
		must(t, err)
		t.Cleanup(conn.Close)
		return conn
	}
	belay, events := connect("belay", "nats-password"), connect("publisher", "nats-events-password")
	inboxes, err := events.SubscribeSync("_INBOX.>")
	must(t, err)
	must(t, events.Flush())
	must(t, belay.Publish("_INBOX.private", []byte("for Belay")))
	must(t, belay.Flush())

	admin := c["scheduler"][0].client(t, "admin")
	id := admin.Deploy(sketch.Series(sketch.Webhook("orders", "onReceived"), sketch.NoOp("Done")).JSON())
	js, err := jetstream.New(events, jetstream.WithDefaultTimeout(time.Minute))
	must(t, err)
	_, err = js.Publish(t.Context(), "belay.events.orders", []byte("{}"))
	must(t, err)
	if status := admin.Ended(id, 1)[0].Text("status"); status != "success" {
		t.Errorf("the event's execution ended as %s", status)
	}
	first, err := inboxes.NextMsg(time.Minute)
	must(t, err)
	if !strings.Contains(string(first.Data), `"seq":`) {
		t.Errorf("the first reply that it saw was not its own acknowledgement, but %s on %s", first.Data, first.Subject)
	}

	wantRefusal := func(subject string) {
		select {
		case err := <-refusals:
			if !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), subject) {
				t.Errorf("%s: %v", subject, err)
			}
		case <-time.After(time.Minute):
			t.Errorf("%s was allowed", subject)
		}
	}
	for _, subject := range []string{"belay.stop", "$JS.API.INFO"} {
		must(t, events.Publish(subject, nil))
		wantRefusal(subject)
	}
	_, err = events.SubscribeSync("belay.events.>")
	must(t, err)
	wantRefusal("belay.events.>")
}
