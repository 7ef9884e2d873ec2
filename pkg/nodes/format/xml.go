package format

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/format/xmljson"
)

func xmlSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.xml",
		Name:     "XML",
		Versions: []float64{1},
		Doc: `Replaces an item by the JSON for the XML in one of its fields, or by its own XML.
Entities that a document declares are never expanded or fetched; using one is an error.
When the node continues on error, a failed item goes on with its error; n8n drops it.
A list within a list is written as the lines of one element; n8n leaves its values out.`,
		Parameters: slices.Concat(
			[]node.Parameter{
				{Path: "mode", Doc: "The direction.", Default: item.String("xmlToJson"), Choices: []string{"xmlToJson", "jsonToxml"}},
				{Path: "dataPropertyName", Doc: "The field that holds the XML.", Default: dataKey},
				{Path: "options.attrkey", Doc: "The key that holds an element's attributes.", Default: item.String("$")},
				{Path: "options.charkey", Doc: "The key that holds an element's text.", Default: item.String("_")},
			},
			only("mode", []string{"xmlToJson"},
				node.Parameter{Path: "options.explicitArray", Doc: "Make a list even of a child that occurs once."},
				node.Parameter{Path: "options.explicitRoot", Doc: "Put the result under the root element's name.", Default: item.Bool(true)},
				node.Parameter{Path: "options.ignoreAttrs", Doc: "Leave out attributes."},
				node.Parameter{Path: "options.mergeAttrs", Doc: "Treat attributes as children.", Default: item.Bool(true)},
				node.Parameter{Path: "options.normalize", Doc: "Trim text, and make one space of each run of white space."},
				node.Parameter{Path: "options.normalizeTags", Doc: "Put the names of elements in lower case."},
				node.Parameter{Path: "options.trim", Doc: "Trim text."},
			),
			only("mode", []string{"jsonToxml"},
				node.Parameter{Path: "options.cdata", Doc: "Wrap text in CDATA instead of escaping it."},
				node.Parameter{Path: "options.headless", Doc: "Leave out the XML declaration."},
				node.Parameter{Path: "options.rootName", Doc: "The root element. With the default, an item's only key takes its place.", Default: item.String(xmljson.DefaultRoot)},
			),
		),
		Compile: each(func(c *node.Context) error {
			keys := xmljson.Keys{Attributes: c.Text("options.attrkey"), Text: c.Text("options.charkey")}
			if c.Text("mode") == "jsonToxml" {
				return writeXML(c, keys)
			}
			return readXML(c, keys)
		}),
	}
}

func readXML(c *node.Context, keys xmljson.Keys) error {
	name := c.Text("dataPropertyName")
	text, ok := c.Item().Object().Get(name).(item.String)
	if !ok {
		return fmt.Errorf("the item has no text in the field %q", name)
	}
	value, err := xmljson.Decoder{
		Keys:             keys,
		AlwaysArrays:     c.Bool("options.explicitArray"),
		KeepRoot:         c.Bool("options.explicitRoot"),
		IgnoreAttributes: c.Bool("options.ignoreAttrs"),
		MergeAttributes:  c.Bool("options.mergeAttrs"),
		Normalize:        c.Bool("options.normalize"),
		Trim:             c.Bool("options.trim"),
		LowerCaseTags:    c.Bool("options.normalizeTags"),
	}.Decode(string(text), newBudget(c))
	if err != nil {
		return err
	}
	c.Emit(c.Item().With(value))
	return nil
}

func writeXML(c *node.Context, keys xmljson.Keys) error {
	text, err := xmljson.Encoder{
		Keys:     keys,
		Root:     cmp.Or(c.Text("options.rootName"), xmljson.DefaultRoot),
		Headless: c.Bool("options.headless"),
		CDATA:    c.Bool("options.cdata"),
	}.Encode(c.Item().JSON, newBudget(c))
	if err != nil {
		return err
	}
	c.Emit(c.Item().With(item.NewObject(1).SetText(c.Text("dataPropertyName"), text)))
	return nil
}
