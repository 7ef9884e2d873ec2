package events

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/belay-engine/belay/internal/otlpsink"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/server"
)

func hook(parameters string) sketch.Node { return sketch.New("In", "webhook", 2, parameters) }

func TestAnEventStartsItsWebhook(t *testing.T) {
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	collector := httptest.NewServer(&otlpsink.Sink{})
	t.Cleanup(collector.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	r := newRig(t)

	orders := r.Deploy(sketch.Series(sketch.Webhook("orders/v1.0/new one", "lastNode"), sketch.NoOp("Done")).JSON())
	r.publish("orders.v1%2E0.new%20one", `{"id":7}`, "tRaCeParent", "00-"+trace+"-00f067aa0ba902b7-01", "X-Shop", "north", "Authorization", "Bearer s3cret-token")
	run := r.Ended(orders, 1)[0]
	equal(t, "the status", run.Text("status"), "success")
	equal(t, "the body", item.JSON(item.At(received(run), "body")), `{"id":7}`)
	equal(t, "a header", item.Text(item.At(received(run), "headers", "x-shop")), "north")
	equal(t, "the trace", item.Text(item.At(run, "tracingContext", "traceId")), trace)
	equal(t, "whether history shows the token", strings.Contains(item.JSON(run), "s3cret-token"), false)

	users := r.Deploy(sketch.Series(hook(`{"httpMethod":"PUT","path":"users/:id"}`).With(`{"webhookId":"abc"}`)).JSON())
	r.publish("abc.users.a@b%2Ec", "hello", "content-type", "text/plain")
	call := received(r.Ended(users, 1)[0])
	equal(t, "the parameter", item.Text(item.At(call, "params", "id")), "a@b.c")
	equal(t, "the text", item.Text(item.At(call, "body")), "hello")

	picky := r.Deploy(sketch.Series(hook(`{"httpMethod":"POST","path":"picky","options":{"onlyRunIf":"={{ $json.body.go }}"}}`)).JSON())
	r.publish("picky", `{"go":false}`)
	r.publish("picky", `{"go":true}`)
	r.settled()
	equal(t, "the runs under Only Run If", len(r.Ended(picky, 1)), 1)
	r.letters(0)
}

func TestRepeatsRunOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	id := r.Deploy(sketch.Series(sketch.Webhook("once", "lastNode"), sketch.NoOp("Done")).JSON())
	// NATS knows only one spelling of the header, so the second gets past it, as a repeat does after two minutes.
	r.publish("once", `{"n":1}`, "Nats-Msg-Id", "order-1")
	first := r.Ended(id, 1)[0].Text("id")
	r.publish("once", `{"n":2}`, "nats-msg-id", "order-1")
	again := must(r.belay.Start(t.Context(), client.StartRequest{Path: "once", Key: "order-1"}))(t)
	equal(t, "the execution of an HTTP call with that key", again.ID.String(), first)

	must(r.belay.Start(t.Context(), client.StartRequest{Path: "once", Key: "order-2"}))(t)
	r.publish("once", `{}`, "Nats-Msg-Id", "order-2")
	r.settled()
	equal(t, "the number of executions", len(r.Ended(id, 2)), 2)
}

func TestTwoSchedulersAndRedeliveriesRunEachEventOnce(t *testing.T) {
	t.Parallel()
	const events = 100
	r := newRig(t)
	r.join()
	id := r.Deploy(sketch.Series(sketch.Webhook("many", "onReceived")).JSON())
	// With so short a wait for an acknowledgement, events are delivered again while they are being taken.
	admin := r.connect("belay")
	config := must(admin.Consumer(t.Context(), "EVENTS", "scheduler"))(t).CachedInfo().Config
	config.AckWait = 5 * time.Millisecond
	must(admin.UpdateConsumer(t.Context(), "EVENTS", config))(t)
	var batch []*nats.Msg
	for n := range events {
		batch = append(batch, &nats.Msg{Subject: "belay.events.many", Data: fmt.Appendf(nil, `{"n":%d}`, n)})
	}
	must(jetstreamext.PublishMsgBatch(t.Context(), r.publisher, batch))(t)
	r.settled()

	runs, bodies := r.Ended(id, events), map[string]bool{}
	for _, run := range runs {
		bodies[item.JSON(item.At(received(run), "body"))] = true
	}
	equal(t, "the number of executions", len(runs), events)
	equal(t, "the number of different bodies", len(bodies), events)
	testbed.Eventually(t, "EVENTS to be trimmed", func() bool {
		return must(admin.Stream(t.Context(), "EVENTS"))(t).CachedInfo().State.Msgs == 0
	})
}

