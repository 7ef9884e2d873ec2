package delegate

import (
	"context"
	"crypto/hmac"
	_ "embed"
	"errors"
	"fmt"
	"net/http"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/wire"
)

// ForwardSetting is the workflow setting that, when true, asks for its app triggers to be forwarded.
const ForwardSetting = workflow.ForwardSetting

var (
	//go:embed js/give_up.js
	giveUpScript string
	//go:embed js/give_up_soon.js
	giveUpSoonScript string
)

// The names of the nodes that only a forwarder has.
const (
	deliverNode = "Belay deliver"
	giveUpNode  = "Belay give up"
	pauseNode   = "Belay pause"
)

var errOriginalActive = errors.New("the workflow is still active in n8n, so each event would run twice; deactivate it there first")

// ingressPath is the same for every version, so events that were under way during a change still arrive.
func ingressPath(b *blueprint) string { return "belay-forwarded/" + b.slot }

// forwarded compiles an app trigger into the webhook that its forwarder calls.
func (d *Delegator) forwarded(w *workflow.Workflow, n *workflow.Node) (node.Program, error) {
	mode, err := answerModeOf(n)
	switch {
	case err != nil:
		return node.Program{}, err
	case len(n.Outputs) > 1 || len(n.SubNodes) > 0:
		return node.Program{}, node.Unsupported("forwarding a trigger with several outputs or with sub-nodes")
	case isReserved(n.Name):
		return node.Program{}, node.Unsupported("the name %q for a forwarded trigger", n.Name)
	}
	b := newForwarder(w, n)
	accept := func(c *node.Context, call *node.Call) node.Admission { return d.accept(c, call, b.slot) }
	webhook := &node.Webhook{Methods: []string{http.MethodPost}, Path: ingressPath(b), Mode: mode, Accept: accept}
	if mode != node.OnReceived {
		webhook.Answer, webhook.Relay = firstItem, relayFor(n)
	}
	return node.Program{Inputs: 1, Outputs: 1, Delegated: true, Trigger: node.OnWebhook, Webhook: webhook}, nil
}

func (d *Delegator) accept(c *node.Context, call *node.Call, slot string) node.Admission {
	token := call.Request.Header.Get(tokenHeader)
	if d == nil || !hmac.Equal([]byte(token), []byte(d.token)) && !d.isFormerToken(c.Ctx, slot, token) {
		return node.Admission{Response: node.Message(http.StatusForbidden, "only the trigger's forwarder may call this webhook")}
	}
	body, err := wire.ReadBody(c.Ctx, call.Request.Body, "", call.Request.ContentLength, c.Limits.WebhookBytes)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || errors.Is(err, wire.ErrTooLarge) {
		return node.Admission{Response: node.Message(http.StatusRequestEntityTooLarge, "the event is past the limit of BELAY_MAX_WEBHOOK_BYTES")}
	}
	var items []item.Item
	if err == nil {
		items, err = unpack(c.Ctx, body)
	}
	if err != nil {
		return node.Admission{Response: node.Message(http.StatusUnprocessableEntity, err.Error())}
	}
	return node.Admission{Items: items, Response: node.Message(http.StatusOK, "accepted")}
}

// newForwarder lays out a trigger and the delivery of its events. A round of
// quick tries covers a restart of Belay, and rounds repeat for most of a day,
// or for a few minutes if a caller waits.
func newForwarder(w *workflow.Workflow, n *workflow.Node) *blueprint {
	c := newCanvas(w)
	trigger := c.copyNode(n, n.Parameters, 0, 0)
	if n.WebhookID != "" {
		trigger.SetText("webhookId", n.WebhookID) // so that its address stays what it was
	}
	c.script(packNode, packScript, 1, 0)

	key := object("name", "Idempotency-Key", "value", "={{ $('"+packNode+"').first().json.key }}")
	request := object(
		"method", "POST", "authentication", "genericCredentialType", "genericAuthType", accessType,
		"specifyBody", "json", "jsonBody", "={{ JSON.stringify($('"+packNode+"').first().json) }}",
	).Set("sendBody", item.Bool(true)).Set("sendHeaders", item.Bool(true)).Set("headerParameters", item.NewObject(1).Set("parameters", item.Array{key}))
	c.add(deliverNode, "httpRequest", 4.2, request, 2, 0).SetText("onError", string(workflow.ErrorOutput)).
		Set("retryOnFail", item.Bool(true)).Set("maxTries", item.Number(5)).Set("waitBetweenTries", item.Number(3000))
	giveUp, pauseUnit := giveUpScript, "minutes"
	if mode, _ := answerModeOf(n); mode != node.OnReceived { // one that has none is refused
		// n8n would let the caller go during a pause of minutes.
		giveUp, pauseUnit = giveUpSoonScript, "seconds"
		answerCaller(c, w, mode)
	}
	c.script(giveUpNode, giveUp, 3, 1)
	c.add(pauseNode, "wait", 1.1, object("unit", pauseUnit).Set("amount", item.Number(5)), 4, 1)

	c.wireInSeries(n.Name, packNode, deliverNode)
	c.wire(deliverNode, 1, giveUpNode, 0)
	c.wireInSeries(giveUpNode, pauseNode, deliverNode)
	return new(newBlueprint(forwarderRole, w, n, c))
}

// mayForward keeps a workflow and its original from both running. It returns the original, or nil if n8n has none.
func (d *Delegator) mayForward(ctx context.Context, w *workflow.Workflow) (*item.Object, error) {
	if item.At(w.Source, "settings", ForwardSetting) != item.Bool(true) {
		return nil, fmt.Errorf("only n8n can listen for its events; to have them forwarded, set %q to true in the workflow's settings", ForwardSetting)
	}
	original, err := d.api.Workflow(ctx, w.ID)
	switch {
	case err == nil && original.Active:
		return nil, errOriginalActive
	case err != nil && !errors.Is(err, client.ErrNotFound):
		return nil, fmt.Errorf("asking n8n whether the workflow is active there: %w", err)
	}
	return original.Source, nil
}
