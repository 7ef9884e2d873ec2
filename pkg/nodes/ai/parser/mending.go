package parser

import (
	"cmp"
	"errors"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

const (
	mendingPromptDoc = "What the model is asked, with `{instructions}`, `{completion}` and `{error}`."
	mendingPrompt    = "A program could not use this answer.\n\n<answer>\n{completion}\n</answer>\n\nThe reason: {error}\n\n" +
		"Write the answer again with the same content, so that it keeps to these rules.\n\n{instructions}"
)

func autoFixingSpec() node.Spec {
	return node.Spec{
		Type: "@n8n/n8n-nodes-langchain.outputParserAutofixing", Name: "Auto-fixing Output Parser", Versions: []float64{1},
		Doc:        "Has its own model mend an answer that its own parser refuses, once.",
		Parameters: []node.Parameter{{Path: "options.prompt", Doc: mendingPromptDoc}},
		Compile:    compileAutoFixing,
	}
}

func compileAutoFixing(config *node.Config) (node.Program, error) {
	models, modelErr := chat.ModelsOf(config)
	inner, err := chat.ParserOf(config)
	if err := cmp.Or(modelErr, err); err != nil {
		return node.Program{}, err
	}
	if inner == nil {
		return node.Program{}, errors.New("it needs an output parser, and none is attached and enabled")
	}
	return program(config, func(c *node.Context) (*chat.Format, error) {
		format, err := inner.Prepare(c)
		if err != nil {
			return nil, err
		}
		return Mending{models, c.Item(), c.Text("options.prompt")}.Around(c, format), nil
	}), nil
}

// Mending gives an answer that does not fit one more chance.
type Mending struct {
	Models chat.Models
	// Seen is the item that the models' expressions see.
	Seen item.Item
	// Prompt is "" for Belay's own.
	Prompt string
}

// Around returns the format, with a Parse that mends.
func (m Mending) Around(c *node.Context, format *chat.Format) *chat.Format {
	mending := *format
	mending.Parse = func(text string) (item.Value, error) {
		value, err := format.Parse(text)
		if !chat.IsUnusable(err) {
			return value, err
		}
		// One pass, so that braces in the answer stay as they are.
		filler := strings.NewReplacer("{{", "{", "}}", "}", "{instructions}", format.Instructions, "{completion}", text, "{error}", err.Error())
		question := chat.Message{From: chat.User, Text: filler.Replace(cmp.Or(m.Prompt, mendingPrompt))}
		reply, err := m.Models.Ask(c, m.Seen, &chat.Prompt{Messages: []chat.Message{question}})
		if err != nil {
			return nil, err
		}
		return format.Parse(reply.Text)
	}
	return &mending
}
