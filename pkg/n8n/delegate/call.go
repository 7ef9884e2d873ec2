package delegate

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
)

// The codes of failures that are n8n's, and not the node's.
const (
	// Unavailable means that the call was not sent, or was turned away.
	Unavailable fault.Code = "n8n_unavailable"
	// Broken means that the helper did not answer as it should.
	Broken fault.Code = "n8n_failed"
)

const (
	// patience is how long after its start a node waits for an n8n that is away.
	patience     = 24 * time.Hour
	longestPause = time.Minute
	// callHeader tells one call's execution in n8n from another's.
	callHeader = "belay-call"
)

// call is one try of a delegated node, for one item or for a batch.
type call struct {
	*Delegator
	*helper
	context *node.Context
	inputs  [][]item.Item
	// count is the number of items, over all inputs.
	count int
	body  []byte
	// readFailure is why a read has no value, if one has none.
	readFailure error
}

// runner returns the function of a delegated node.
func (d *Delegator) runner(h *helper, batch bool) func(*node.Context) error {
	return func(c *node.Context) error {
		if d == nil {
			return &fault.Error{Code: Unavailable, Message: "the node needs n8n, and BELAY_N8N_URL is not set", Permanent: true}
		}
		call := &call{Delegator: d, helper: h, context: c, inputs: [][]item.Item{{c.Item()}}}
		if h.tool != nil {
			call.inputs = h.tool.inputs(c)
		}
		if batch {
			call.inputs = make([][]item.Item, len(c.Inputs))
			for i := range call.inputs {
				call.inputs[i] = c.Input(i)
			}
		}
		return call.run()
	}
}

func (c *call) run() error {
	if err := c.encode(); err != nil {
		return err
	}
	// Whoever has room in memory may be waiting for this call's place.
	c.context.Ctx = capacity.WithoutWaiting(c.context.Ctx)
	// The place is taken before the intent is journaled, so a crash leaves no queued call in doubt.
	giveBack, err := c.places.take(c.context.Ctx, c.workflow.ID)
	if err != nil {
		return err
	}
	defer giveBack()
	recorded, err := c.context.Do(node.Operation{
		Summary: fmt.Sprintf("%s in n8n", c.node.Type), Request: [][]byte{[]byte(c.copies), c.body}, Effect: c.effect, Send: c.send, Pretend: c.pretend,
		Delegated: true,
	})
	if err != nil {
		return err
	}
	if recorded == nil && c.node.IsSubNode() {
		c.context.Emit(item.Empty())
		return nil
	}
	if recorded == nil {
		c.context.Emit(c.inputs[0]...)
		return nil
	}
	answer, err := c.readAnswer(recorded)
	if err != nil {
		return err
	}
	return c.emit(answer)
}

func (c *call) encode() error {
	inputs := make(item.Array, len(c.inputs))
	for i, items := range c.inputs {
		inputs[i] = encodeItems(items)
		c.count += len(items)
	}
	var reads item.Array
	reads, c.readFailure = evaluate(c.context, c.reads, c.count)
	if c.readFailure != nil && fault.From(c.readFailure).Fatal {
		return c.readFailure
	}
	body := item.NewObject(2).Set("inputs", inputs).Set("reads", reads)
	if err := c.context.Afford(item.Footprint(body, c.context.Limits.ExecutionBytes)); err != nil {
		return err
	}
	c.body = item.AppendJSON(nil, body)
	return c.context.Interrupted()
}

// send returns the helper's answer, unless that reports nothing but failure.
func (c *call) send(ctx context.Context, key string) ([]byte, error) {
	helperID, err := c.reach(ctx, c.helper)
	if refusal, ok := errors.AsType[*client.Error](err); ok && isFinal(refusal.Status) {
		return nil, &fault.Error{Code: Unavailable, Message: err.Error(), Delivery: fault.Unsent}
	}
	if err != nil {
		return nil, c.postpone(err)
	}
	callID := rand.Text()
	response, err := c.http.Send(ctx, c.context, &outbound.Request{
		Method: http.MethodPost, URL: c.webhooks.JoinPath(c.pathOf(&c.blueprint)), Body: c.body, Timeout: c.timeout, AnyStatus: true,
		Header:     http.Header{"Content-Type": {"application/json"}, http.CanonicalHeaderKey(callHeader): {callID}},
		Credential: outbound.Credential{Header: http.Header{tokenHeader: {c.token}}},
	}, key)
	if err != nil {
		return nil, c.networkFailure(fault.From(err))
	}
	switch status := response.Status; {
	case status == http.StatusNotFound || isStarting(response):
		return nil, c.postpone(fmt.Errorf("n8n does not serve the helper's webhook yet: it answered %d", status))
	case status == http.StatusOK:
		answer, err := c.readAnswer(response.Body)
		if err != nil {
			return nil, err
		}
		return response.Body, c.totalFailure(answer)
	case status == http.StatusRequestEntityTooLarge:
		message := fmt.Sprintf("n8n does not take a call of %d bytes; raise its N8N_PAYLOAD_SIZE_MAX, or its proxy's limit", len(c.body))
		return nil, &fault.Error{Code: fault.Limit, Message: message, Delivery: fault.Refused, Permanent: true}
	case status < http.StatusInternalServerError:
		return nil, &fault.Error{Code: Unavailable, Message: fmt.Sprintf("n8n turned the call away with %d: %.200s", status, response.Body), Delivery: fault.Refused}
	case status == http.StatusInternalServerError:
		if execution := c.findExecution(ctx, helperID, callID); execution != nil {
			return nil, c.executionFailure(execution)
		}
	}
	return nil, c.inDoubt("n8n answered %d: %.200s", response.Status, response.Body)
}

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

// postpone waits for n8n, at intervals that grow with the wait so far.
func (c *call) postpone(cause error) error {
	c.distrust()
	waited := time.Since(c.context.Started)
	if waited > patience || c.context.Ctx.Err() != nil {
		return &fault.Error{Code: Unavailable, Message: "n8n cannot be reached: " + cause.Error(), Delivery: fault.Unsent}
	}
	slog.Warn("waiting for n8n", "execution", c.context.ID, "node", c.node.Name, "error", cause)
	return &node.Postponed{Until: time.Now().Add(min(max(waited/4, time.Second), longestPause)), Cause: cause}
}

// inDoubt is the failure of a call that may have run.
func (c *call) inDoubt(format string, args ...any) *fault.Error {
	c.distrust()
	failure := fault.New(Broken, format, args...)
	if failure.Delivery = fault.InDoubt; c.effect == node.Write {
		failure.Code, failure.Message = fault.OutcomeUnknown, "the node may or may not have run in n8n: "+failure.Message
	}
	return failure
}
