package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// completionMessage is version 1 of the OpenAI node.
type completionMessage struct{}

func (completionMessage) options() []option {
	return []option{
		temperature("temperature"), topP("top_p"), mostTokens("options.maxTokens", "max_completion_tokens"),
		frequencyPenalty("options.frequency_penalty", "frequency_penalty"), presencePenalty("options.presence_penalty", "presence_penalty"),
		{"options.n", "n", positive, "How many answers to give."},
	}
}

func (v completionMessage) parameters() []node.Parameter {
	parameters := append([]node.Parameter{
		{Path: "messages.values", Doc: "The messages, each with a `role` and a `content`."},
		{Path: "jsonOutput", Doc: "Asks for JSON, and parses the answer.", Default: item.Bool(false)},
		{Path: "options.reasoning_effort", Doc: effortDoc},
	}, describe(v.options()...)...)
	for i := range parameters {
		parameters[i].Before = 2
	}
	return parameters
}

func (completionMessage) messages(c *node.Context) (messages []chat.Message) {
	for _, given := range item.AsArray(c.Value("messages.values")) {
		message := item.AsObject(given)
		messages = append(messages, chat.Message{From: speakerOf(c, message), Text: asText(message.Get("content"))})
	}
	return messages
}

func (completionMessage) wantsJSON(c *node.Context) (parsed, mustSay bool) {
	return c.Bool("jsonOutput"), c.Bool("jsonOutput")
}

func (v completionMessage) prepare(c *node.Context, t *turn) {
	apply(c, t.settings, v.options()...)
	apply(c, t.settings, option{path: "jsonOutput", field: "response_format.type", read: either(item.String("json_object"), nil)})
	if reasoningModels.MatchString(t.model) {
		apply(c, t.settings, option{path: "options.reasoning_effort", field: "reasoning_effort", read: text})
	}
}

func (completionMessage) mostTurns(rounds int) int { return rounds }

func (completionMessage) output(answer *item.Object, simplified, parsed bool) []item.Value {
	choices := item.AsArray(answer.Get("choices"))
	for i := 0; parsed && i < len(choices); i++ {
		parseField(item.At(choices[i], "message"), "content")
	}
	if simplified {
		return slices.DeleteFunc(choices, func(choice item.Value) bool { return item.AsObject(choice) == nil })
	}
	return []item.Value{answer}
}

// responseMessage is version 2 of the OpenAI node.
type responseMessage struct{}

const reasoningOptions = "options.reasoning.reasoningOptions"

func (responseMessage) options() []option {
	return []option{
		{"options.instructions", "instructions", text, "Instructions that come before the messages."},
		{"options.previousResponseId", "previous_response_id", text, "A stored response to go on from."},
		{"options.include", "include", elements, "Further data for the response to hold."},
		{"options.store", "store", flag, "Whether OpenAI keeps the response, as it does by default."},
		{"options.parallelToolCalls", "parallel_tool_calls", flag, "Whether a turn may call several tools, as it may by default."},
		{"options.maxToolCalls", "max_tool_calls", positive, "The most calls of built-in tools in one turn."},
		{"options.truncation", "truncation", either(item.String("auto"), item.String("disabled")), "Lets OpenAI drop the start of a conversation that is too long."},
	}
}

func (v responseMessage) parameters() []node.Parameter {
	parameters := slices.Concat([]node.Parameter{
		{Path: "responses.values", Doc: "The messages, each with a `role` and a text, an image or a file."},
		{Path: reasoningOptions, Doc: "The `effort` of the model's reasoning, and its `summary`."},
	}, describe(responseSampling()...), describe(v.options()...), responseParameters())
	for i := range parameters {
		parameters[i].Since = 2
	}
	return parameters
}

func (responseMessage) messages(c *node.Context) (messages []chat.Message) {
	for _, value := range item.AsArray(c.Value("responses.values")) {
		given := item.AsObject(value)
		message := chat.Message{From: speakerOf(c, given)}
		if kind := cmp.Or(given.Text("type"), "text"); kind == "text" {
			message.Text = asText(given.Get("content"))
		} else {
			message.Files = []chat.File{fileOf(c, given, kind)}
		}
		messages = append(messages, message)
	}
	return messages
}

// fileOf reads a message whose kind is "image" or "file".
func fileOf(c *node.Context, given *item.Object, kind string) chat.File {
	file := chat.File{Detail: given.Text("imageDetail"), Name: given.Text("fileName")}
	if kind != "image" {
		file.MimeType = "application/pdf"
	}
	switch given.Text(kind + "Type") {
	case "fileId":
		file.ID = given.Text("fileId")
	case "base64":
		property := cmp.Or(given.Text("binaryPropertyName"), "data")
		held, isHeld := c.Item().Files.Get(property)
		if !isHeld {
			c.Fail(fmt.Errorf("the item has no file under %q", property))
		}
		file.Data, file.MimeType = held.Data, held.Meta.Text("mimeType")
		return file
	default:
		file.URL = given.Text(kind + "Url")
	}
	if file.ID == "" && file.URL == "" {
		c.Fail(fmt.Errorf("a message's %s has neither an address nor an id", kind))
	}
	return file
}

func (responseMessage) wantsJSON(c *node.Context) (parsed, mustSay bool) {
	kind := c.Text(textOptions + ".type")
	return kind == "json_object" || kind == "json_schema", kind == "json_object"
}

func (v responseMessage) prepare(c *node.Context, t *turn) {
	t.useResponses(c)
	apply(c, t.settings, v.options()...)
	if item.AsObject(c.Value(reasoningOptions)) != nil {
		put(t.settings, "reasoning.effort", item.String(cmp.Or(c.Text(reasoningOptions+".effort"), "medium")))
		if summary := cmp.Or(c.Text(reasoningOptions+".summary"), "auto"); summary != "none" {
			put(t.settings, "reasoning.summary", item.String(summary))
		}
	}
	if t.settings.Get("store") == item.Bool(false) && reasons(t.model) {
		t.includeReasoning()
	}
}

func (responseMessage) mostTurns(rounds int) int { return rounds + 1 }

func (responseMessage) output(answer *item.Object, simplified, parsed bool) []item.Value {
	answer.Delete("error") // it is null, and an item with that key could be taken for a failed one
	messages := item.Array{}
	for _, output := range item.AsArray(answer.Get("output")) {
		if item.At(output, "type") != item.String("message") {
			continue
		}
		messages = append(messages, output)
		for _, part := range item.AsArray(item.At(output, "content")) {
			if parsed {
				parseField(part, "text")
			}
		}
	}
	if simplified {
		return []item.Value{item.NewObject(1).Set("output", messages)}
	}
	return []item.Value{answer}
}
