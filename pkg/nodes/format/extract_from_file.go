package format

import (
	"encoding/base64"
	"slices"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// toBase64 is n8n's spelling of the operation.
const toBase64 = "binaryToPropery"

func extractFromFileSpec() node.Spec {
	wholeFile := []string{"fromJson", "text", "xml", toBase64}
	return node.Spec{
		Type:     "n8n-nodes-base.extractFromFile",
		Name:     "Extract from File",
		Versions: []float64{1, 1.1},
		Doc: `Reads a file into items: one for each row of a spreadsheet, or one that holds the whole content.

[Text, numbers and files](data.md) says how charsets, delimiters, titles and dates are read. Unlike in n8n:

- A row of empty cells in CSV gives no item, unless empty cells are included.
- A repeated column name gets a number, as in ` + "`name_1`" + `; n8n keeps only the last such column.
- A faulty row in CSV is an error that names the line.
  Version 1 of n8n's node stops at a faulty row and reports success.`,
		Parameters: slices.Concat(
			[]node.Parameter{
				{Path: "operation", Doc: "The kind of file.", Default: item.String("csv"), Choices: append(sheetFormats(), wholeFile...)},
				{Path: "binaryPropertyName", Doc: "The name under which the item holds the file.", Default: dataKey},
				{Path: encodingPath, Doc: "The character set of a file without a byte order mark, if it is [not found by itself](data.md#text)."},
			},
			only("operation", sheetFormats(), sheetReadParameters()...),
			only("operation", wholeFile,
				node.Parameter{Path: "destinationKey", Doc: "The field for the content, with dots for nesting.", Default: dataKey},
				node.Parameter{Path: "options.keepSource", Doc: "What to keep of the input item.", Choices: []string{"json", "binary", "both"}},
				node.Parameter{Path: "options.stripBOM", Doc: "With an encoding chosen, drop a byte order mark.", Default: item.Bool(true)},
			),
		),
		Compile: compileExtractFromFile,
	}
}

func compileExtractFromFile(config *node.Config) (node.Program, error) {
	operation := config.Literal("operation")
	codec, err := newTextCodec(config)
	if err != nil && operation != toBase64 {
		return node.Program{}, err
	}
	return node.Program{Each: func(c *node.Context) error {
		file, err := sourceFile(c, "binaryPropertyName")
		switch {
		case err != nil:
			return err
		case operation == "csv":
			return readCSV(c, codec, file)
		case slices.Contains(sheetFormats(), operation):
			return readSheet(c, codec, file)
		}
		value, err := fileValue(c, codec, file, operation)
		if err != nil {
			return err
		}
		keep, out := c.Text("options.keepSource"), c.Item()
		if keep != "json" && keep != "both" {
			out.JSON = nil
		}
		if keep != "binary" && keep != "both" {
			out.Files = withoutFile(out.Files, file.Property)
		}
		return emitWithField(c, out, "destinationKey", value)
	}}, nil
}

// fileValue returns a whole file as base64, as parsed JSON or as text.
func fileValue(c *node.Context, codec textCodec, file item.File, operation string) (item.Value, error) {
	if operation == toBase64 {
		return item.String(base64.StdEncoding.EncodeToString(file.Data)), nil
	}
	text, err := codec.decode(c, file)
	switch {
	case err != nil:
		return nil, err
	case operation != "fromJson":
		return item.String(text), nil
	case text == "":
		return item.NewObject(0), nil
	}
	return capacity.ParseJSON(c.Ctx, text)
}

// emitWithField emits an item with a value in the field that a parameter names, with dots for nesting.
func emitWithField(c *node.Context, out item.Item, path string, value item.Value) error {
	object, err := field.Dotted(c.Text(path)).Set(out.Object(), value)
	if err != nil {
		return err
	}
	out.JSON = object
	c.Emit(out)
	return nil
}
