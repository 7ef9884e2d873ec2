package delegate

import (
	"cmp"
	_ "embed"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

var (
	//go:embed js/answer_items.js
	answerItemsScript string
	//go:embed js/answer_response.js
	answerResponseScript string
)

// The names of the nodes that answer a trigger's caller.
const (
	answerNode  = "Belay answer"
	respondNode = "Belay respond"
)

// answerModeOf says when a forwarded trigger's caller is answered, or why Belay cannot do that.
func answerModeOf(n *workflow.Node) (node.AnswerMode, error) {
	var mode string
	switch {
	case n.Type == nodetype.AI+"chatTrigger":
		byDefault := "lastNode"
		if item.Truthy(n.Parameters.Get("availableInChat")) {
			byDefault = "streaming"
		}
		mode = cmp.Or(item.Text(item.At(n.Parameters, "options", "responseMode")), byDefault)
	case nodetype.Is(n, "formTrigger"):
		mode = n.Parameters.Text("responseMode")
	case nodetype.Has(n, nodetype.AnswersCaller):
		return node.OnReceived, node.Unsupported("forwarding %s, whose caller waits for the workflow's answer,", n.Type)
	}
	switch mode {
	case "", "onReceived":
		return node.OnReceived, nil
	case "lastNode":
		return node.FromLastNode, nil
	case "responseNode":
		return node.FromRespondNode, nil
	}
	return node.OnReceived, node.Unsupported("forwarding a trigger with the response mode %q", mode)
}

// answerCaller adds what follows the delivery of an event whose caller waits. The trigger
// then answers in its own way, so a chat or a form gets what it would from the original.
func answerCaller(c *canvas, w *workflow.Workflow, mode node.AnswerMode) {
	c.wireInSeries(deliverNode, answerNode)
	if mode == node.FromLastNode {
		c.script(answerNode, answerItemsScript, 3, 0)
		return
	}
	c.script(answerNode, answerResponseScript, 3, 0)
	// The number of headers cannot be an expression, so spare entries repeat the first.
	entries := make(item.Array, mostHeaders(w))
	for i := range entries {
		header := fmt.Sprintf("($json.headers[%d] ?? $json.headers[0])", i)
		entries[i] = object("name", "={{ "+header+".name }}", "value", "={{ "+header+".value }}")
	}
	options := object("responseCode", "={{ $json.status }}").Set("responseHeaders", item.NewObject(1).Set("entries", entries))
	c.add(respondNode, "respondToWebhook", 1.1, object("respondWith", "binary").Set("options", options), 4, 0)
	c.wireInSeries(answerNode, respondNode)
}

// mostHeaders bounds the headers of an answer that a workflow's Respond to Webhook nodes give.
func mostHeaders(w *workflow.Workflow) int {
	const addedByBelay = 6
	written := 0
	for _, n := range w.Nodes {
		if nodetype.Is(n, "respondToWebhook") {
			written = max(written, len(item.AsArray(item.At(n.Parameters, "options", "responseHeaders", "entries"))))
		}
	}
	return written + addedByBelay
}

// firstItem answers with a list of the last node's first item, which is all that a chat shows.
func firstItem(_ *node.Context, items []item.Item) (node.Response, error) {
	first := item.Array{}
	if len(items) > 0 {
		first = append(first, items[0].JSON)
	}
	return node.Response{Status: http.StatusOK, Body: item.AppendJSON(nil, first)}, nil
}

func relayFor(trigger *workflow.Node) func(node.Response) node.Response {
	if !nodetype.Is(trigger, "formTrigger") {
		return relay
	}
	return func(answer node.Response) node.Response { return relay(forFormPage(answer)) }
}

// forFormPage turns a redirect into the instruction that a form's page follows. Its script would otherwise fetch the target, and the browser stay.
func forFormPage(answer node.Response) node.Response {
	target := answer.Header.Get("Location")
	if target == "" || answer.Status < http.StatusMultipleChoices || answer.Status >= http.StatusBadRequest {
		return answer
	}
	header := answer.Header.Clone()
	header.Del("Location")
	header.Set("Content-Type", "application/json; charset=utf-8")
	return node.Response{Status: http.StatusOK, Header: header, Body: item.AppendJSON(nil, object("redirectURL", target))}
}

// relay puts an execution's answer inside a 200, so that the forwarder tries again only when there is none.
func relay(answer node.Response) node.Response {
	headers := item.Array{}
	for _, name := range slices.Sorted(maps.Keys(answer.Header)) {
		headers = append(headers, object("name", strings.ToLower(name), "value", strings.Join(answer.Header[name], ", ")))
	}
	wrapped := object("body", base64.StdEncoding.EncodeToString(answer.Body)).Set("status", item.Number(answer.Status)).Set("headers", headers)
	response := node.Message(http.StatusOK, "")
	response.Body = item.AppendJSON(nil, wrapped)
	return response
}
