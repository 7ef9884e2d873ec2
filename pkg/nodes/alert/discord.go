package alert

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"path"
	"strings"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/node/wire"
)

type discord struct{ client *pacedClient }

func (d discord) spec() node.Spec {
	bot := node.When{"authentication": {"botToken"}}
	return node.Spec{
		Type: "n8n-nodes-base.discord", Name: "Discord", Versions: []float64{1, 2},
		Doc: "Sends a message, through a webhook or as a bot.\n\nUnlike n8n: " + markupDoc +
			"A bot's message has a nonce, so Discord drops a repeat within a few minutes. A webhook always waits for Discord to save the message.",
		Parameters: []node.Parameter{
			{Path: "webhookUri", Doc: "The webhook's URL.", Before: 2},
			{Path: "text", Doc: "The message.", Before: 2},
			{Path: "options", Doc: "`username`, `avatarUrl`, `tts`, `flags`, and as JSON `embeds`, `allowedMentions`, `components`.", Before: 2},
			{Path: "authentication", Doc: "The credential: `discordBotApi` or `discordWebhookApi`.", Since: 2, Default: item.String("botToken"), Choices: []string{"botToken", "webhook"}},
			{Path: "resource", Doc: "What to act on; only `message` is supported.", Since: 2, Default: item.String("channel"), When: bot},
			{Path: "operation", Doc: "What to do.", Since: 2, Default: item.String("send"), Choices: []string{"send"}, When: bot},
			{Path: "sendTo", Doc: "Whether the message goes to `channelId` or to `userId`.", Since: 2, Default: item.String("channel"), Choices: []string{"channel", "user"}, When: bot},
			{Path: "content", Doc: "The message.", Since: 2},
			{Path: "embeds.values", Doc: "Embeds, as fields or as JSON.", Since: 2},
			{Path: "files.values", Doc: "The item's files to attach, each by `inputFieldName`.", Since: 2},
			{Path: "options", Doc: "`flags`, `tts`; for a bot `message_reference`; for a webhook `username`, `avatar_url`, and `wait`, which gives the message as the output.", Since: 2},
		},
		Compile: func(config *node.Config) (node.Program, error) {
			for _, option := range []string{"options.payloadJson", "options.attachments"} {
				if item.Truthy(config.Param(option).Raw()) {
					return node.Program{}, node.Unsupported("%s", option)
				}
			}
			if config.Node.Version < 2 || config.Literal("authentication") == "webhook" {
				return node.Program{Each: d.sendByWebhook}, nil
			}
			return node.Program{Each: d.sendAsBot}, only(config, "message", "send")
		},
	}
}

func (d discord) sendByWebhook(c *node.Context) error {
	var secret *url.URL
	var message *item.Object
	if c.Node.Version < 2 {
		secret, message = parseURL(c, c.Text("webhookUri")), discordMessageV1(c)
	} else {
		data, err := c.Credential("discordWebhookApi")
		if err != nil {
			return err
		}
		secret, message = parseURL(c, data.Text("webhookUri")), discordMessage(c)
		copyGiven(message, item.AsObject(c.Value("options")), "username", "avatar_url")
	}
	// Without wait, Discord answers 204 even for a message that it then fails to save.
	query := secret.Query()
	query.Set("wait", "true")
	secret.RawQuery = query.Encode()

	shown := &url.URL{Scheme: secret.Scheme, Host: secret.Host, Path: path.Dir(secret.Path), RawQuery: secret.RawQuery}
	request := post(shown, "", message)
	request.Credential.URL = secret
	return d.deliver(c, request, c.Bool("options.wait"))
}

func (d discord) sendAsBot(c *node.Context) error {
	data, err := c.Credential("discordBotApi")
	if err != nil {
		return err
	}
	call := func(path string, body *item.Object) *outbound.Request {
		request := post(endpoint(c, data, "https://discord.com/api/v10", path), "Bot "+data.Text("botToken"), body)
		request.Header.Set("User-Agent", "DiscordBot (https://github.com/belay-engine/belay, 1)") // Discord asks for this form
		request.Judge = judgeDiscord
		return request
	}
	message := discordMessage(c)
	if id := c.Text("options.message_reference"); id != "" {
		message.Set("message_reference", item.NewObject(1).SetText("message_id", id))
	}
	var channel string
	if c.Text("sendTo") == "user" {
		opened, err := send(c, d.client, call("/users/@me/channels", item.NewObject(1).SetText("recipient_id", snowflake(c, "userId"))))
		if err != nil {
			return err
		}
		channel = opened.Text("id")
	} else {
		channel = snowflake(c, "channelId")
	}
	// A nonce has at most 25 characters.
	digest := sha256.Sum256([]byte(c.World.IdempotencyKey()))
	message.SetText("nonce", hex.EncodeToString(digest[:12])).Set("enforce_nonce", item.Bool(true))
	return d.deliver(c, call("/channels/"+url.PathEscape(channel)+"/messages", message), true)
}

// snowflake reads an id, given as it is or at the end of a URL.
func snowflake(c *node.Context, parameter string) string {
	id := path.Base(required(c, parameter, located(c, parameter)))
	if strings.Trim(id, "0123456789") != "" {
		c.Fail(fault.New(fault.NodeFailed, "parameter %s must be a Discord id, not %q", parameter, id))
	}
	return id
}

func (d discord) deliver(c *node.Context, request *outbound.Request, wantsMessage bool) error {
	if files := discordFiles(c); files != nil {
		body, contentType, err := wire.EncodeMultipart(append([]wire.Part{{Name: "payload_json", Data: request.Body}}, files...))
		c.Fail(err)
		request.Body, request.Header["Content-Type"] = body, []string{contentType}
	}
	request.Judge = judgeDiscord
	answer, err := send(c, d.client, request)
	if err != nil {
		return err
	}
	if !wantsMessage {
		answer = item.NewObject(1).Set("success", item.Bool(true))
	}
	c.Emit(item.Item{JSON: answer})
	return nil
}

func judgeDiscord(response *outbound.Response, failure *fault.Error) *fault.Error {
	if failure == nil {
		return nil
	}
	answer := item.AsObject(response.Loose())
	if answer.Has("errors") {
		failure.Description = item.JSON(answer.Get("errors"))
	}
	// Both say the same, but a webhook's address names no version of the API, and then one may be in milliseconds.
	if asked := seconds(answer.Get("retry_after")); asked > 0 {
		failure.RetryAfter = min(asked, cmp.Or(failure.RetryAfter, asked))
	}
	return reword(failure, "Discord", answer.Text("message"))
}
