package llmchain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/ai/parser"
)

var basicBatching = chat.Batching{Path: "batching", Size: 5, Since: 1.7}

func basicSpec() node.Spec {
	const promptDoc = "The user's message."
	return node.Spec{
		Type: "@n8n/n8n-nodes-langchain.chainLlm", Name: "Basic LLM Chain", Versions: []float64{1, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7, 1.8, 1.9},
		Doc: "Asks a model one question for each item, and gives its answer as `text`, or as its output parser reads it.",
		Parameters: slices.Concat([]node.Parameter{
			{Path: "prompt", Doc: promptDoc, Default: item.String("={{ $json.input }}"), Before: 1.1},
			{Path: "prompt", Doc: promptDoc, Default: item.String("={{ $json.chat_input }}"), Since: 1.1, Before: 1.3},
			{Path: "prompt", Doc: promptDoc, Default: item.String("={{ $json.chatInput }}"), Since: 1.3, Before: 1.4},
			{
				Path: "promptType", Doc: "Takes the user's message from the item's `chatInput`, from its `guardrailsInput`, or from `text`.",
				Default: item.String("auto"), Choices: []string{"auto", "guardrails", "define"}, Since: 1.4,
			},
			{Path: "text", Doc: promptDoc, Since: 1.4, When: node.When{"promptType": {"define"}}},
			{Path: "messages.messageValues", Doc: "What comes before it: the system's, the assistant's or the user's texts, and images by URL or from the item."},
			{Path: "hasOutputParser", Doc: "Uses the attached output parser. Versions 1, 1.1 and 1.3 always do."},
			{Path: "needsFallback", Doc: "Asks the second model when the first fails."},
		}, basicBatching.Parameters()),
		Compile: compileBasic,
	}
}

// basic is a compiled Basic LLM Chain.
type basic struct {
	models chat.Models
	// parser may be nil.
	parser *chat.ParserService
	// answersInJSON is true if the model's own options ask for that.
	answersInJSON bool
	// thinks is true for Claude with a budget for thinking, whose answer n8n takes for JSON.
	thinks bool
}

func compileBasic(config *node.Config) (_ node.Program, err error) {
	var b basic
	if b.models, err = chat.ModelsOf(config); err != nil {
		return node.Program{}, err
	}
	if slices.Contains([]float64{1, 1.1, 1.3}, config.Node.Version) || item.Truthy(config.Param("hasOutputParser").Raw()) {
		if b.parser, err = chat.ParserOf(config); err != nil {
			return node.Program{}, err
		}
	}
	model := config.SubNodes[slices.IndexFunc(config.SubNodes, func(sub node.SubNode) bool { return sub.Name == b.models.First })]
	options := item.AsObject(model.Parameters.Get("options"))
	b.answersInJSON = options.Text("responseFormat") == "json_object" || options.Text("format") == "json"
	b.thinks = item.Truthy(options.Get("thinking")) || options.Text("thinkingMode") == "manual"
	return basicBatching.Program(config, b.run), nil
}

func (b basic) run(c *node.Context) (err error) {
	messages, question := leadingMessages(c), questionOf(c)
	var format *chat.Format
	if b.parser != nil {
		if format, err = b.parser.Prepare(c); err != nil {
			return err
		}
		question += "\n\n" + format.Instructions
	}
	if c.Err() != nil {
		return c.Err()
	}
	reply, err := b.models.Ask(c, firstItem(c), &chat.Prompt{Messages: append(messages, chat.Message{From: chat.User, Text: question})})
	if err != nil {
		return err
	}
	var answer item.Value = item.String(reply.Text)
	switch {
	case format != nil:
		answer, err = parse(reply, format.Parse)
	case b.answersInJSON:
		answer, err = parse(reply, parser.ReadJSON)
	case b.thinks:
		if value, unreadable := parser.ReadJSON(reply.Text); unreadable == nil {
			answer = value
		}
	}
	if err != nil {
		return err
	}
	answers, isList := answer.(item.Array)
	if !isList || format == nil {
		answers = item.Array{answer}
	}
	if len(answers) == 0 {
		return chat.Unusable("the model's list is empty, which would drop the item")
	}
	for _, answer := range answers {
		c.Emit(item.Item{JSON: itemOf(answer, format != nil || c.Node.Version >= 1.6)})
	}
	return nil
}

func itemOf(answer item.Value, keepsObjects bool) *item.Object {
	switch answer := answer.(type) {
	case item.String:
		return item.NewObject(1).SetText("text", strings.TrimSpace(string(answer)))
	case item.Array:
		return item.NewObject(1).Set("data", answer)
	case *item.Object:
		if keepsObjects {
			return answer
		}
		return item.NewObject(1).SetText("text", item.JSON(answer))
	}
	return item.NewObject(1).Set("response", item.NewObject(1).Set("text", answer))
}

func questionOf(c *node.Context) string {
	var question item.Value
	source, fields := "its expression", c.Item().Object()
	switch promptType := c.Text("promptType"); {
	case c.Node.Version < 1.4:
		question = c.Required("prompt")
	case promptType == "define":
		question = c.Required("text")
	case promptType == "guardrails":
		question, source = fields.Get("guardrailsInput"), "the item's field guardrailsInput"
	default:
		question, source = fields.Get("chatInput"), "the item's field chatInput"
	}
	if item.IsMissing(question) {
		c.Fail(fmt.Errorf("there is no prompt, as %s gives nothing", source))
	}
	return textOf(question)
}

var speakers = map[string]chat.Speaker{
	"": chat.System, "SystemMessagePromptTemplate": chat.System, "AIMessagePromptTemplate": chat.Assistant, "HumanMessagePromptTemplate": chat.User,
}

func leadingMessages(c *node.Context) (messages []chat.Message) {
	for _, value := range item.AsArray(c.Value("messages.messageValues")) {
		given := item.AsObject(value)
		from, known := speakers[given.Text("type")]
		switch kind := given.Text("messageType"); {
		case !known:
			c.Fail(fmt.Errorf("a message has the unknown type %q", given.Text("type")))
		case from == chat.User && (kind == "imageUrl" || kind == "imageBinary"):
			messages = append(messages, chat.Message{From: from, Files: []chat.File{imageOf(c, given)}})
		default:
			messages = append(messages, chat.Message{From: from, Text: textOf(given.Get("message"))})
		}
	}
	return messages
}

func imageOf(c *node.Context, given *item.Object) (image chat.File) {
	if detail := given.Text("imageDetail"); detail != "auto" {
		image.Detail = detail
	}
	if given.Text("messageType") == "imageUrl" {
		if image.URL = given.Text("imageUrl"); image.URL == "" {
			c.Fail(errors.New("an image's URL is empty"))
		}
		return image
	}
	property := cmp.Or(given.Text("binaryImageDataKey"), "data")
	file, found := c.Item().Files.Get(property)
	if !found {
		c.Fail(fmt.Errorf("the item has no file %q", property))
	}
	image.Data, image.MimeType, image.Name = file.Data, file.Meta.Text("mimeType"), file.Meta.Text("fileName")
	return image
}
