package format

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func spreadsheetFileSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.spreadsheetFile",
		Name:     "Spreadsheet File",
		Versions: []float64{1, 2},
		Doc: `The forerunner of Extract from File and Convert to File, and it differs from n8n as they do.
Version 1 reads CSV as a spreadsheet program would: numbers, truth values and dates such as 2024-01-31 get their type.
The default format for writing is xls, which Belay does not write; choose xlsx.`,
		Parameters: slices.Concat(
			[]node.Parameter{
				{Path: "operation", Doc: "Whether to read or write.", Default: item.String("fromFile"), Choices: []string{"fromFile", "toFile"}},
				{Path: "binaryPropertyName", Doc: "The name under which the item holds the file.", Default: dataKey},
			},
			only("operation", []string{"fromFile"}, append(sheetReadParameters(),
				node.Parameter{Path: "fileFormat", Doc: "The kind of file.", Default: item.String("autodetect"), Choices: append(sheetFormats(), "autodetect"), Since: 2},
				node.Parameter{Path: encodingPath, Doc: "The character set of a file without a byte order mark, if it is [not found by itself](data.md#text)."},
			)...),
			only("operation", []string{"toFile"}, append(sheetWriteParameters(),
				node.Parameter{Path: "fileFormat", Doc: "The kind of file.", Choices: sheetFormats()},
				node.Parameter{Path: "options.fileName", Doc: "The file's name."},
			)...),
		),
		Compile: compileSpreadsheetFile,
	}
}

func compileSpreadsheetFile(config *node.Config) (node.Program, error) {
	if config.Literal("operation") == "toFile" {
		if config.Literal("fileFormat") == "" {
			return node.Program{}, node.Unsupported(`fileFormat "xls"`)
		}
		write := func(c *node.Context) error { return writeSheet(c, c.Text("fileFormat"), "spreadsheet") }
		return node.Program{All: write, FailsAsOne: true}, nil
	}
	codec, err := newTextCodec(config)
	return node.Program{Each: func(c *node.Context) error {
		file, err := sourceFile(c, "binaryPropertyName")
		if err != nil {
			return err
		}
		if format := c.Text("fileFormat"); c.Node.Version >= 2 && (format == "csv" || format == "autodetect" && isCSV(file)) {
			return readCSV(c, codec, file)
		}
		return readSheet(c, codec, file)
	}}, err
}

func isCSV(file item.File) bool {
	mimeType := file.Meta.Text("mimeType")
	return mimeType == "text/csv" || mimeType == "text/plain" && file.Meta.Text("fileExtension") == "csv"
}
