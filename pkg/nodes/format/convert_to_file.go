package format

import (
	"cmp"
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

const jsonType = "application/json"

func convertToFileSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.convertToFile",
		Name:     "Convert to File",
		Versions: []float64{1, 1.1},
		Doc: `Writes items as a file. In a spreadsheet, each nested field gets a column named by its path.

Unlike in n8n:

- In CSV, text that a spreadsheet would run as a formula starts with an apostrophe. Signed numbers do not.
- In CSV and HTML, whole numbers keep every digit and fractions keep 15; n8n rounds both to about 10.
- An HTML table is plain markup, without the data attributes that n8n adds.
- A character that the chosen encoding lacks is an error; n8n writes a question mark.
- Base64 may come as a ` + "`data:`" + ` address; n8n decodes the prefix into the file.`,
		Parameters: slices.Concat(
			[]node.Parameter{
				{Path: "operation", Doc: "The kind of file.", Default: item.String("csv"), Choices: append(sheetFormats(), "toJson", "toText", "toBinary")},
				{Path: "binaryPropertyName", Doc: "The name under which the item holds the file.", Default: dataKey},
				{Path: "options.fileName", Doc: "The file's name."},
			},
			only("operation", sheetFormats(), sheetWriteParameters()...),
			only("operation", []string{"toJson"},
				node.Parameter{Path: "mode", Doc: "One file for all items, or one for each.", Default: item.String("once"), Choices: []string{"once", "each"}},
				node.Parameter{Path: "options.format", Doc: "Indent the JSON."},
			),
			only("operation", []string{"toText", "toBinary"},
				node.Parameter{Path: "sourceProperty", Doc: "The field to write, with dots for nesting."},
			),
			only("operation", []string{"toBinary"},
				node.Parameter{Path: "options.mimeType", Doc: "The file's type, by default found from its name or content."},
				node.Parameter{Path: "options.dataIsBase64", Doc: "The field holds base64, not text.", Default: item.Bool(true), Before: 1.1},
			),
			only("operation", []string{"toJson", "toText", "toBinary"},
				node.Parameter{Path: encodingPath, Doc: "The character set, by default UTF-8."},
				node.Parameter{Path: "options.addBOM", Doc: "With an encoding chosen, start with a byte order mark."},
			),
		),
		Compile: compileConvertToFile,
	}
}

type fileWriter struct{ codec textCodec }

func compileConvertToFile(config *node.Config) (node.Program, error) {
	codec, err := newTextCodec(config)
	w := fileWriter{codec}
	switch operation := config.Literal("operation"); {
	case operation == "toJson" && config.Literal("mode") == "each":
		return node.Program{Each: func(c *node.Context) error { return w.json(c, c.Item().JSON, c.Item()) }}, err
	case operation == "toJson":
		return node.Program{All: func(c *node.Context) error { return w.json(c, allJSON(c), c.Batch()...) }, FailsAsOne: true}, err
	case operation == "toText":
		return node.Program{Each: w.text}, err
	case operation == "toBinary":
		return node.Program{Each: w.binary}, err
	default:
		return node.Program{All: func(c *node.Context) error { return writeSheet(c, operation, "File") }, FailsAsOne: true}, nil
	}
}

func (w fileWriter) json(c *node.Context, value item.Value, sources ...item.Item) error {
	if spending := newBudget(c); !spending.Spend(item.Footprint(value, c.Limits.ExecutionBytes)) {
		return spending.Err()
	}
	var encoder item.Encoder
	if c.Bool("options.format") {
		encoder.Indent = "  "
	}
	data, err := w.codec.encode(c, string(encoder.Append(nil, value)))
	if err != nil {
		return err
	}
	emitFile(c, namedFile(c.Text("binaryPropertyName"), data, c.Text("options.fileName"), jsonType), sources...)
	return nil
}

// fileText returns a scalar as text, and anything else as JSON with its MIME type.
func fileText(value item.Value) (text, mimeType string) {
	switch value.(type) {
	case item.String, item.Number, item.Integer, item.Bool:
		return item.Text(value), ""
	}
	return item.JSON(value), jsonType
}

func (w fileWriter) text(c *node.Context) error {
	value, err := sourceValue(c, "sourceProperty")
	if err != nil {
		return err
	}
	text, mimeType := fileText(value)
	data, err := w.codec.encode(c, text)
	if err != nil {
		return err
	}
	name := cmp.Or(c.Text("options.fileName"), "file.txt")
	emitFile(c, namedFile(c.Text("binaryPropertyName"), data, name, cmp.Or(mimeType, "text/plain")), c.Item())
	return nil
}

func (w fileWriter) binary(c *node.Context) error {
	value, err := sourceValue(c, "sourceProperty")
	if err != nil {
		return err
	}
	var data []byte
	var text, mimeType string
	if c.Node.Version >= 1.1 || c.Bool("options.dataIsBase64") {
		data, err = base64Bytes(value)
	} else {
		text, mimeType = fileText(value)
		data, err = w.codec.encode(c, text)
	}
	if err != nil {
		return err
	}
	mimeType = cmp.Or(c.Text("options.mimeType"), mimeType)
	emitFile(c, namedFile(c.Text("binaryPropertyName"), data, c.Text("options.fileName"), mimeType), c.Item())
	return nil
}
