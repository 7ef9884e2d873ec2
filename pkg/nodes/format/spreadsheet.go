package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/attachment"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/format/sheet"
)

// sheetFormats are the formats of rows that Belay reads and writes.
func sheetFormats() []string { return []string{"csv", "html", "xlsx"} }

func sheetReadParameters() []node.Parameter {
	return []node.Parameter{
		{Path: "options.headerRow", Doc: "Take the keys from the first row. Otherwise each item has its cells under `row`.", Default: item.Bool(true)},
		{Path: "options.includeEmptyCells", Doc: "Give empty text for an empty cell, instead of leaving it out."},
		{Path: "options.delimiter", Doc: "CSV: what separates the columns. Without it, a comma, semicolon, tab or bar is found from the file."},
		{Path: "options.fromLine", Doc: "CSV: the first line to read, counted from 1."},
		{Path: "options.maxRowCount", Doc: "CSV: stop after this many rows."},
		{Path: "options.relaxQuotes", Doc: "CSV: keep a misplaced quote as text."},
		{Path: "options.skipRecordsWithErrors.value.enabled", Doc: "CSV: leave out faulty rows instead of failing."},
		{Path: "options.skipRecordsWithErrors.value.maxSkippedRecords", Doc: "CSV: fail all the same once more rows than this are faulty."},
		{Path: "options.sheetName", Doc: "xlsx: the sheet to read, by default the first."},
		{Path: "options.range", Doc: "xlsx and HTML: the row to start at, counted from 0, or cells such as `A2:D9`."},
		{Path: "options.rawData", Doc: "HTML: keep every cell as text."},
	}
}

func sheetWriteParameters() []node.Parameter {
	return []node.Parameter{
		{Path: "options.headerRow", Doc: "Write the keys as the first row.", Default: item.Bool(true)},
		{Path: "options.delimiter", Doc: "CSV: what separates the columns.", Default: item.String(",")},
		{Path: "options.sheetName", Doc: "xlsx: the name of the sheet.", Default: item.String("Sheet")},
		{Path: "options.compression", Doc: "xlsx: has no effect, because the file is always compressed."},
	}
}

func sheetLayout(c *node.Context) sheet.Layout {
	return sheet.Layout{Header: c.Bool("options.headerRow"), EmptyCells: c.Bool("options.includeEmptyCells")}
}

func emitRecords(c *node.Context, records []*item.Object) {
	source := c.Item()
	for _, record := range records {
		c.Emit(source.With(record))
	}
}

// sheetText decodes a file of rows, and fails where that lost a character.
func sheetText(c *node.Context, codec textCodec, file item.File) (string, error) {
	const replacement = "\uFFFD"
	text, err := codec.decode(c, file)
	if before, _, lost := strings.Cut(text, replacement); lost && !bytes.Contains(file.Data, []byte(replacement)) {
		return "", fmt.Errorf("line %d has bytes that are not in the file's encoding; set Encoding, to latin1 for example", sheet.LineAfter(before))
	}
	return text, err
}

// readCSV emits the rows of a file with every value as text.
func readCSV(c *node.Context, codec textCodec, file item.File) error {
	text, err := sheetText(c, codec, file)
	if err != nil {
		return err
	}
	records, err := sheet.CSV{
		Layout:      sheetLayout(c),
		Separator:   strings.ReplaceAll(c.Text("options.delimiter"), `\t`, "\t"),
		FromLine:    c.Int("options.fromLine"),
		MaxRows:     c.Int("options.maxRowCount"),
		RelaxQuotes: c.Bool("options.relaxQuotes"),
		SkipFaults:  c.Bool("options.skipRecordsWithErrors.value.enabled"),
		MaxSkipped:  c.Int("options.skipRecordsWithErrors.value.maxSkippedRecords"),
	}.Records(text, newBudget(c))
	if err == nil {
		emitRecords(c, records)
	}
	return err
}

// readSheet emits the rows of a file as a spreadsheet program would open it, whatever it is called.
func readSheet(c *node.Context, codec textCodec, file item.File) error {
	grid, err := openSheet(c, codec, file)
	if err != nil {
		return err
	}
	within, err := grid.Select(c.Text("options.range"))
	if err != nil {
		return err
	}
	records, err := grid.Records(within, sheetLayout(c), newBudget(c))
	emitRecords(c, records)
	return err
}

func openSheet(c *node.Context, codec textCodec, file item.File) (sheet.Grid, error) {
	data := file.Data
	const zipStart, compoundFileStart = "PK\x03\x04", "\xD0\xCF\x11\xE0"
	if bytes.HasPrefix(data, []byte(zipStart)) {
		return sheet.ReadXLSX(data, c.Text("options.sheetName"), newBudget(c))
	}
	if bytes.HasPrefix(data, []byte(compoundFileStart)) {
		return sheet.Grid{}, errors.New("the file is an xls workbook or has a password; save it as xlsx without one")
	}
	text, err := sheetText(c, codec, file)
	if err != nil {
		return sheet.Grid{}, err
	}
	read, date := sheet.ReadCSV, sheet.SerialDate
	if strings.HasPrefix(strings.TrimSpace(text), "<") {
		read, date = sheet.ReadHTML, sheet.ISODate
	}
	grid, err := read(text, newBudget(c))
	if !c.Bool("options.rawData") {
		grid.Guess(date)
	}
	return grid, err
}

// writeSheet emits one file that holds all the items.
func writeSheet(c *node.Context, format, defaultName string) error {
	spending := newBudget(c)
	grid, err := sheet.Flatten(allJSON(c), c.Bool("options.headerRow"), spending)
	if err != nil {
		return err
	}
	var data []byte
	switch format {
	case "csv":
		data, err = grid.WriteCSV(cmp.Or(c.Text("options.delimiter"), ","), spending)
	case "html":
		data, err = grid.WriteHTML(spending)
	case "xlsx":
		data, err = grid.WriteXLSX(cmp.Or(c.Text("options.sheetName"), "Sheet"), spending)
	default:
		err = node.Unsupported("the file format %q", format)
	}
	if err != nil {
		return err
	}
	name := cmp.Or(c.Text("options.fileName"), defaultName+"."+format)
	emitFile(c, attachment.New(c.Text("binaryPropertyName"), data, name, ""), c.Batch()...)
	return nil
}

func allJSON(c *node.Context) item.Array {
	values := make(item.Array, len(c.Batch()))
	for i, it := range c.Batch() {
		values[i] = it.JSON
	}
	return values
}

// emitFile emits an item that holds nothing but a file.
func emitFile(c *node.Context, file item.File, sources ...item.Item) {
	c.Emit(item.Item{JSON: item.NewObject(0), Files: item.Files{file}, From: item.FromAll(sources...)})
}
