package alert

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/nodes/markup"
)

type slack struct{ client *pacedClient }

func (s slack) spec() node.Spec {
	return node.Spec{
		Type: "n8n-nodes-base.slack", Name: "Slack", Versions: []float64{1, 2, 2.1, 2.2, 2.3, 2.4, 2.5, 2.6, 2.7},
		Doc: "Posts a message. `ok: false` is a failure, whose code is `slack_` and Slack's own.\n\nUnlike n8n: " + markupDoc + "No link to the workflow is added.",
		Parameters: []node.Parameter{
			choice("authentication", "The credential: `slackApi` or `slackOAuth2Api`.", "accessToken", "accessToken", "oAuth2"),
			choice("resource", "What to act on.", "message", "message"),
			choice("operation", "What to do.", "post", "post"),
			{Path: "channel", Doc: "The channel's name or id.", Before: 2},
			{Path: "select", Doc: "Whether the message goes to `channelId` or to `user`.", Since: 2},
			{Path: "channelId", Doc: "The channel, by id, name or URL.", Since: 2},
			{Path: "user", Doc: "The user, by id or name.", Since: 2},
			{Path: "messageType", Doc: "The message's form.", Since: 2, Default: item.String("text"), Choices: []string{"text", "block", "attachment"}},
			{Path: "text", Doc: "The message, or the notification for blocks."},
			{Path: "blocksUi", Doc: "JSON with a list under `blocks`.", Since: 2},
			{Path: "attachments", Doc: "Attachments, with Slack's field names."},
			{Path: "jsonParameters", Doc: "Takes the lists from `blocksJson` and `attachmentsJson`.", Before: 2},
			{Path: "otherOptions", Doc: "`thread_ts`, `reply_broadcast`, `link_names`, `mrkdwn`, `unfurl_links`, `unfurl_media`, `sendAsUser`, and the bot's icon."},
		},
		Compile: func(config *node.Config) (node.Program, error) {
			program := node.Program{Each: s.post}
			if ephemeral := config.Param("otherOptions.ephemeral.ephemeralValues"); ephemeral != nil && ephemeral.Field("ephemeral").Raw() != item.Bool(false) {
				return program, node.Unsupported("otherOptions.ephemeral")
			}
			if config.Node.Version < 2 && config.Param("blocksUi.blocksValues").Elements() != nil {
				return program, node.Unsupported("blocksUi in version 1")
			}
			return program, only(config, "message", "post")
		},
	}
}

func (s slack) post(c *node.Context) error {
	credentialType := "slackApi"
	if c.Text("authentication") == "oAuth2" {
		credentialType = "slackOAuth2Api"
	}
	data, err := c.Credential(credentialType)
	if err != nil {
		return err
	}
	body := item.NewObject(4).SetText("channel", slackTarget(c))
	slackContent(c, body)
	slackOptions(c, body)
	request := post(endpoint(c, data, "https://slack.com/api", "/chat.postMessage"), "Bearer "+credential.SlackToken(data), body)
	request.Judge = judgeSlack
	answer, err := send(c, s.client, request)
	if err != nil {
		return err
	}
	if c.Node.Version >= 2 && answer.Has("ts") {
		answer.Set("message_timestamp", answer.Get("ts")).Delete("ts")
	}
	c.Emit(item.Item{JSON: answer})
	return nil
}

var slackChannelURL = regexp.MustCompile(`^https?://[^/]+/(?:client/\w+|archives)/(\w+)`)

func slackTarget(c *node.Context) string {
	switch {
	case c.Node.Version < 2:
		return required(c, "channel", c.Text("channel"))
	case c.Text("select") == "user" && c.Text("user.mode") == "username":
		return "@" + required(c, "user", strings.TrimPrefix(located(c, "user"), "@"))
	case c.Text("select") == "user":
		return required(c, "user", located(c, "user"))
	}
	channel := required(c, "channelId", located(c, "channelId"))
	if match := slackChannelURL.FindStringSubmatch(channel); match != nil {
		return match[1]
	}
	return channel
}

