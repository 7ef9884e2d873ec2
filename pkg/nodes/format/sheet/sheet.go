// Package sheet reads and writes rows of cells: as CSV, as xlsx and as an HTML table.
package sheet

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/format/budget"
)

// The size of an Excel worksheet.
const (
	maxRows    = 1 << 20
	maxColumns = 1 << 14
)

// About what a row and a cell cost in memory, once they are an item and its field.
const rowBytes, cellBytes = 128, 48

// Grid is a worksheet.
type Grid struct {
	// Rows start at A1 and differ in length. An empty cell is nil.
	Rows [][]item.Value
	// Used is the part of the sheet that holds cells.
	Used Range
	// shown, if set, returns a cell as its format shows it.
	shown func(row, column int) (string, error)
}

// Range is a rectangle of cells. It counts from 0, and excludes Bottom and Right.
type Range struct{ Top, Left, Bottom, Right int }

var cellName = regexp.MustCompile(`^\$?([A-Za-z]{1,3})\$?(\d{1,7})$`)

// parseCell returns the place of a cell with a name such as B7.
func parseCell(name string) (row, column int, ok bool) {
	match := cellName.FindStringSubmatch(name)
	if match == nil {
		return 0, 0, false
	}
	for _, letter := range strings.ToUpper(match[1]) {
		column = column*26 + int(letter-'A') + 1
	}
	row, _ = strconv.Atoi(match[2])
	return row - 1, column - 1, row >= 1 && row <= maxRows && column <= maxColumns
}

func columnName(column int) string {
	name := ""
	for column++; column > 0; column = (column - 1) / 26 {
		name = string(rune('A'+(column-1)%26)) + name
	}
	return name
}

// Select returns the part of the sheet that text names: all of it for "", the
// rows from an index on for a number, or a rectangle such as A2:D9.
func (g Grid) Select(text string) (Range, error) {
	selected := g.Used
	if text = strings.TrimSpace(text); text == "" {
		return selected, nil
	}
	if top, err := strconv.Atoi(text); err == nil && top >= 0 {
		selected.Top = top
		return selected, nil
	}
	first, last, isPair := strings.Cut(text, ":")
	if !isPair {
		last = first
	}
	top, left, firstOK := parseCell(first)
	bottom, right, lastOK := parseCell(last)
	if !firstOK || !lastOK || right < left {
		return Range{}, fmt.Errorf("the range %q is neither a row number nor cells such as A2:D9", text)
	}
	return Range{top, left, bottom + 1, right + 1}, nil
}

