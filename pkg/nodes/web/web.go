// Package web holds the nodes that make and take HTTP calls.
package web

import (
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/nodes/web/hook"
	"github.com/belay-engine/belay/pkg/nodes/web/request"
)

// connections is the process's one pool, which nodes and scripts share.
var connections outbound.Client

// Specs returns the family's node types.
func Specs() []node.Spec {
	return []node.Spec{hook.Webhook(), hook.Respond(), request.Spec(&connections)}
}

// Fetch is the Code node's this.helpers.httpRequest, as one operation. It also
// takes the option names of helpers.request. Bytes go in and come out in the
// JSON form of a Buffer: {type: "Buffer", data: [...]}.
func Fetch(c *node.Context, options *item.Object) (item.Value, error) {
	return request.Fetch(&connections, c, options, false)
}

// FetchLegacy is this.helpers.request, which gives text unless `json` is set.
func FetchLegacy(c *node.Context, options *item.Object) (item.Value, error) {
	return request.Fetch(&connections, c, options, true)
}

// ResumeParameters are the Wait node's parameters for its "On webhook call" mode.
func ResumeParameters() []node.Parameter { return hook.ResumeParameters() }

// ResumeWebhook compiles the webhook of a Wait node whose spec lists
// ResumeParameters. Its Path is the suffix of the resume URL.
func ResumeWebhook(config *node.Config) (*node.Webhook, error) { return hook.Resume(config) }
