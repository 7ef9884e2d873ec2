package alert

import (
	"cmp"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/nodes/markup"
)

type telegram struct{ client *pacedClient }

func (t telegram) spec() node.Spec {
	return node.Spec{
		Type: "n8n-nodes-base.telegram", Name: "Telegram", Versions: []float64{1, 1.1, 1.2},
		Doc: "Sends a text message.\n\nUnlike n8n: " + markupDoc + "No attribution is added.",
		Parameters: []node.Parameter{
			choice("resource", "What to act on.", "message", "message"),
			choice("operation", "What to do.", "sendMessage", "sendMessage"),
			{Path: "chatId", Doc: "The chat's id, or `@channel`."},
			{Path: "text", Doc: "The message."},
			choice("replyMarkup", "The keyboard, which the parameter of the same name describes.", "none",
				"none", "forceReply", "inlineKeyboard", "replyKeyboard", "replyKeyboardRemove"),
			choice("additionalFields.parse_mode", "The markup of `text`.", "Markdown", "Markdown", "MarkdownV2", "HTML", ""),
			{Path: "additionalFields.disable_web_page_preview", Doc: "Shows no preview of links.", Default: item.Bool(true)},
			{Path: "additionalFields.disable_notification", Doc: "Sends it silently."},
			{Path: "additionalFields.reply_to_message_id", Doc: "The message to reply to."},
			{Path: "additionalFields.message_thread_id", Doc: "The forum topic."},
		},
		Compile: func(config *node.Config) (node.Program, error) {
			return node.Program{Each: t.sendMessage}, only(config, "message", "sendMessage")
		},
	}
}

func (t telegram) sendMessage(c *node.Context) error {
	data, err := c.Credential("telegramApi")
	if err != nil {
		return err
	}
	mode := cmp.Or(c.Text("additionalFields.parse_mode"), "Markdown")
	dialect := map[string]markup.Dialect{"Markdown": markup.Telegram, "MarkdownV2": markup.TelegramV2, "HTML": markup.HTML}[mode]
	body := item.NewObject(6).SetText("chat_id", required(c, "chatId", c.Text("chatId"))).
		SetText("text", markup.Text(c, "text", markup.Format{Dialect: dialect, Limit: 4096, FreeEscapes: true})).
		Set("disable_web_page_preview", item.Bool(c.Bool("additionalFields.disable_web_page_preview"))).SetText("parse_mode", mode)
	copyGiven(body, item.AsObject(c.Value("additionalFields")), "disable_notification", "reply_to_message_id", "message_thread_id")
	if keyboard := replyMarkup(c); keyboard != nil {
		body.Set("reply_markup", keyboard)
	}

	const api = "https://api.telegram.org"
	request := post(endpoint(c, data, api, "/bot/sendMessage"), "", body)
	request.Credential.URL, request.Judge = endpoint(c, data, api, "/bot"+data.Text("accessToken")+"/sendMessage"), judgeTelegram
	answer, err := send(c, t.client, request)
	if err == nil {
		c.Emit(item.Item{JSON: answer})
	}
	return err
}

func replyMarkup(c *node.Context) *item.Object {
	switch kind := c.Text("replyMarkup"); kind {
	case "forceReply", "replyKeyboardRemove":
		return item.AsObject(c.Value(kind))
	case "inlineKeyboard":
		return item.NewObject(1).Set("inline_keyboard", buttonRows(c.Value(kind)))
	case "replyKeyboard":
		return item.AsObject(c.Value("replyKeyboardOptions")).Clone().Set("keyboard", buttonRows(c.Value(kind)))
	}
	return nil
}

func buttonRows(keyboard item.Value) item.Array {
	rows := item.Array{}
	for _, row := range item.AsArray(item.At(keyboard, "rows")) {
		var buttons item.Array
		for _, given := range item.AsArray(item.At(row, "row", "buttons")) {
			button := item.NewObject(2).SetText("text", item.AsObject(given).Text("text"))
			for key, value := range item.AsObject(item.At(given, "additionalFields")).All() {
				button.Set(key, value)
			}
			buttons = append(buttons, button)
		}
		if buttons != nil {
			rows = append(rows, buttons)
		}
	}
	return rows
}

func judgeTelegram(response *outbound.Response, failure *fault.Error) *fault.Error {
	answer := item.AsObject(response.Loose())
	switch {
	case failure != nil:
	case answer.Get("ok") == item.Bool(true):
		return nil
	case answer.Has("description"):
		failure = &fault.Error{Code: fault.Code("http_" + answer.Text("error_code")), Delivery: fault.Refused}
	default:
		return foreignAnswer("Telegram", response)
	}
	awaitAtLeast(failure, item.At(answer, "parameters", "retry_after"))
	return reword(failure, "Telegram", answer.Text("description"))
}
