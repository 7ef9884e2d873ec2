package format

import (
	"cmp"
	"slices"

	"github.com/belay-engine/belay/pkg/expr/attachment"
	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func moveBinaryDataSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.moveBinaryData",
		Name:     "Convert to/from binary data",
		Versions: []float64{1, 1.1},
		Doc:      "Moves data between an item's fields and its files. As in n8n, an item that lacks the source gives no output.",
		Parameters: slices.Concat(
			[]node.Parameter{
				{Path: "mode", Doc: "The direction.", Default: item.String("binaryToJson"), Choices: []string{"binaryToJson", "jsonToBinary"}},
				{Path: "sourceKey", Doc: "The file or field to read.", Default: dataKey},
				{Path: "destinationKey", Doc: "The field or file to write.", Default: dataKey},
				{Path: encodingPath, Doc: "The character set. Without it, a file is written as UTF-8, and read in [its own](data.md#text)."},
				{Path: "options.keepSource", Doc: "Keep what was read."},
			},
			only("mode", []string{"binaryToJson"},
				node.Parameter{Path: "setAllData", Doc: "Replace the item's fields by the file's JSON.", Default: item.Bool(true)},
				node.Parameter{Path: "options.jsonParse", Doc: "Read the file as JSON."},
				node.Parameter{Path: "options.keepAsBase64", Doc: "Give the file as base64."},
				node.Parameter{Path: "options.stripBOM", Doc: "With an encoding chosen, drop a byte order mark.", Default: item.Bool(true)},
			),
			only("mode", []string{"jsonToBinary"},
				node.Parameter{Path: "convertAllData", Doc: "Write all of the item's fields.", Default: item.Bool(true)},
				node.Parameter{Path: "options.dataIsBase64", Doc: "The field holds base64."},
				node.Parameter{Path: "options.useRawData", Doc: "Write text as it is, not as JSON."},
				node.Parameter{Path: "options.addBOM", Doc: "With an encoding chosen, start with a byte order mark."},
				node.Parameter{Path: "options.fileName", Doc: "The file's name."},
				node.Parameter{Path: "options.mimeType", Doc: "The file's type."},
			),
		),
		Compile: func(config *node.Config) (node.Program, error) {
			codec, err := newTextCodec(config)
			return node.Program{Each: func(c *node.Context) error {
				if c.Text("mode") == "jsonToBinary" {
					return moveToFile(c, codec)
				}
				return moveFromFile(c, codec)
			}}, err
		},
	}
}

func moveFromFile(c *node.Context, codec textCodec) error {
	out := c.Item()
	file, ok := out.Files.Get(c.Text("sourceKey"))
	if !ok {
		return nil
	}
	replacesAll, operation := c.Bool("setAllData"), "text"
	switch {
	case !replacesAll && c.Bool("options.keepAsBase64"):
		operation = toBase64
	case replacesAll || c.Bool("options.jsonParse"):
		operation = "fromJson"
	}
	value, err := fileValue(c, codec, file, operation)
	if err != nil {
		return err
	}
	if !c.Bool("options.keepSource") {
		out.Files = withoutFile(out.Files, file.Property)
	}
	if !replacesAll {
		return emitWithField(c, out, "destinationKey", value)
	}
	out.JSON = value
	c.Emit(out)
	return nil
}

func moveToFile(c *node.Context, codec textCodec) error {
	out := c.Item()
	value, rest := out.JSON, item.NewObject(0)
	movesAll := c.Bool("convertAllData")
	if !movesAll {
		source := field.Dotted(c.Text("sourceKey"))
		value, rest = source.Get(out.JSON), source.Unset(out.Object())
	}
	if value == nil {
		return nil
	}
	var data []byte
	var err error
	text, mimeType := fileText(value)
	switch {
	case !movesAll && c.Bool("options.dataIsBase64"):
		data, err = base64Bytes(value)
	case c.Bool("options.useRawData"):
		data, err = codec.encode(c, text)
	default:
		mimeType = jsonType
		data, err = codec.encode(c, item.JSON(value))
	}
	if err != nil {
		return err
	}
	describe := namedFile
	if c.Node.Version < 1.1 {
		describe = attachment.New
	}
	mimeType = cmp.Or(c.Text("options.mimeType"), mimeType)
	out.Files = out.Files.With(describe(c.Text("destinationKey"), data, c.Text("options.fileName"), mimeType))
	if !c.Bool("options.keepSource") {
		out.JSON = rest
	}
	c.Emit(out)
	return nil
}