func slackContent(c *node.Context, body *item.Object) {
	draft := markup.NewDraft(c, slackFields)
	json := func(path string) item.Value {
		return draft.Fill(draft.JSON(c.Config.Param(path), path), slackMarkdownLimit)
	}
	content, form := item.NewObject(3), c.Text("messageType")
	if c.Node.Version < 2 || form != "attachment" {
		content.SetText("text", markup.Text(c, "text", markup.Format{Dialect: markup.Slack, Limit: 40_000}))
	}
	switch {
	case c.Node.Version < 2 && c.Bool("jsonParameters"):
		content.Set("blocks", json("blocksJson")).Set("attachments", json("attachmentsJson"))
	case c.Node.Version < 2 || form == "attachment":
		content.Set("attachments", slackAttachments(c))
	case form == "block":
		blocks := json("blocksUi")
		copyGiven(body, item.AsObject(blocks), "text", "attachments")
		content.Set("blocks", cmp.Or(item.At(blocks, "blocks"), blocks))
	}
	copyGiven(body, content, "text", "blocks", "attachments")
}

// slackAttachments unwraps each attachment's fields, which the editor keeps under `item`.
func slackAttachments(c *node.Context) item.Value {
	var attachments item.Array
	draft := markup.NewDraft(c, slackFields)
	for _, given := range item.AsArray(draft.Fill(draft.Tree(c.Config.Param("attachments")), slackMarkdownLimit)) {
		attachment := item.AsObject(given).Clone()
		if wrapped := item.AsObject(attachment.Get("fields")); wrapped != nil {
			attachment.Set("fields", append(item.Array{}, item.AsArray(wrapped.Get("item"))...))
		}
		attachments = append(attachments, attachment)
	}
	if attachments == nil {
		return nil
	}
	return attachments
}

func slackOptions(c *node.Context, body *item.Object) {
	options := item.AsObject(c.Value("otherOptions"))
	copyGiven(body, options, "link_names", "mrkdwn", "unfurl_links", "unfurl_media")
	thread, icon := options, options
	if c.Node.Version >= 2 {
		thread, icon = item.AsObject(item.At(options, "thread_ts", "replyValues")), item.AsObject(item.At(options, "botProfile", "imageValues"))
	}
	copyGiven(body, icon, "icon_emoji", "icon_url")
	if parent := thread.Get("thread_ts"); item.Truthy(parent) {
		// Slack needs all six decimals, of which a number drops the last zeros.
		seconds, fraction, _ := strings.Cut(item.Text(parent), ".")
		copyGiven(body.SetText("thread_ts", seconds+"."+(fraction + "000000")[:6]), thread, "reply_broadcast")
	}
	if name := options.Text("sendAsUser"); name != "" {
		body.SetText("username", name)
	}
}

// judgeSlack gives a passing trouble the status that another API would, so that retry policies see it as one.
func judgeSlack(response *outbound.Response, failure *fault.Error) *fault.Error {
	answer := item.AsObject(response.Loose())
	cause := answer.Text("error")
	switch {
	case failure != nil:
		return reword(failure, "Slack", cause)
	case answer.Get("ok") == item.Bool(true):
		return nil
	case cause == "":
		return foreignAnswer("Slack", response)
	}
	failure = &fault.Error{Code: fault.Code("slack_" + cause), Delivery: fault.Refused}
	failure.Description = cmp.Or(item.Text(item.At(answer, "response_metadata", "messages")), item.Text(answer.Get("errors")))
	switch cause {
	case "internal_error", "fatal_error": // Slack documents that part of the call may have succeeded
		failure.Status, failure.Delivery = http.StatusInternalServerError, fault.InDoubt
	case "service_unavailable", "request_timeout":
		failure.Status = http.StatusServiceUnavailable
	case "ratelimited", "rate_limited":
		failure.Status = http.StatusTooManyRequests
		awaitAtLeast(failure, item.String(response.Header.Get("Retry-After")))
	case "missing_scope":
		cause += " (the token needs " + answer.Text("needed") + ")"
	}
	return reword(failure, "Slack", cause)
}
