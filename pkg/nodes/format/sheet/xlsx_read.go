package sheet

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/format/budget"
)

// workbook streams the parts of an xlsx file. Every byte that it unpacks and
// every cell that it pads is charged to the budget first, and it writes no
// temporary file; the spreadsheet libraries promise neither.
type workbook struct {
	archive  *zip.Reader
	spending *budget.Budget
	// shared holds the texts that cells refer to by number.
	shared []item.Value
	grid   Grid
	// styles holds the style of each of the grid's numbers that has one.
	styles [][]int32
	// formats is read only if a number's format matters.
	formats func() ([]numberFormat, error)
	// from1904 is set if the workbook counts its dates from that year, as old Macs did.
	from1904 bool
}

// parts are the names of a workbook's parts in its archive.
type parts struct{ sheet, texts, styles string }

type relationships struct {
	All []struct {
		ID     string `xml:"Id,attr"`
		Type   string `xml:"Type,attr"`
		Target string `xml:"Target,attr"`
	} `xml:"Relationship"`
}

type richText struct {
	Plain string   `xml:"t"`
	Runs  []string `xml:"r>t"`
}

type xlsxCell struct {
	Name   string   `xml:"r,attr"`
	Type   string   `xml:"t,attr"`
	Style  int32    `xml:"s,attr"`
	Value  *string  `xml:"v"`
	Inline richText `xml:"is"`
}

// ReadXLSX returns the worksheet with a name, or the first for "". A formula
// gives its stored result, a date its serial number since 1900, and an error its text, such as #N/A.
func ReadXLSX(data []byte, sheetName string, spending *budget.Budget) (Grid, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return Grid{}, fmt.Errorf("the file is not an xlsx workbook: %w", err)
	}
	w := workbook{archive: archive, spending: spending}
	found, sheetNames, err := w.locate(sheetName)
	w.formats = sync.OnceValues(func() ([]numberFormat, error) { return w.readFormats(found.styles) })
	w.grid.shown = w.shown
	if err == nil && found.texts != "" {
		err = w.scan(found.texts, w.readSharedText)
	}
	if err == nil {
		err = w.readSheet(found.sheet)
	}
	if err == nil && sheetName == "" && len(sheetNames) > 1 && w.grid.isCover() {
		err = fmt.Errorf("the first sheet holds no table; set Sheet Name to one of %q", sheetNames)
	}
	return w.grid, err
}

// scan calls visit for each element of a part that an earlier call did not consume.
func (w *workbook) scan(part string, visit func(*xml.Decoder, xml.StartElement) error) error {
	file, err := w.archive.Open(part)
	if err != nil {
		return fmt.Errorf("the file is not an xlsx workbook: it has no %s", part)
	}
	defer file.Close()
	// archive/zip fails a part that unpacks to more than the size that it states.
	if info, err := file.Stat(); err != nil || !w.spending.Spend(int(min(uint64(info.Size()), 1<<40))) {
		return errors.Join(err, w.spending.Err())
	}
	tokens := xml.NewDecoder(file)
	for w.spending.Spend(0) {
		token, err := tokens.Token()
		if start, ok := token.(xml.StartElement); ok {
			err = visit(tokens, start)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("cannot read %s in the workbook: %w", part, err)
		}
	}
	return w.spending.Err()
}

func (w *workbook) decode(part string, into any) error {
	return w.scan(part, func(tokens *xml.Decoder, root xml.StartElement) error { return tokens.DecodeElement(into, &root) })
}

