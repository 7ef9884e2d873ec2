package scheduler

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/store/history"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// event is a publisher's message, with its headers' names as HTTP spells them.
type event struct {
	subject string
	header  http.Header
	body    []byte
}

func eventOf(message streams.Event) event {
	e := event{subject: message.Subject, header: make(http.Header, len(message.Header)+1), body: message.Body}
	for name, values := range message.Header {
		for _, value := range values {
			e.header.Add(name, value)
		}
	}
	return e
}

// EventIntake turns publishers' events into calls to webhooks.
type EventIntake struct {
	*Scheduler
	source *streams.Events
	order  *eventOrder
	// mostLetters bounds the dead letters of undelivered events. Buried is set when there may be more.
	mostLetters int
	buried      atomic.Bool

	accepted, filtered, undelivered, dropped prometheus.Counter
}

// NewEventIntake adds its metrics to the process's, so there may be only one. It keeps events in order until ctx ends.
func (s *Scheduler) NewEventIntake(ctx context.Context, source *streams.Events, mostLetters int) *EventIntake {
	metrics := s.Environment.Metrics
	events := metrics.Counter("events_total", "Events that this scheduler took from publishers.", "outcome")
	in := &EventIntake{
		Scheduler: s, source: source, order: newEventOrder(ctx, s, source), mostLetters: mostLetters,
		accepted: events.WithLabelValues("accepted"), filtered: events.WithLabelValues("filtered"), undelivered: events.WithLabelValues("undelivered"),
		dropped: metrics.Counter("undelivered_events_dropped_total", "Dead letters of events that were dropped to keep to their limit.").WithLabelValues(),
	}
	in.buried.Store(true)
	s.events.Store(in)
	return in
}

// Run takes events until drain ends. If ctx ends, it returns at once.
func (in *EventIntake) Run(ctx, drain context.Context) {
	var running sync.WaitGroup
	mayTake := func() error { return cmp.Or(in.MayAdmit(), in.checkLines()) }
	running.Go(func() { in.source.Consume(ctx, drain, mayTake, in.take) })
	running.Go(func() { Repeat(drain, time.Second, "trimming EVENTS", in.source.Trim) })
	running.Go(func() { Repeat(drain, time.Second, "dropping undelivered events", in.dropOldest) })
	running.Wait()
}

// take returns once the event's task or its dead letter is on disk. The id of
// either derives from the message, so it is safe to do twice, and in two schedulers.
func (in *EventIntake) take(ctx context.Context, message streams.Event) (err error) {
	e, since := eventOf(message), message.Stored.UnixNano()
	id := journal.EventID(message.Sequence, since)
	if inLine, err := in.order.take(ctx, e, message.Sequence, id); inLine {
		in.accepted.Inc()
		return nil
	} else if err != nil {
		return err
	}
	ctx, span := in.Environment.Tracer.Receive(ctx, e.header, message.Deliveries)
	defer func() { span.End(err) }()

	if message.Deliveries > 1 {
		if taken, err := in.wasTaken(ctx, id); taken || err != nil {
			return err
		}
	}
	call, err := in.acceptEvent(ctx, e, id, since)
	if refusal, refused := errors.AsType[*fault.Error](err); refused {
		return in.writeDeadLetter(ctx, e, id, refusal)
	}
	if err != nil {
		return err
	}
	if call.admission.Items == nil {
		in.filtered.Inc()
		return nil
	}
	if in.Environment.Bound(call.route.Plan) != nil { // its workflow or its rule may have come only just now
		if err := in.order.Do(ctx, message.Sequence); err != nil {
			return err
		}
	}
	if err = in.startEvent(ctx, e, call); err == nil {
		in.accepted.Inc()
	}
	return err
}

func (s *Scheduler) startEvent(ctx context.Context, e event, call admitted) (err error) {
	if key := e.key(ctx, call); key != "" {
		_, err = s.startOnce(ctx, call, key)
	} else {
		_, err = s.start(ctx, call, 0, nil)
	}
	return err
}

// wasTaken keeps an event from both running and being a dead letter, if its webhook came or went between two deliveries.
func (s *Scheduler) wasTaken(ctx context.Context, id uint64) (bool, error) {
	if buried, err := s.hasLetter(ctx, id); buried || err != nil {
		return buried, err
	}
	return s.hasRun(ctx, id)
}