func TestAnUndeliveredEventCanBeReplayed(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t), t.Context()
	r.publish("later", `{"n":1}`, "Authorization", "Bearer s3cret-token")
	letter := r.letters(1)[0]
	equal(t, "the cause", letter.WorkflowID+" "+letter.Node+" "+letter.Code, "belay.events belay.events.later no_webhook")
	details := string(must(json.Marshal(must(r.belay.DeadLetter(ctx, letter.ID))(t)))(t))
	if !strings.Contains(details, `{\"n\":1}`) || strings.Contains(details, "s3cret-token") {
		t.Errorf("the letter must show the body and no header: %s", details)
	}
	if _, err := r.belay.Replay(ctx, letter.ID, client.ReplayRequest{}); !errors.Is(err, client.ErrConflict) {
		t.Errorf("a replay with no workflow gave %v", err)
	}

	id := r.Deploy(sketch.Series(sketch.Webhook("later", "onReceived")).JSON())
	bySubject := client.Selection{Filter: client.Filter{WorkflowID: "belay.events", Node: "belay.events.later"}}
	progress := must(r.belay.ReplayAll(ctx, client.ReplayAllRequest{Selection: bySubject}, func(client.Progress) {}))(t)
	equal(t, "the letters that were resolved", progress.Resolved, 1)
	equal(t, "the body", item.JSON(item.At(received(r.Ended(id, 1)[0]), "body")), `{"n":1}`)
	r.letters(0)

	r.publish("later", `{"n":`)
	letter = r.letters(1)[0]
	equal(t, "the code for a body that cannot be read", letter.Code, "event_refused")
	corrected := client.ReplayRequest{ReplayOptions: client.ReplayOptions{Input: json.RawMessage(`{"n":2}`)}, Wait: true}
	equal(t, "the corrected replay", must(r.belay.Replay(ctx, letter.ID, corrected))(t).Execution.Status, client.Success)
	equal(t, "its body", item.JSON(item.At(received(r.Ended(id, 2)[1]), "body")), `{"n":2}`)
	r.letters(0)

	// A publisher that has sent the event again must not get it run twice, and a replay that fails keeps its letter.
	r.publish("twice", `{}`, "Nats-Msg-Id", "a")
	r.letters(1)
	r.publish("twice", `{}`, "nats-msg-id", "a")
	letters := r.letters(2)
	r.Deploy(sketch.Series(sketch.Webhook("twice", "onReceived"), sketch.Fail("Fail", "no")).JSON())
	equal(t, "the first replay", must(r.belay.Replay(ctx, letters[0].ID, client.ReplayRequest{Wait: true}))(t).Execution.Status, client.Failed)
	equal(t, "where its letter now failed", must(r.belay.DeadLetter(ctx, letters[0].ID))(t).Node, "Fail")
	if _, err := r.belay.Replay(ctx, letters[1].ID, client.ReplayRequest{}); err == nil || !strings.Contains(err.Error(), "same key") {
		t.Errorf("the replay of a repeat gave %v", err)
	}
}