// locate returns the parts that hold a sheet and what it refers to, and the names of all the sheets.
func (w *workbook) locate(sheetName string) (found parts, names []string, err error) {
	var book struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []struct {
			Name string `xml:"name,attr"`
			ID   string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	var links relationships
	if err := w.decode("xl/workbook.xml", &book); err != nil {
		return parts{}, nil, err
	}
	if err := w.decode("xl/_rels/workbook.xml.rels", &links); err != nil {
		return parts{}, nil, err
	}
	w.from1904 = book.Properties.From1904
	linked := map[string]string{}
	for _, link := range links.All {
		part, absolute := strings.CutPrefix(link.Target, "/")
		if !absolute {
			part = path.Join("xl", part)
		}
		linked[link.ID] = part
		switch path.Base(link.Type) {
		case "sharedStrings":
			found.texts = part
		case "styles":
			found.styles = part
		}
	}
	for _, sheet := range book.Sheets {
		names = append(names, sheet.Name)
	}
	index := slices.IndexFunc(names, func(name string) bool { return sheetName == "" || name == sheetName })
	if index < 0 {
		return parts{}, nil, fmt.Errorf("the workbook has no sheet %q; it has %q", sheetName, names)
	}
	found.sheet = linked[book.Sheets[index].ID]
	return found, names, nil
}

func (w *workbook) readSharedText(tokens *xml.Decoder, start xml.StartElement) error {
	if start.Name.Local != "si" {
		return nil
	}
	var text richText
	err := tokens.DecodeElement(&text, &start)
	w.shared = append(w.shared, text.value())
	w.spending.Spend(cellBytes)
	return err
}

// escapedUnit is how xlsx writes a character that XML cannot hold.
var escapedUnit = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

func (t richText) value() item.Value {
	text := t.Plain + strings.Join(t.Runs, "")
	if strings.Contains(text, "_x") {
		text = escapedUnit.ReplaceAllStringFunc(text, func(escaped string) string {
			unit, _ := strconv.ParseUint(escaped[2:6], 16, 16)
			return string(rune(unit))
		})
	}
	return item.String(text)
}

func (w *workbook) readSheet(part string) error {
	used := Range{Top: maxRows, Left: maxColumns}
	// A row or cell without a name follows the one before.
	row, column := -1, -1
	err := w.scan(part, func(tokens *xml.Decoder, start xml.StartElement) error {
		switch start.Name.Local {
		case "row":
			row, column = rowIndex(start, row+1), -1
			used.Bottom = max(used.Bottom, min(row+1, maxRows))
		case "c":
			var cell xlsxCell
			if err := tokens.DecodeElement(&cell, &start); err != nil {
				return err
			}
			column++
			valid := row >= 0 && row < maxRows && column < maxColumns
			if cell.Name != "" {
				row, column, valid = parseCell(cell.Name)
			}
			if !valid {
				return fmt.Errorf("the cell %q lies outside a worksheet", cell.Name)
			}
			used = Range{min(used.Top, row), min(used.Left, column), max(used.Bottom, row+1), max(used.Right, column+1)}
			return w.put(row, column, cell)
		}
		return nil
	})
	if used.Right > 0 {
		w.grid.Used = used
	}
	return err
}

func rowIndex(row xml.StartElement, otherwise int) int {
	for _, attribute := range row.Attr {
		if number, err := strconv.Atoi(attribute.Value); attribute.Name.Local == "r" && err == nil {
			return min(number-1, maxRows)
		}
	}
	return otherwise
}

func (w *workbook) put(row, column int, cell xlsxCell) error {
	value, err := w.value(cell)
	if err != nil {
		return fmt.Errorf("cell %s%d: %w", columnName(column), row+1, err)
	}
	if value == nil {
		return nil
	}
	if missing := row + 1 - len(w.grid.Rows); missing > 0 {
		w.grid.Rows = append(w.grid.Rows, make([][]item.Value, missing)...)
		w.styles = append(w.styles, make([][]int32, missing)...)
	}
	if missing := column + 1 - len(w.grid.Rows[row]); missing > 0 {
		if !w.spending.Spend(missing * cellBytes) {
			return nil
		}
		w.grid.Rows[row] = append(w.grid.Rows[row], make([]item.Value, missing)...)
	}
	w.grid.Rows[row][column] = value
	if _, isNumber := value.(item.Number); isNumber && cell.Style != 0 {
		w.styles[row] = append(w.styles[row], make([]int32, max(column+1-len(w.styles[row]), 0))...)
		w.styles[row][column] = cell.Style
	}
	return nil
}

func (w *workbook) value(cell xlsxCell) (item.Value, error) {
	if cell.Type == "inlineStr" {
		return cell.Inline.value(), nil
	}
	if cell.Value == nil || *cell.Value == "" && cell.Type != "str" {
		return nil, nil
	}
	switch text := *cell.Value; cell.Type {
	case "s":
		index, err := strconv.Atoi(text)
		if err != nil || index < 0 || index >= len(w.shared) {
			return nil, fmt.Errorf("there is no shared text %q", text)
		}
		return w.shared[index], nil
	case "str", "e":
		return richText{Plain: text}.value(), nil
	case "b":
		return item.Bool(text == "1" || text == "true"), nil
	case "d":
		date, err := time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(text, "Z"))
		if err != nil {
			return item.String(text), nil
		}
		return SerialDate(date), nil
	default:
		number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil {
			return nil, fmt.Errorf("%q is not a number", text)
		}
		number, err = w.since1900(number, cell.Style)
		return item.Exactly(number, text), err
	}
}