// cells returns those of a row that lie in a range, without the empty ones at its end.
func (g Grid) cells(row int, within Range) []item.Value {
	if row >= len(g.Rows) {
		return nil
	}
	cells := g.Rows[row]
	cells = cells[min(within.Left, len(cells)):min(within.Right, len(cells))]
	for len(cells) > 0 && cells[len(cells)-1] == nil {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func (g Grid) text(row, column int) (string, error) {
	if g.shown != nil {
		return g.shown(row, column)
	}
	return cellText(g.Rows[row][column]), nil
}

// Table returns the used part of the sheet from its first row that holds a value.
// It fails if that row is not the one that names the columns.
func (g Grid) Table() (Range, error) {
	var rows [][]string
	var places []int
	for row := g.Used.Top; row < len(g.Rows) && len(rows) < sampledRows; row++ {
		var texts []string
		for _, cell := range g.cells(row, g.Used) {
			texts = append(texts, cellText(cell))
		}
		if !isBlank(texts) {
			rows, places = append(rows, texts), append(places, row)
		}
	}
	if below := headerBelow(rows); below > 0 {
		return Range{}, fmt.Errorf("row %d looks like a title, above the names in row %d; set Range to %d to start there, or to %d if it is the header",
			places[0]+1, places[below]+1, places[below], places[0])
	}
	table := g.Used
	if places != nil {
		table.Top = places[0]
	}
	return table, nil
}

// Layout says how rows become items.
type Layout struct {
	// Header takes the first row as the keys of the others. Without it, each item has its cells under `row`.
	Header bool
	// EmptyCells gives "" for a cell that would otherwise be left out.
	EmptyCells bool
}

// Records returns the items for a range of the sheet.
func (g Grid) Records(within Range, layout Layout, spending *budget.Budget) ([]*item.Object, error) {
	width := within.Right - within.Left
	var keys []string
	if layout.Header {
		keys = make([]string, width)
		for i := range g.cells(within.Top, within) {
			var err error
			if keys[i], err = g.text(within.Top, within.Left+i); err != nil {
				return nil, err
			}
		}
		distinguish(keys, "__EMPTY")
		within.Top++
	}

	var records []*item.Object
	var rows recorder
	for row := within.Top; row < within.Bottom; row++ {
		cells := g.cells(row, within)
		if layout.Header && len(cells) == 0 {
			continue
		}
		length, filler := len(cells), item.Value(nil)
		if layout.EmptyCells {
			length, filler = width, item.String("")
		} else if !layout.Header {
			filler = item.Null{}
		}
		if !spending.Spend(rowBytes + length*cellBytes) {
			return nil, spending.Err()
		}
		values := make(item.Array, length)
		for i := range values {
			if values[i] = filler; i < len(cells) && cells[i] != nil {
				values[i] = cells[i]
			}
		}
		records = append(records, rows.record(keys, values))
	}
	return records, nil
}

// recorder turns rows into items' objects.
type recorder struct {
	series item.Series
	fields []item.Field
}

// record returns an item of the values that are not nil, or of them all under `row` if there are no keys.
func (r *recorder) record(keys []string, values item.Array) *item.Object {
	if keys == nil {
		return item.NewObject(1).Set("row", values)
	}
	r.fields = r.fields[:0]
	for i, value := range values {
		if value != nil {
			r.fields = append(r.fields, item.Field{Key: keys[i], Value: value})
		}
	}
	return r.series.Object(r.fields)
}

// distinguish names the unnamed keys, and numbers those that repeat.
func distinguish(keys []string, unnamed string) {
	uses := make(map[string]int, len(keys))
	for i, name := range keys {
		if name == "" {
			name = unnamed
		}
		key := name
		for uses[key] > 0 {
			key = name + "_" + strconv.Itoa(uses[name])
			uses[name]++
		}
		keys[i], uses[key] = key, 1
	}
}

// Flatten returns a row for each value, below a header if asked. Nested fields
// get a column each, named by their path with dots.
func Flatten(values []item.Value, header bool, spending *budget.Budget) (Grid, error) {
	columns := map[string]int{}
	var names []item.Value
	rows := make([][]item.Value, 1, len(values)+1)
	for _, value := range values {
		flat := item.NewObject(len(names))
		flatten(flat, "", value, spending)
		row := make([]item.Value, len(names))
		for key, cell := range flat.All() {
			if _, known := columns[key]; !known {
				columns[key] = len(names)
				names, row = append(names, item.String(key)), append(row, nil)
			}
			if !item.IsMissing(cell) {
				row[columns[key]] = cell
			}
		}
		const slotBytes = 16
		if rows = append(rows, row); !spending.Spend(len(row) * slotBytes) {
			return Grid{}, spending.Err()
		}
	}
	if rows[0] = names; !header {
		rows = rows[1:]
	}
	return Grid{Rows: rows, Used: Range{Bottom: len(rows), Right: len(names)}}, nil
}

func flatten(flat *item.Object, path string, value item.Value, spending *budget.Budget) {
	if !spending.Spend(len(path)) {
		return
	}
	prefix := path
	if prefix != "" {
		prefix += "."
	}
	switch value := value.(type) {
	case *item.Object:
		for key, field := range value.All() {
			flatten(flat, prefix+key, field, spending)
		}
	case item.Array:
		for i, element := range value {
			flatten(flat, prefix+strconv.Itoa(i), element, spending)
		}
	default:
		flat.Set(path, value)
	}
}
