package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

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
	c.Expect(len(records))
	for _, record := range records {
		c.Emit(source.With(record))
	}
}

// sheetText decodes a file of rows. It fails for another kind of file, and where a character would be lost.
func sheetText(c *node.Context, codec textCodec, file item.File) (string, error) {
	const compoundFileStart, replacement = "\xD0\xCF\x11\xE0", "\uFFFD"
	if bytes.HasPrefix(file.Data, []byte(compoundFileStart)) {
		return "", errors.New("the file is an xls workbook or has a password; save it as xlsx without one")
	}
	text, err := codec.decode(c, file)
	if format := sheet.Foreign(text); format != "" {
		return "", fmt.Errorf("the file holds %s, which this operation cannot read as rows", format)
	}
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
	if sheet.IsPage(text) {
		return errors.New("the file holds an HTML page, and not CSV")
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
	grid, date, err := openSheet(c, codec, file)
	if err != nil {
		return err
	}
	layout, chosen := sheetLayout(c), c.Text("options.range")
	within, err := grid.Select(chosen)
	if layout.Header && chosen == "" {
		within, err = grid.Table()
	}
	if err != nil {
		return err
	}
	if date != nil && !c.Bool("options.rawData") {
		top := within.Top
		if layout.Header {
			top++
		}
		grid.Guess(top, date)
	}
	records, err := grid.Records(within, layout, newBudget(c))
	emitRecords(c, records)
	return err
}

// openSheet also returns the form that a date gets, if the file's cells have no types of their own.
func openSheet(c *node.Context, codec textCodec, file item.File) (grid sheet.Grid, date func(time.Time) item.Value, err error) {
	const zipStart = "PK\x03\x04"
	if bytes.HasPrefix(file.Data, []byte(zipStart)) {
		grid, err = sheet.ReadXLSX(file.Data, c.Text("options.sheetName"), newBudget(c))
		return grid, nil, err
	}
	text, err := sheetText(c, codec, file)
	if err != nil {
		return sheet.Grid{}, nil, err
	}
	if strings.HasPrefix(strings.TrimSpace(text), "<") {
		grid, err = sheet.ReadHTML(text, newBudget(c))
		return grid, sheet.ISODate, err
	}
	grid, err = sheet.ReadCSV(text, newBudget(c))
	expectsWorkbook := c.Text("operation") == "xlsx" || c.Text("fileFormat") == "xlsx" || file.Meta.Text("fileExtension") == "xlsx"
	if err == nil && expectsWorkbook && len(grid.Rows) < 2 {
		err = fmt.Errorf("the file is not an xlsx workbook, nor a table in another format: it holds %.60q", text)
	}
	return grid, sheet.SerialDate, err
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