func (s *Scheduler) hasLetter(ctx context.Context, id uint64) (bool, error) {
	_, err := s.Streams.DeadLetter(ctx, id, false)
	if errors.Is(err, streams.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (s *Scheduler) hasRun(ctx context.Context, id uint64) (bool, error) {
	_, err := s.History.Get(ctx, id, false)
	switch {
	case err == nil, errors.Is(err, history.ErrDeleted):
		return true, nil
	case errors.Is(err, history.ErrNotFound):
		return false, nil
	}
	return false, err
}

// key is what tells the event from its repeats, or "".
func (e event) key(ctx context.Context, call admitted) string {
	return cmp.Or(call.draft.DeduplicationKey(ctx, call.route.Node, call.admission.Items), e.header.Get(jetstream.MsgIDHeader))
}

// acceptEvent drafts an event's execution. A *fault.Error says why no webhook takes it.
func (s *Scheduler) acceptEvent(ctx context.Context, e event, id uint64, since int64) (admitted, error) {
	revision := s.Catalog.Revision()
	call, err := s.offer(ctx, e, id, since)
	if _, refused := errors.AsType[*fault.Error](err); !refused {
		return call, err
	}
	// Another scheduler may have published its workflow or its rule a moment ago.
	syncing, cancel := context.WithTimeout(ctx, admitTimeout)
	defer cancel()
	if err := cmp.Or(s.Catalog.Sync(syncing), ctx.Err()); err != nil {
		return call, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if s.Catalog.Revision() == revision {
		return call, err
	}
	return s.offer(ctx, e, id, since)
}

func (s *Scheduler) offer(ctx context.Context, e event, id uint64, since int64) (admitted, error) {
	request := e.request(ctx)
	route, params, err := s.routeEvent(e, request)
	if err != nil {
		return admitted{}, err
	}
	plan, webhook := route.Plan, route.Node
	rule := s.Catalog.InForce().File.At(nodetype.PlaceOf(plan.Workflow, webhook.Node)).Events()
	refuse := func(reason string) (admitted, error) {
		return admitted{}, fault.New(fault.EventRefused, "node %q of workflow %q refused the event: %s", webhook.Name, plan.Name, reason)
	}
	if rule == policy.RefuseEvents {
		return refuse("a policy rule says `events: refuse`")
	}
	call := s.call(nil, request, params, WebhookPath+route.Path)
	call.Event, call.OptedIn = true, rule == policy.AcceptEvents
	draft := s.Environment.Draft(plan, &pb.Start{Id: id, Mode: journal.ModeWebhook}, since)
	admission, err := accept(ctx, draft, webhook, call)
	switch {
	case ctx.Err() != nil:
		return admitted{}, ctx.Err()
	case err != nil:
		return refuse(err.Error())
	case admission.Items == nil && admission.Response.Status >= http.StatusBadRequest:
		answer, _ := item.Parse(string(admission.Response.Body)) // without a message, the status says it
		return refuse(cmp.Or(item.AsObject(answer).Text("message"), http.StatusText(admission.Response.Status)))
	case webhook.Program.Webhook.Mode != node.OnReceived: // for an HTTP call that comes later with the same key
		admission.Response = node.Message(http.StatusAccepted, "The call was already taken as an event.")
	}
	return admitted{route: route, admission: admission, draft: draft, unattended: true}, nil
}

func (e event) request(ctx context.Context) *http.Request {
	request := &http.Request{
		Method: http.MethodPost, URL: &url.URL{}, Header: e.header.Clone(),
		Body: io.NopCloser(bytes.NewReader(e.body)), ContentLength: int64(len(e.body)),
	}
	if request.Header.Get("Content-Type") == "" {
		request.Header.Set("Content-Type", "application/json")
	}
	return request.WithContext(ctx)
}

// routeEvent finds the webhook whose path the subject spells. Unless one takes POST, it changes the request's method to suit.
func (s *Scheduler) routeEvent(e event, request *http.Request) (*catalog.Route, *item.Object, error) {
	segments := strings.Split(strings.TrimPrefix(e.subject, streams.EventsSubject), ".")
	for i, token := range segments {
		var err error
		if segments[i], err = url.PathUnescape(token); err != nil {
			return nil, nil, fault.New(fault.NoWebhook, "the subject cannot be read: %v", err)
		}
	}
	published, err := s.Catalog.Published(request.Context())
	if err != nil {
		return nil, nil, err
	}
	route, params, methods := published.Find(request, segments)
	if route == nil && methods != nil {
		request.Method = methods[0]
		route, params, _ = published.Find(request, segments)
	}
	if route == nil {
		return nil, nil, fault.New(fault.NoWebhook, "no published workflow has the webhook %q", strings.Join(segments, "/"))
	}
	return route, params, nil
}
