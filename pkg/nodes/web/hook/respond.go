package hook

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

const respondType = "n8n-nodes-base.respondToWebhook"

// Respond returns the spec of the Respond to Webhook node.
func Respond() node.Spec {
	with := func(mode string) node.When { return node.When{"respondWith": {mode}} }
	return node.Spec{
		Type:     respondType,
		Name:     "Respond to Webhook",
		Versions: []float64{1, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6},
		Doc: "Answers the webhook's caller, using the first item, and passes all items on. The first answer of an execution counts. " +
			"Every answer carries a Content-Security-Policy that sandboxes it.\n\n" +
			"Unlike n8n, several Set-Cookie headers are all sent.",
		Parameters: []node.Parameter{
			{
				Path: "respondWith", Doc: "What the answer is.", Default: item.String("firstIncomingItem"),
				Choices: []string{"firstIncomingItem", "allIncomingItems", "json", "text", "binary", "redirect", "jwt", "noData"},
			},
			{Path: "responseBody", Doc: "The JSON.", Default: item.String(`{"myField":"value"}`), When: with("json")},
			{Path: "responseBody", Doc: "The text, sent as HTML unless a header says otherwise.", Default: item.String(""), When: with("text")},
			{Path: "redirectURL", Doc: "Where the caller is sent.", When: with("redirect")},
			{Path: "payload", Doc: "The claims to sign with the JWT credential.", Default: item.String(`{"myField":"value"}`), When: with("jwt")},
			{Path: "responseDataSource", Doc: "`automatically` answers with the item's first file, and `set` with a named one.", Default: item.String("automatically"), When: with("binary")},
			{Path: "inputFieldName", Doc: "The file under `set`.", Default: item.String("data"), When: with("binary")},
			{Path: "enableResponseOutput", Doc: "Adds a second output that holds the answer. Version 1.3 always has it.", Since: 1.4},
			{Path: "options.responseCode", Doc: "The status: 200, or 307 for a redirect."},
			{Path: "options.responseHeaders.entries", Doc: "Headers, each a `name` and a `value`."},
			{Path: "options.responseKey", Doc: "A field to put the items under."},
		},
		Compile: compileRespond,
	}
}

func compileRespond(config *node.Config) (node.Program, error) {
	outputs := 1
	if version := config.Node.Version; version == 1.3 || version > 1.3 && item.Truthy(config.Param("enableResponseOutput").Raw()) {
		outputs = 2
	}
	run := func(c *node.Context) error {
		answer, err := composeReply(c)
		if err := cmp.Or(c.Err(), err); err != nil {
			return err
		}
		response, err := answer.encode()
		if err != nil {
			return err
		}
		c.Host.Respond(response)
		c.Emit(c.Batch()...)
		if outputs > 1 {
			c.EmitTo(1, c.Item().With(item.NewObject(1).Set("response", answer.describe())))
		}
		return nil
	}
	return node.Program{All: run, Outputs: outputs, Responds: true, FailsAsOne: true}, nil
}

func composeReply(c *node.Context) (reply, error) {
	answer := reply{status: http.StatusOK, headers: responseHeaders(c)}
	var err error
	switch mode := c.Text("respondWith"); mode {
	case "firstIncomingItem":
		answer.value, err = underKey(c, c.Item().JSON)
	case "allIncomingItems":
		answer.value, err = underKey(c, valuesOf(c.Batch()))
	case "json":
		answer.value = c.JSON("responseBody")
		if text, ok := answer.value.(item.String); ok {
			answer.value = item.String(item.JSON(text))
			answer.contentType = cmp.Or(answer.headers.Text("content-type"), jsonType)
		}
	case "text":
		answer.value = c.Value("responseBody")
	case "binary":
		answer.file, err = chosenFile(c)
	case "redirect":
		answer.status = http.StatusTemporaryRedirect
		answer.headers.SetText("location", item.Text(c.Required("redirectURL")))
	case "jwt":
		var token string
		token, err = signToken(c, item.AsObject(c.JSON("payload")))
		answer.value = item.NewObject(1).SetText("token", token)
	case "noData":
	default:
		err = node.Unsupported("respondWith %q", mode)
	}
	answer.status = cmp.Or(c.Int("options.responseCode"), answer.status)
	return answer, err
}

func underKey(c *node.Context, value item.Value) (item.Value, error) {
	if key := c.Text("options.responseKey"); key != "" {
		return field.Dotted(key).Set(item.NewObject(1), value)
	}
	return value, nil
}

func chosenFile(c *node.Context) (*item.File, error) {
	first := c.Item()
	if c.Text("responseDataSource") == "set" {
		return fileOf(first, c.Text("inputFieldName"))
	}
	if len(first.Files) == 0 {
		return nil, errors.New("the first item has no file to answer with")
	}
	return &first.Files[0], nil
}

// describe is what the response output shows.
func (r reply) describe() *item.Object {
	object := item.NewObject(3)
	if r.file != nil {
		object.Set("body", item.NewObject(1).Set("binaryData", r.file.Meta))
	} else if r.value != nil {
		object.Set("body", r.value)
	}
	return object.Set("headers", r.headers).Set("statusCode", item.Number(r.status))
}
