// Package email holds the Send Email node.
package email

import (
	"context"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
)

// Specs returns the family's node types.
func Specs() []node.Spec {
	formats := []string{"text", "html", "both"}
	return []node.Spec{{
		Type: "n8n-nodes-base.emailSend", Name: "Send Email", Versions: []float64{1, 2, 2.1},
		Doc: "Sends one email for each item through an SMTP server. It succeeds if the server takes any recipient; the others are under `rejected`, with whatever is no address. " +
			"An item with no files is sent without attachments; one that has files must have those that are named.\n\n" +
			"Unlike n8n: every try has the same `Message-ID`, a 5xx reply is not retried, a password is sent in the clear only if the credential disables STARTTLS, " +
			"no attribution is added, and what an expression puts into the HTML stays text unless the node's notes say `belay:raw`.",
		Parameters: []node.Parameter{
			{Path: "operation", Doc: "What to do.", Since: 2, Default: item.String("send"), Choices: []string{"send"}},
			{Path: "fromEmail", Doc: "The sender, as an address or `Name <address>`."},
			{Path: "toEmail", Doc: "The recipients, separated by commas, semicolons or line breaks."},
			{Path: "subject", Doc: "The subject."},
			{Path: "emailFormat", Doc: "Which bodies are sent.", Since: 2, Before: 2.1, Default: item.String("text"), Choices: formats},
			{Path: "emailFormat", Doc: "Which bodies are sent.", Since: 2.1, Default: item.String("html"), Choices: formats},
			{Path: "text", Doc: "The plain body."},
			{Path: "html", Doc: "The HTML body. A lone expression gives the whole document, unless it reads `error`."},
			{Path: "ccEmail", Doc: "Recipients of a copy.", Before: 2},
			{Path: "bccEmail", Doc: "Recipients of a blind copy.", Before: 2},
			{Path: "attachments", Doc: "The item's files to attach, separated by commas.", Before: 2},
			{Path: "options.ccEmail", Doc: "Recipients of a copy.", Since: 2},
			{Path: "options.bccEmail", Doc: "Recipients of a blind copy.", Since: 2},
			{Path: "options.replyTo", Doc: "Where replies go.", Since: 2},
			{Path: "options.attachments", Doc: "The item's files to attach, which the HTML can show as `cid:` and the name.", Since: 2},
			{Path: "options.fileAttachments", Doc: "The item's files to attach as plain files.", Since: 2},
			{Path: "options.allowUnauthorizedCerts", Doc: "Accepts any server certificate."},
		},
		Compile: func(*node.Config) (node.Program, error) { return node.Program{Each: send}, nil },
	}}
}

func send(c *node.Context) error {
	data, err := c.Credential("smtp")
	if err != nil {
		return err
	}
	server, m := serverOf(data, c.Bool("options.allowUnauthorizedCerts")), readMessage(c)
	recorded, err := c.Do(node.Operation{
		Summary: "SMTP " + server.address() + " to " + strings.Join(m.recipients(), ", "),
		Request: m.describe(),
		Host:    server.address(),
		Send: func(ctx context.Context, key string) ([]byte, error) {
			receipt, failure := server.deliver(ctx, outbound.BoundaryOf(c), m, key)
			if failure != nil {
				return nil, failure
			}
			return item.AppendJSON(nil, receipt), nil
		},
		Pretend: func(key string, reply node.Reply) ([]byte, error) { return server.pretend(m, key, reply) },
	})
	receipt := item.Empty()
	if recorded != nil {
		receipt.JSON, err = item.Parse(string(recorded))
	}
	if err == nil {
		c.Emit(receipt)
	}
	return err
}