func TestOnlyTheNewestUndeliveredEventsAreKept(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(o *server.Options) { o.Events.Undelivered = 3 })
	r.Deploy(sketch.Series(sketch.Webhook("fails", "onReceived"), sketch.Fail("Fail", "no")).JSON())
	r.publish("fails", `{}`)
	r.letters(1)
	for _, path := range []string{"a", "b", "c", "d", "bad%zz"} {
		r.publish(path, `{}`)
		r.settled()
	}
	testbed.Eventually(t, "two drops", func() bool { return r.shows("belay_undelivered_events_dropped_total 2") })
	var kept []string
	for _, letter := range r.letters(4) {
		kept = append(kept, letter.Node)
	}
	equal(t, "what is kept", strings.Join(kept, " "), "Fail belay.events.c belay.events.d belay.events.bad%zz")
}

func TestAGuardedWebhookMustOptIn(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	key := r.API("POST", "credentials", `{"name":"Key","type":"httpHeaderAuth","data":{"name":"X-Key","value":"the-hook-key"}}`).Text("id")
	keyed := r.Deploy(sketch.Series(hook(`{"httpMethod":"POST","path":"keyed","authentication":"headerAuth"}`).
		With(`{"credentials":{"httpHeaderAuth":{"id":"` + key + `"}}}`)).JSON())
	r.Deploy(sketch.Series(hook(`{"httpMethod":"POST","path":"listed","options":{"ipWhitelist":"127.0.0.1"}}`)).JSON())
	open := r.Deploy(sketch.Series(sketch.Webhook("open", "onReceived")).JSON())
	r.publish("keyed", `{}`, "X-Key", "the-hook-key")
	r.publish("listed", `{}`)
	for _, letter := range r.letters(2) {
		equal(t, "whether the letter names the rule", strings.Contains(letter.Message, "events: accept"), true)
	}

	rules := fmt.Sprintf("rules:\n- {name: in, match: {workflow: %q}, events: accept}\n- {name: out, match: {workflow: %q}, events: refuse}", keyed, open)
	must(true, r.Server.Catalog.SavePolicies(t.Context(), must(policy.Read([]byte(rules)))(t)))(t)
	r.publish("keyed", `{}`)
	r.publish("keyed", `{}`, "X-Key", "the-hook-key")
	for _, run := range r.Ended(keyed, 2) {
		equal(t, "whether history shows the key", strings.Contains(item.JSON(run), "the-hook-key"), false)
	}
	equal(t, "the answer to an HTTP call without the key", r.Send("POST", "/webhook/keyed", `{}`).Status, 403)
	r.publish("open", `{}`)
	equal(t, "the code under `events: refuse`", r.letters(3)[2].Code, "event_refused")
}

func TestAPublisherMayDoNothingElse(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	refusals := make(chan error, 1)
	conn := r.connect("publisher", nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err })).Conn()
	refused := func(what string, err error) {
		t.Helper()
		must(true, err)(t)
		select {
		case err = <-refusals:
		case <-time.After(time.Minute):
		}
		equal(t, "whether NATS refused "+what, errors.Is(err, nats.ErrPermissionViolation), true)
	}
	for _, subject := range []string{"belay.tasks.default.steady.1", "belay.history.1", "$JS.API.STREAM.INFO.EVENTS"} {
		refused("a publish to "+subject, conn.Publish(subject, nil))
	}
	for _, subject := range []string{"belay.events.>", "belay.history.>"} {
		_, err := conn.SubscribeSync(subject)
		refused("a subscription to "+subject, err)
	}
}

func TestEventsWaitForASchedulerUpToALimit(t *testing.T) {
	t.Parallel()
	few := func(o *server.Options) { o.Events.Queued = 2 }
	r := newRig(t, few)
	id := r.Deploy(sketch.Series(sketch.Webhook("wait", "onReceived")).JSON())
	r.Server.DrainDelay = 0
	r.Server.Shutdown(t.Context())
	r.publish("wait", `{}`)
	r.publish("wait", `{}`)
	_, err := r.publisher.Publish(t.Context(), "belay.events.wait", nil)
	if _, refused := errors.AsType[*jetstream.APIError](err); !refused {
		t.Errorf("a publish past the limit gave %v", err)
	}
	equal(t, "the number of executions", len(r.join(few).Ended(id, 2)), 2)
}
