// Package hook holds the nodes that take an HTTP call and answer it.
package hook

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
)

// Webhook returns the spec of the Webhook node.
func Webhook() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.webhook",
		Name:     "Webhook",
		Versions: []float64{1, 1.1, 2, 2.1, 2.2},
		Doc: "Starts an execution for each call to `/webhook/PATH`. The item holds `headers`, `params`, `query` and `body`; " +
			"uploads and bodies of other types become files.\n\n" +
			"Unlike n8n: every origin in Allowed Origins works, an upload without a Content-Type is still a file, " +
			"a version 1 webhook keeps a body that it cannot parse as a file, and streaming is refused.",
		Parameters: slices.Concat([]node.Parameter{
			{Path: "multipleMethods", Doc: "Takes several methods, each on its own output.", Default: item.Bool(false)},
			{Path: "httpMethod", Doc: "The method to take.", Default: item.String("GET"), When: node.When{"multipleMethods": {"false"}}},
			{Path: "httpMethod", Doc: "The methods to take.", Default: item.Array{item.String("GET"), item.String("POST")}, When: node.When{"multipleMethods": {"true"}}},
			{Path: "path", Doc: "The path. A segment such as `:id` is a parameter, and puts the path under the node's `webhookId`. An expression may read `$workflow`, but no items, variables or clock."},
			authenticationParameter("authentication"),
			{Path: "responseCode", Doc: "The answer's status.", Default: item.Number(200), Before: 2},
			{Path: "options.responseCode.values.responseCode", Doc: "The answer's status, or `customCode`.", Default: item.Number(200), Since: 2},
			{Path: "options.responseCode.values.customCode", Doc: "The status under `customCode`.", Default: item.Number(200), Since: 2},
		}, sharedParameters()),
		Compile: compileWebhook,
	}
}

// ResumeParameters are the parameters that Resume reads.
func ResumeParameters() []node.Parameter {
	parameters := append([]node.Parameter{
		{Path: "httpMethod", Doc: "The method that ends the wait.", Default: item.String("GET")},
		authenticationParameter("incomingAuthentication"),
		{Path: "responseCode", Doc: "The answer's status.", Default: item.Number(200)},
		{Path: "options.webhookSuffix", Doc: "A path to add to the resume URL."},
	}, sharedParameters()...)
	for i := range parameters {
		parameters[i].When = node.When{"resume": {"webhook"}}
	}
	return parameters
}

func authenticationParameter(path string) node.Parameter {
	return node.Parameter{
		Path: path, Doc: "What a caller must show.", Default: item.String("none"),
		Choices: []string{"none", "basicAuth", "headerAuth", "jwtAuth"},
	}
}

func sharedParameters() []node.Parameter {
	return []node.Parameter{
		{Path: "responseMode", Doc: "When the caller is answered.", Default: item.String("onReceived"), Choices: []string{"onReceived", "lastNode", "responseNode"}},
		{Path: "responseData", Doc: "What `lastNode` answers with: `firstEntryJson`, `firstEntryBinary`, `allEntries` or `noData`.", Default: item.String("firstEntryJson")},
		{Path: "responseBinaryPropertyName", Doc: "The file that `firstEntryBinary` answers with.", Default: item.String("data")},
		{Path: "options.allowedOrigins", Doc: "The origins that browsers may call from, with commas between them.", Default: item.String("*")},
		{Path: "options.binaryData", Doc: "Takes the whole body as a file, whatever its type."},
		{Path: "options.binaryPropertyName", Doc: "The name for the body as a file, and the prefix for uploads."},
		{Path: "options.rawBody", Doc: "Adds the unparsed body as the file `data`."},
		{Path: "options.ignoreBots", Doc: "Refuses a User-Agent that is not a browser's."},
		{Path: "options.ipWhitelist", Doc: "The addresses and CIDR ranges that may call, with commas between them."},
		{Path: "options.onlyRunIf", Doc: "An expression on the call's item. When it is false, the caller gets a 200 and nothing starts."},
		{Path: "options.noResponseBody", Doc: "Answers `onReceived` without a body."},
		{Path: "options.responseData", Doc: "The body of the `onReceived` answer."},
		{Path: "options.responseContentType", Doc: "The Content-Type of a `firstEntryJson` answer."},
		{Path: "options.responsePropertyName", Doc: "The field that `firstEntryJson` answers with, in place of the whole item."},
		{Path: "options.responseHeaders.entries", Doc: "Headers for the answer, each a `name` and a `value`."},
	}
}

func compileWebhook(config *node.Config) (node.Program, error) {
	receiver, err := newReceiver(config, "authentication")
	if err != nil {
		return node.Program{}, err
	}
	receiver.statusInOptions = config.Node.Version >= 2
	path, err := constantPath(config, "path")
	if err != nil {
		return node.Program{}, err
	}
	program := node.Program{Trigger: node.OnWebhook, Outputs: len(receiver.methods), Webhook: receiver.webhook(path)}
	if err := checkResponders(config.Node, receiver.mode); err != nil {
		// As in n8n, the workflow can be published, and each call fails at this node while its caller waits.
		program.Webhook.Mode = node.FromLastNode
		program.All = func(*node.Context) error { return err }
	}
	return program, nil
}

// Resume compiles the webhook of a Wait node.
func Resume(config *node.Config) (*node.Webhook, error) {
	receiver, err := newReceiver(config, "incomingAuthentication")
	if err != nil {
		return nil, err
	}
	path, err := constantPath(config, "options.webhookSuffix")
	return receiver.webhook(path), err
}

func constantPath(config *node.Config, parameter string) (string, error) {
	path, err := config.Constant(parameter)
	return strings.Trim(strings.TrimSpace(item.Text(path)), "/"), err
}

// checkResponders says why the Respond setting and the nodes after a webhook do not agree.
func checkResponders(webhook *workflow.Node, mode node.AnswerMode) error {
	if webhook.Version < 2 {
		return nil
	}
	if mode == node.FromRespondNode {
		if responderAfter(webhook, true) == nil {
			return errors.New("the webhook is set to answer with a Respond to Webhook node, but none follows it")
		}
	} else if unused := responderAfter(webhook, false); unused != nil {
		return fmt.Errorf("node %q cannot answer, because the webhook's Respond setting is not \"Using Respond to Webhook Node\"", unused.Name)
	}
	return nil
}

// responderAfter finds a Respond to Webhook node downstream. One behind a Wait
// node that takes a call may be there to answer that call.
func responderAfter(start *workflow.Node, pastWaits bool) *workflow.Node {
	seen := map[*workflow.Node]bool{start: true}
	for queue := []*workflow.Node{start}; len(queue) > 0; queue = queue[1:] {
		current := queue[0]
		if current.Type == respondType {
			return current
		}
		if !pastWaits && current.Parameters.Text("resume") == "webhook" {
			continue
		}
		for _, wire := range slices.Concat(current.Outputs...) {
			if !seen[wire.Node] {
				seen[wire.Node] = true
				queue = append(queue, wire.Node)
			}
		}
	}
	return nil
}
