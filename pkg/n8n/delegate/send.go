package delegate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
)

const (
	// patience is how long after its start a node waits for an n8n that is away.
	patience     = 24 * time.Hour
	longestPause = time.Minute
	// callHeader tells one call's execution in n8n from another's.
	callHeader = "belay-call"
	// holdFor is how long a worker waits on a call's connection. It then hangs up, and n8n's record gives the outcome.
	holdFor = 5 * time.Second
)

// Reserve implements node.Remote.
func (c *call) Reserve(ctx context.Context) (giveBack func(), err error) {
	giveBack, err = c.places.take(ctx, c.workflow.ID)
	if errors.Is(err, errNoPlace) {
		return nil, &node.Postponed{Until: time.Now().Add(spread(c.pause())), Cause: err}
	}
	return giveBack, err
}

// Send implements node.Remote.
func (c *call) Send(ctx context.Context, waybill *node.Waybill, parts []node.Remote) ([]node.Outcome, error) {
	c = c.join(parts)
	if c.runsBatchCopy() && !c.carriesOn() && slices.ContainsFunc(c.inputs[0], holdsOnlyAnError) {
		return nil, node.ErrTooMany // passed on by the node, that item would look like a failure unless it went alone
	}
	if c.joined != nil {
		if err := c.encodeBody(); err != nil {
			return nil, unsent(err)
		}
	}
	body, err := c.send(ctx, waybill)
	if err != nil {
		return nil, err
	}
	return c.outcomes(ctx, body, waybill)
}

func unsent(err error) *fault.Error {
	failure := fault.From(err)
	failure.Delivery = fault.Unsent
	return failure
}

// send returns the helper's answer.
func (c *call) send(ctx context.Context, waybill *node.Waybill) ([]byte, error) {
	err := c.reach(ctx, c.helper)
	if refusal, ok := errors.AsType[*client.Error](err); ok && isFinal(refusal.Status) {
		return nil, &fault.Error{Code: Unavailable, Message: err.Error(), Delivery: fault.Unsent}
	}
	if err != nil {
		return nil, c.postpone(err)
	}
	record := c.newSearch(waybill)
	response, err := c.post(ctx, record)
	if err != nil {
		failure := fault.From(err)
		switch {
		case failure.Delivery == fault.Unsent || failure.Permanent && ctx.Err() == nil:
			return nil, c.networkFailure(failure)
		case ctx.Err() != nil || waybill.Record != "":
			return nil, c.pending(waybill)
		}
		c.sightings.distrust()
		return c.recover(ctx, record, failure.Message)
	}
	switch status := response.Status; {
	case status == http.StatusNotFound || isStarting(response):
		return nil, c.postpone(fmt.Errorf("n8n does not serve the helper's webhook yet: it answered %d", status))
	case status == http.StatusOK && c.awaits:
		return c.recover(ctx, record, "n8n took the call, and shows no execution for it")
	case status == http.StatusOK && len(response.Body) == 0:
		return c.recover(ctx, record, "its execution there ended with no answer")
	case status == http.StatusOK:
		c.sightings.saw(c.helper)
		return response.Body, nil
	case status == http.StatusRequestEntityTooLarge && c.joined != nil:
		return nil, node.ErrTooMany
	case status == http.StatusRequestEntityTooLarge:
		message := fmt.Sprintf("n8n does not take a call of %d bytes; raise its N8N_PAYLOAD_SIZE_MAX, or its proxy's limit", len(c.body))
		return nil, &fault.Error{Code: fault.Limit, Message: message, Delivery: fault.Refused, Permanent: true}
	case status < http.StatusInternalServerError && status != http.StatusRequestTimeout:
		return nil, &fault.Error{Code: Unavailable, Message: fmt.Sprintf("n8n turned the call away with %d: %.200s", status, response.Body), Delivery: fault.Refused}
	}
	// A webhook answers a failure with no more than a 500, so the cause is in the record.
	c.sightings.distrust()
	return c.recover(ctx, record, fmt.Sprintf("n8n answered %d: %.200s", response.Status, response.Body))
}

// post calls the helper's webhook. It hangs up on a long call, but only once n8n shows that it has the call.
func (c *call) post(ctx context.Context, record *search) (*outbound.Response, error) {
	c.traffic.begun.Add(1)
	defer c.traffic.ended.Add(1)
	ctx, hangUp := context.WithCancel(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		if record.awaitRunning(ctx) {
			hangUp()
		}
	}()
	defer func() {
		hangUp()
		<-watched
	}()
	header := http.Header{"Content-Type": {"application/json"}}
	header.Set(callHeader, record.waybill.Call)
	if c.awaits {
		header.Set(wakeHeader, c.wakeURL)
	}
	return c.http.Send(ctx, c.context, &outbound.Request{
		Method: http.MethodPost, URL: c.webhooks.JoinPath(c.pathOf(&c.blueprint)), Body: c.body, Timeout: c.allowedTime(), AnyStatus: true,
		Header:     header,
		Credential: outbound.Credential{Header: http.Header{tokenHeader: {c.token}}},
	}, record.waybill.Call)
}

// allowedTime gives each of the joined calls the time that it would have alone.
func (c *call) allowedTime() time.Duration { return c.timeout * time.Duration(max(len(c.joined), 1)) }

// isFinal reports whether waiting cannot cure what n8n's API answered.
func isFinal(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusUnauthorized || status == http.StatusForbidden
}

// isStarting recognizes what n8n answers to any request until it is ready.
func isStarting(response *outbound.Response) bool {
	return bytes.HasPrefix(response.Body, []byte("n8n is starting up")) ||
		response.Status == http.StatusServiceUnavailable && bytes.Contains(response.Body, []byte("Database is not ready"))
}

func (c *call) networkFailure(failure *fault.Error) error {
	switch {
	case failure.Permanent:
		return failure
	case failure.Delivery == fault.Unsent:
		return c.postpone(failure)
	}
	return c.inDoubt("%s", failure.Message)
}

// postpone waits for n8n.
func (c *call) postpone(cause error) error {
	c.sightings.distrust()
	if time.Since(c.context.Started) > patience || c.context.Ctx.Err() != nil {
		return &fault.Error{Code: Unavailable, Message: "n8n cannot be reached: " + cause.Error(), Delivery: fault.Unsent}
	}
	slog.Warn("waiting for n8n", "execution", c.context.ID, "node", c.node.Name, "error", cause)
	return &node.Postponed{Until: time.Now().Add(c.pause()), Cause: cause}
}

// pause grows with the node's wait so far.
func (c *call) pause() time.Duration {
	return min(max(time.Since(c.context.Started)/4, time.Second), longestPause)
}

// inDoubt is the failure of a call that may have run.
func (c *call) inDoubt(format string, args ...any) *fault.Error {
	c.sightings.distrust()
	failure := fault.New(Broken, format, args...)
	if failure.Delivery = fault.InDoubt; c.effect == node.Write {
		failure.Code, failure.Message = fault.OutcomeUnknown, "the node may or may not have run in n8n: "+failure.Message
	}
	return failure
}
