package llmchain

import (
	"errors"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/ai/parser"
)

const sentimentTask = "Judge the feeling that the user's text expresses, as one of these: {categories}."

func sentimentSpec() node.Spec {
	return node.Spec{
		Type: "@n8n/n8n-nodes-langchain.sentimentAnalysis", Name: "Sentiment Analysis", Versions: []float64{1, 1.1},
		Doc: "Sends each item to the output of the sentiment that a model finds in its text, with that under `sentimentAnalysis`.",
		Parameters: slices.Concat([]node.Parameter{
			{Path: "inputText", Doc: "The text."},
			{Path: "options.categories", Doc: "The sentiments, separated by commas.", Default: item.String("Positive, Neutral, Negative")},
			{Path: "options.systemPromptTemplate", Doc: "The system message, in which `{categories}` stands for the sentiments."},
			{Path: "options.includeDetailedResults", Doc: "Adds the model's `strength` and `confidence`, from 0 to 1."},
			autoFixingOption,
		}, batchingOption.Parameters()),
		Compile: compileSentiment,
	}
}

// sentiment is a compiled Sentiment Analysis.
type sentiment struct {
	reader
	categories []string
}

func compileSentiment(config *node.Config) (node.Program, error) {
	listed, err := config.Constant("options.categories")
	if err != nil {
		return node.Program{}, errVaryingOutputs
	}
	n := sentiment{reader: reader{textPath: "inputText", takesEmptyText: true, task: sentimentTask}}
	entries := strings.Split(item.Text(listed), ",")
	for _, entry := range entries {
		if entry = strings.TrimSpace(entry); entry != "" {
			n.categories = append(n.categories, entry)
		}
	}
	if n.categories == nil {
		return node.Program{}, errors.New("it needs at least one category")
	}
	if n.models, err = chat.ModelsOf(config); err != nil {
		return node.Program{}, err
	}
	shape, err := parser.NewShape(n.schema())
	n.shape = func(*node.Context) (*parser.Shape, error) { return shape, nil }
	program := batchingOption.Program(config, n.run)
	program.Outputs = len(entries) // the editor draws one for a blank entry too
	return program, err
}

func (n sentiment) schema() *item.Object {
	var names item.Array
	for _, category := range slices.Compact(slices.Sorted(slices.Values(n.categories))) {
		names = append(names, item.String(category))
	}
	score := func(description string) *item.Object {
		return item.NewObject(4).SetText("type", "number").Set("minimum", item.Number(0)).Set("maximum", item.Number(1)).SetText("description", description)
	}
	properties := item.NewObject(3).
		Set("sentiment", item.NewObject(2).SetText("type", "string").Set("enum", names)).
		Set("strength", score("How strongly the text expresses it.")).
		Set("confidence", score("How sure you are."))
	return parser.ObjectSchema(properties, properties.Keys()...)
}

func (n sentiment) run(c *node.Context) error {
	answer, err := n.ask(c, question{categories: n.categories, mends: c.Bool(autoFixingOption.Path)})
	if err != nil {
		return err
	}
	category := item.Text(item.At(answer, "sentiment"))
	analysis := item.NewObject(3).SetText("category", category)
	if c.Bool("options.includeDetailedResults") {
		analysis.Set("strength", item.At(answer, "strength")).Set("confidence", item.At(answer, "confidence"))
	}
	input := c.Item()
	c.EmitTo(slices.Index(n.categories, category), input.With(input.Object().Clone().Set("sentimentAnalysis", analysis)))
	return nil
}
