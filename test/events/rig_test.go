// Package events tests Belay as publishers, subscribers and Go programmers use it, on real stores.
package events

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/server"
)

// rig is a NATS with the users that docs/events.md describes, a Redis, and Belay on them.
type rig struct {
	testbed.Served
	t           *testing.T
	fleet       *fleet.Fleet
	nats, redis string
	belay       *client.Client
	publisher   jetstream.JetStream
}

// documentedUsers returns the page's block of NATS configuration, with each user's name as its password.
func documentedUsers(t *testing.T) string {
	_, block, _ := strings.Cut(string(must(os.ReadFile("../../docs/events.md"))(t)), "```conf\n")
	block, _, _ = strings.Cut(block, "```")
	return strings.NewReplacer("$BELAY_PASSWORD", "belay", "$PUBLISHER_PASSWORD", "publisher", "$SUBSCRIBER_PASSWORD", "subscriber").Replace(block)
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func started(t *testing.T, p *fleet.Process) *fleet.Process {
	t.Helper()
	return must(p, p.Start())(t)
}

func newRig(t *testing.T, configure ...func(*server.Options)) *rig {
	f := fleet.ForTest(t)
	r := &rig{t: t, fleet: f}
	r.nats = started(t, must(f.NATS("nats", documentedUsers(t)))(t)).Address
	r.redis = "redis://" + started(t, must(f.Redis("redis"))(t)).Address
	r.Served = r.join(configure...)
	r.belay = must(client.New(r.URL, testbed.Key))(t)
	r.publisher = r.connect("publisher")
	return r
}

// join starts a scheduler that is also a worker.
func (r *rig) join(configure ...func(*server.Options)) testbed.Served {
	onStores := func(o *server.Options) { o.DataDir, o.NATS.URL, o.Redis.URL = "", r.natsURL("belay"), r.redis }
	return testbed.Serve(r.t, append(configure, onStores)...)
}

func (r *rig) natsURL(user string) string { return fmt.Sprintf("nats://%s:%[1]s@%s", user, r.nats) }

func (r *rig) connect(user string, options ...nats.Option) jetstream.JetStream {
	conn := must(nats.Connect(r.natsURL(user), options...))(r.t)
	r.t.Cleanup(conn.Close)
	return must(jetstream.New(conn))(r.t)
}

// publish sends an event. Headers are names and values in turn.
func (r *rig) publish(path, body string, headers ...string) {
	r.t.Helper()
	message := nats.NewMsg("belay.events." + path)
	message.Data = []byte(body)
	for pair := range slices.Chunk(headers, 2) {
		message.Header.Set(pair[0], pair[1])
	}
	must(r.publisher.PublishMsg(r.t.Context(), message))(r.t)
}

// settled returns once every event has been acknowledged.
func (r *rig) settled() {
	r.t.Helper()
	testbed.Eventually(r.t, "the events to be taken", func() bool { return r.shows("belay_events_waiting 0") })
}

func (r *rig) shows(sample string) bool {
	return strings.Contains(r.Send("GET", "/metrics", "").Text, "\n"+sample+"\n")
}

// letters waits until there are exactly so many, and returns them oldest first.
func (r *rig) letters(count int) (letters []client.DeadLetter) {
	r.t.Helper()
	testbed.Eventually(r.t, fmt.Sprintf("%d dead letters", count), func() bool {
		letters = nil
		for letter, err := range r.belay.DeadLetters(r.t.Context(), client.Filter{}) {
			letters = append(letters, must(letter, err)(r.t))
		}
		return len(letters) == count
	})
	slices.Reverse(letters)
	return letters
}

// received returns the item with which the webhook In began an execution.
func received(execution *item.Object) item.Value {
	run := item.AsArray(item.At(execution, "data", "resultData", "runData", "In"))[0]
	return item.At(item.AsArray(item.AsArray(item.At(run, "data", "main"))[0])[0], "json")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}
