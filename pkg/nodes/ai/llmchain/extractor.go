package llmchain

import (
	"cmp"
	"errors"
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/ai/parser"
)

const extractorTask = "Fill in the fields below from the user's text. Take each value from that text, and invent none. " +
	"Leave out a field that is not required if the text does not give it."

var extractorSource = parser.Source{Default: "fromAttributes", RequiredSince: 1.2}

func extractorSpec() node.Spec {
	return node.Spec{
		Type: "@n8n/n8n-nodes-langchain.informationExtractor", Name: "Information Extractor", Versions: []float64{1, 1.1, 1.2},
		Doc: "Has a model take fields from a text, and gives them as `output`. The model is asked once to mend an answer that does not fit.",
		Parameters: slices.Concat([]node.Parameter{{Path: "text", Doc: "The text."}}, extractorSource.Parameters(), []node.Parameter{
			{Path: "attributes.attributes", Doc: "Each field's name, type and description, and whether it is required.", When: node.When{"schemaType": {"fromAttributes"}}},
			{Path: "options.systemPromptTemplate", Doc: "The system message."},
		}, batchingOption.Parameters()),
		Compile: compileExtractor,
	}
}

func compileExtractor(config *node.Config) (_ node.Program, err error) {
	r := reader{textPath: "text", task: extractorTask}
	if r.models, err = chat.ModelsOf(config); err != nil {
		return node.Program{}, err
	}
	if config.Literal("schemaType") == "fromAttributes" {
		r.shape = shaperOf(config.Param("attributes.attributes"), schemaOfAttributes)
	} else if r.shape, err = extractorSource.Compile(config, nil); err != nil {
		return node.Program{}, err
	}
	return batchingOption.Program(config, func(c *node.Context) error {
		fields, err := r.ask(c, question{mends: true})
		if err == nil {
			c.Emit(item.Item{JSON: item.NewObject(1).Set("output", fields)})
		}
		return err
	}), nil
}

func schemaOfAttributes(attributes item.Value) (*item.Object, error) {
	properties := item.NewObject(0)
	var required []string
	for _, value := range item.AsArray(attributes) {
		attribute := item.AsObject(value)
		name, property := attribute.Text("name"), item.NewObject(3).SetText("type", cmp.Or(attribute.Text("type"), "string"))
		if attribute.Text("type") == "date" {
			property.SetText("type", "string").SetText("format", "date")
		}
		properties.Set(name, property.SetText("description", attribute.Text("description")))
		if item.Truthy(attribute.Get("required")) && !slices.Contains(required, name) {
			required = append(required, name)
		}
	}
	if properties.Len() == 0 {
		return nil, errors.New("it needs at least one attribute")
	}
	return parser.ObjectSchema(properties, required...), nil
}
