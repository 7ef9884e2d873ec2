package sheet

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/format/budget"
	"github.com/belay-engine/belay/pkg/nodes/format/page"
)

// The parts of a workbook with one sheet, as ECMA-376 has them.
const (
	schemas = "http://schemas.openxmlformats.org/"

	contentTypesPart = `<Types xmlns="` + schemas + `package/2006/content-types">` +
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
		`<Default Extension="xml" ContentType="application/xml"/>` +
		`<Override PartName="/xl/workbook.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"/>` +
		`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"/>` +
		`</Types>`
	relationshipPart = `<Relationships xmlns="` + schemas + `package/2006/relationships">` +
		`<Relationship Id="rId1" Type="` + schemas + `officeDocument/2006/relationships/%s" Target="%s"/>` +
		`</Relationships>`
	workbookPart = `<workbook xmlns="` + schemas + `spreadsheetml/2006/main" xmlns:r="` + schemas + `officeDocument/2006/relationships">` +
		`<sheets><sheet name="%s" sheetId="1" r:id="rId1"/></sheets>` +
		`</workbook>`
	worksheetStart = `<worksheet xmlns="` + schemas + `spreadsheetml/2006/main"><dimension ref="A1:%s%d"/><sheetData>`
	worksheetEnd   = `</sheetData></worksheet>`
)

// Excel refuses a workbook that passes either length.
const (
	longestSheetName = 31
	longestCell      = 32767
)

// WriteXLSX returns a workbook that holds the sheet. Text is always stored as text, never as a formula.
func (g Grid) WriteXLSX(sheetName string, spending *budget.Budget) ([]byte, error) {
	if page.Length(sheetName) > longestSheetName || strings.ContainsAny(sheetName, `:\/?*[]`) {
		return nil, fmt.Errorf(`the sheet name %q must have at most %d characters, and none of : \ / ? * [ ]`, sheetName, longestSheetName)
	}
	worksheet, err := g.worksheet(spending)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, part := range [...]struct {
		name    string
		content []byte
	}{
		{"[Content_Types].xml", []byte(contentTypesPart)},
		{"_rels/.rels", fmt.Appendf(nil, relationshipPart, "officeDocument", "xl/workbook.xml")},
		{"xl/workbook.xml", fmt.Appendf(nil, workbookPart, escapeText(sheetName))},
		{"xl/_rels/workbook.xml.rels", fmt.Appendf(nil, relationshipPart, "worksheet", "worksheets/sheet1.xml")},
		{"xl/worksheets/sheet1.xml", worksheet},
	} {
		// Always deflated: archive/zip writes a part's size after it, and n8n cannot read a stored part that way.
		file, err := archive.Create(part.name)
		if err != nil {
			return nil, err
		}
		if _, err := fmt.Fprintf(file, "%s%s", xml.Header, part.content); err != nil {
			return nil, err
		}
	}
	err = archive.Close()
	return out.Bytes(), err
}

func (g Grid) worksheet(spending *budget.Budget) ([]byte, error) {
	if len(g.Rows) > maxRows || g.Used.Right > maxColumns {
		return nil, fmt.Errorf("%d rows of %d columns do not fit a worksheet, which has %d of %d", len(g.Rows), g.Used.Right, maxRows, maxColumns)
	}
	out := fmt.Appendf(nil, worksheetStart, columnName(max(g.Used.Right-1, 0)), max(len(g.Rows), 1))
	for i, row := range g.Rows {
		number := strconv.Itoa(i + 1)
		out = append(out, `<row r="`+number+`">`...)
		for column, cell := range row {
			if cell == nil {
				continue
			}
			name := columnName(column) + number
			if text, ok := cell.(item.String); ok && page.Length(string(text)) > longestCell {
				return nil, fmt.Errorf("the text for cell %s is longer than the %d characters that a cell holds", name, longestCell)
			}
			element := `<c r="` + name + `"` + cellContent(cell) + "</c>"
			if !spending.Spend(len(element)) {
				return nil, spending.Err()
			}
			out = append(out, element...)
		}
		out = append(out, "</row>"...)
	}
	return append(out, worksheetEnd...), nil
}

// cellContent returns a cell's XML from its type to the end of its value.
func cellContent(cell item.Value) string {
	switch cell := cell.(type) {
	case item.Bool:
		if cell {
			return ` t="b"><v>1</v>`
		}
		return ` t="b"><v>0</v>`
	case item.Number:
		if number := float64(cell); !math.IsNaN(number) && !math.IsInf(number, 0) {
			return "><v>" + cell.String() + "</v>"
		}
	}
	return ` t="inlineStr"><is><t xml:space="preserve">` + escapeText(item.Text(cell)) + "</t></is>"
}

// needsUnit finds what XML cannot hold, and text that would read as an escape for it.
var needsUnit = regexp.MustCompile(`[\x00-\x08\x0B\x0C\x0E-\x1F]|_x[0-9A-Fa-f]{4}`)

func escapeText(text string) string {
	text = needsUnit.ReplaceAllStringFunc(text, func(found string) string { return fmt.Sprintf("_x%04X_%s", found[0], found[1:]) })
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text)) // a Builder cannot fail
	return out.String()
}
