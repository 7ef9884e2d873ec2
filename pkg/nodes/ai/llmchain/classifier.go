package llmchain

import (
	"errors"
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/ai/parser"
)

const (
	classifierTask = "Decide which of these categories the user's text belongs to: {categories}."
	categoriesPath = "categories.categories"
	// otherKey is the field by which an answer picks the output Other.
	otherKey = "fallback"
)

func classifierSpec() node.Spec {
	return node.Spec{
		Type: "@n8n/n8n-nodes-langchain.textClassifier", Name: "Text Classifier", Versions: []float64{1, 1.1},
		Doc: "Sends each item, unchanged, to the output of each category that a model finds for its text.",
		Parameters: slices.Concat([]node.Parameter{
			{Path: "inputText", Doc: "The text."},
			{Path: categoriesPath, Doc: "Each category's name and description."},
			{Path: "options.multiClass", Doc: "Tells the model that several categories may apply."},
			{
				Path: "options.fallback", Doc: "Whether an item with no category is dropped, or leaves by a further output.",
				Default: item.String("discard"), Choices: []string{"discard", "other"},
			},
			{Path: "options.systemPromptTemplate", Doc: "The system message, in which `{categories}` stands for their names."},
			autoFixingOption,
		}, batchingOption.Parameters()),
		Compile: compileClassifier,
	}
}

// classifier is a compiled Text Classifier.
type classifier struct {
	reader
	hasOther bool
}

func compileClassifier(config *node.Config) (_ node.Program, err error) {
	n := classifier{reader{textPath: "inputText", task: classifierTask}, config.Literal("options.fallback") == "other"}
	categories := config.Param(categoriesPath)
	outputs := len(categories.Elements())
	switch {
	case categories.Template() != nil, config.Param("categories").Template() != nil, config.Param("options.fallback").Dynamic():
		return node.Program{}, errVaryingOutputs
	case outputs == 0:
		return node.Program{}, errors.New("it needs at least one category")
	case n.hasOther:
		outputs++
	}
	if n.models, err = chat.ModelsOf(config); err != nil {
		return node.Program{}, err
	}
	n.shape = shaperOf(categories, n.schemaOf)
	program := batchingOption.Program(config, n.run)
	program.Outputs = outputs
	return program, nil
}

var errVaryingOutputs = node.Unsupported("an expression that decides how many outputs the node has")

func (n classifier) schemaOf(categories item.Value) (*item.Object, error) {
	properties := item.NewObject(0)
	add := func(name, description string) {
		properties.Set(name, item.NewObject(2).SetText("type", "boolean").SetText("description", description))
	}
	for _, value := range item.AsArray(categories) {
		category := item.AsObject(value)
		add(category.Text("category"), category.Text("description"))
	}
	if n.hasOther {
		add(otherKey, "The text belongs to none of the categories.")
	}
	return parser.ObjectSchema(properties, properties.Keys()...), nil
}

func (n classifier) run(c *node.Context) error {
	q := question{rules: "Set at most one category to true.", mends: c.Bool(autoFixingOption.Path)}
	if c.Bool("options.multiClass") {
		q.rules = "Set each category that applies to true."
	}
	q.rules += " If none fits, set them all to false."
	for _, category := range item.AsArray(atFirstItem(c, func() item.Value { return c.Value(categoriesPath) })) {
		q.categories = append(q.categories, item.AsObject(category).Text("category"))
	}
	answer, err := n.ask(c, q)
	if err != nil {
		return err
	}
	input, placed := c.Item(), false
	for output, category := range q.categories {
		if item.Truthy(item.At(answer, category)) {
			c.EmitTo(output, input)
			placed = true
		}
	}
	if n.hasOther && (!placed || item.Truthy(item.At(answer, otherKey))) {
		c.EmitTo(len(q.categories), input)
	}
	return nil
}
