package scheduler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/telemetry"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// WebhookPath is where webhooks are served.
const WebhookPath = "/webhook/"

// ExecutionHeader carries the execution's id in a webhook's answer.
const ExecutionHeader = client.ExecutionHeader

// ServeWebhook takes a call to a published webhook.
func (s *Scheduler) ServeWebhook(w http.ResponseWriter, r *http.Request) {
	s.serve(w, r, s.webhook)
}

func (s *Scheduler) webhook(w http.ResponseWriter, r *http.Request) (node.Response, error) {
	if err := s.MayAdmit(); err != nil {
		return node.Response{}, err
	}
	route, params, missing, err := s.route(r)
	if route == nil {
		return missing, err
	}
	telemetry.Routed(r, WebhookPath, route.Path)
	ctx, account := openAccount(r, route.Plan.ID)
	defer account.Close()
	id, err := s.nextID(ctx)
	if err != nil {
		return node.Response{}, err
	}
	since := time.Now().UnixNano()
	draft := s.Environment.Draft(route.Plan, &pb.Start{Id: id, Mode: journal.ModeWebhook}, since)
	admission, err := accept(ctx, draft, route.Node, s.call(w, r, params, WebhookPath+route.Path))
	if err != nil || admission.Items == nil {
		return admission.Response, err
	}
	response, err := s.startCall(ctx, admitted{route: route, admission: admission, draft: draft}, r.Header.Get("Idempotency-Key"))
	if relay := route.Node.Program.Webhook.Relay; relay != nil && err == nil {
		response = relay(response)
	}
	return response, err
}

// startCall starts a call's execution, unless a rule's key or the caller's own, which may be empty, shows it to be a repeat.
func (s *Scheduler) startCall(ctx context.Context, call admitted, callersKey string) (node.Response, error) {
	if key := call.draft.DeduplicationKey(ctx, call.route.Node, call.admission.Items); key != "" {
		return s.startOnce(ctx, call, key)
	}
	if callersKey != "" {
		call.bodyHash = hashBody(call.admission.Items)
		return s.startOnce(ctx, call, callersKey)
	}
	return s.start(ctx, call, lookEvery, answerTo)
}

// admitted is a call that its webhook has accepted.
type admitted struct {
	route     *catalog.Route
	admission node.Admission
	draft     runner.Draft
	// unattended is true for an event, whose answer nobody waits for.
	unattended bool
	// bodyHash is set if the caller chose the key, which then stands for one body.
	bodyHash []byte
	// inOrder, if set, takes a task that has a ticket, so that it can join its lines after those of earlier events.
	inOrder **pb.Task
}

func (c admitted) answeredAtOnce() bool {
	return c.unattended || c.route.Node.Program.Webhook.Mode == node.OnReceived
}

// route returns the webhook for a request, or else the answer that says there is none.
func (s *Scheduler) route(r *http.Request) (*catalog.Route, *item.Object, node.Response, error) {
	path := strings.Trim(strings.TrimPrefix(r.URL.EscapedPath(), WebhookPath), "/")
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		segments[i], _ = url.PathUnescape(segment) // the server has refused paths that do not decode
	}
	for synced := false; ; synced = true {
		published, err := s.routes.Published(r.Context())
		if err != nil {
			return nil, nil, node.Response{}, err
		}
		route, params, methods := published.Find(r, segments)
		switch {
		case route != nil:
			return route, params, node.Response{}, nil
		case synced && methods != nil:
			return nil, nil, notRegistered("This webhook does not take %s requests. It takes %s.", r.Method, strings.Join(methods, ", ")), nil
		case synced:
			return nil, nil, notRegistered("No published workflow has the webhook \"%s %s\".", r.Method, path), nil
		}
		// Another scheduler may have published it a moment ago.
		ctx, cancel := context.WithTimeout(r.Context(), admitTimeout)
		err = s.routes.Sync(ctx)
		if cancel(); err != nil {
			return nil, nil, node.Response{}, fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
	}
}

func notRegistered(format string, args ...any) node.Response {
	response := node.Message(http.StatusNotFound, "")
	response.Body = item.AppendJSON(nil, item.NewObject(2).Set("code", item.Number(http.StatusNotFound)).SetText("message", fmt.Sprintf(format, args...)))
	return response
}

// start enqueues the execution and returns its answer.
func (s *Scheduler) start(ctx context.Context, call admitted, firstLook time.Duration, pick func(*pb.Caller) func(*pb.Head) *pb.Answer) (node.Response, error) {
	start, trigger := call.draft.Start(), call.route.Node
	var answered <-chan *pb.Answer
	if !call.answeredAtOnce() {
		start.Caller, answered = s.callers.expect(trigger.Name)
		defer s.callers.forget(start.Caller)
	}
	call.draft.Trigger(ctx, trigger, call.admission.Items, call.admission.Output)
	if err := s.submit(ctx, call); err != nil {
		return node.Response{}, err
	}
	prepared := call.admission.Response
	call = admitted{} // the body is let go while the caller waits
	capacity.AccountOf(ctx).Close()
	var answer *pb.Answer
	var err error
	if start.Caller != nil {
		answer, err = s.await(ctx, start.Id, answered, firstLook, s.unlessInLine(start, pick(start.Caller)))
	}
	return s.compose(start.Id, prepared, answer, err)
}

func respond(w http.ResponseWriter, response node.Response, err error) (status int) {
	if err != nil {
		maps.Copy(w.Header(), response.Header)
		response = refusal(err)
	}
	maps.Copy(w.Header(), response.Header)
	if response.Header["Content-Type"] == nil {
		w.Header()["Content-Type"] = nil // a guess could turn a user's text into a page
	}
	w.WriteHeader(response.Status)
	_, _ = w.Write(response.Body) // the caller may have gone
	return response.Status
}

// refusal tells a webhook's caller, who may be anyone, no more than what to do next.
func refusal(err error) node.Response {
	var response node.Response
	switch {
	case errors.Is(err, ErrBusy), errors.Is(err, capacity.ErrFull):
		response = node.Message(http.StatusTooManyRequests, err.Error())
	case errors.Is(err, ErrUnavailable):
		response = node.Message(http.StatusServiceUnavailable, "a store is unavailable; try again")
	case errors.Is(err, errAnswerLost):
		return node.Message(http.StatusBadGateway, err.Error())
	case errors.Is(err, context.Canceled):
		return node.Message(http.StatusGatewayTimeout, "the execution is still running")
	default:
		slog.Error("a webhook call failed", "error", err)
		return node.Message(http.StatusInternalServerError, "the webhook could not take the call")
	}
	response.Header.Set("Retry-After", "1")
	return response
}
