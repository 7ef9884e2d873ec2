package sheet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/format/budget"
)

// CSV says how to read separated values.
type CSV struct {
	Layout
	// Separator, if empty, is found from the file.
	Separator string
	// FromLine is the first line to read, counted from 1.
	FromLine int
	// MaxRows, if positive, ends the reading after that many items.
	MaxRows int
	// RelaxQuotes keeps a misplaced quote as text.
	RelaxQuotes bool
	// SkipFaults leaves out faulty rows: up to MaxSkipped of them, if that is positive.
	SkipFaults bool
	MaxSkipped int
}

func (c CSV) open(text string) (*scanner, error) {
	s := &scanner{rest: text, separator: c.Separator, relaxed: c.RelaxQuotes, line: 1}
	// Excel names the separator on a line of its own.
	if hinted := *s; strings.HasPrefix(text, "sep=") {
		if hint := hinted.takeLine()[len("sep="):]; len(hint) == 1 && (s.separator == "" || s.separator == hint) {
			*s, s.separator = hinted, hint
		}
	}
	for s.line < c.FromLine && s.rest != "" {
		s.takeLine()
	}
	if s.separator != "" {
		return s, nil
	}
	var err error
	s.separator, err = findSeparator(*s)
	return s, err
}

func isBlank(cells []string) bool { return filled(cells) == 0 }

// checkHeader fails if the first row is not the one that names the columns.
func checkHeader(s scanner) error {
	rows, _ := s.sample() // a faulty row is reported when it is read
	if below := headerBelow(rows); below > 0 {
		return &lineError{s.line, fmt.Sprintf("the row looks like a title, above the names %.60q; set Starting Line to the header's line", strings.Join(rows[below], s.separator))}
	}
	return nil
}

// Records returns an item for each row of text. Every value is text.
func (c CSV) Records(text string, spending *budget.Budget) ([]*item.Object, error) {
	s, err := c.open(text)
	if err != nil {
		return nil, err
	}
	var records []*item.Object
	var rows recorder
	var keys, cells []string
	var firstLine, leastWidth, skipped int
	for s.rest != "" && (c.MaxRows <= 0 || len(records) < c.MaxRows) && spending.Spend(rowBytes+len(cells)*cellBytes) {
		start := *s
		cells, err = s.row(cells[:0])
		if err == nil && isBlank(cells) && (!c.EmptyCells || keys == nil || len(cells) < len(keys) || len(cells) == 1) {
			continue
		}
		if err == nil && keys != nil && !fits(cells, leastWidth, len(keys)) {
			err = unevenRow(start.line, len(cells), firstLine, len(keys))
		}
		if err != nil {
			if skipped++; !c.SkipFaults || c.MaxSkipped > 0 && skipped > c.MaxSkipped {
				return nil, err
			}
			continue
		}
		if keys == nil {
			keys, firstLine, leastWidth = c.keys(cells), start.line, len(cells)
			if c.Header {
				if err := checkHeader(start); err != nil && c.FromLine == 0 {
					return nil, err
				}
				leastWidth = namedWidth(cells)
				continue
			}
		}
		records = append(records, c.record(&rows, keys, cells[:min(len(cells), len(keys))]))
	}
	return records, spending.Err()
}

func unevenRow(line, width, firstLine, firstWidth int) error {
	cause := fmt.Sprintf("the row's count of columns is %d, and that of line %d is %d", width, firstLine, firstWidth)
	if width > firstWidth {
		cause += "; if that line is a title, set Starting Line"
	}
	return &lineError{line, cause}
}

func (c CSV) keys(first []string) []string {
	keys := slices.Clone(first)
	if c.Header {
		distinguish(keys, "")
		return keys
	}
	for i := range keys {
		keys[i] = strconv.Itoa(i)
	}
	return keys
}

func (c CSV) record(rows *recorder, keys, cells []string) *item.Object {
	values := make(item.Array, len(cells))
	for i, cell := range cells {
		if cell != "" || c.EmptyCells {
			values[i] = item.String(cell)
		}
	}
	switch {
	case c.Header:
		return rows.record(keys, values)
	case c.EmptyCells:
		return rows.record(nil, values)
	}
	return item.NewObject(1).Set("row", rows.record(keys, values))
}

// ReadCSV reads separated values as a spreadsheet program does: rows may differ in length.
func ReadCSV(text string, spending *budget.Budget) (Grid, error) {
	s, err := CSV{RelaxQuotes: true}.open(text)
	if err != nil {
		return Grid{}, err
	}
	var grid Grid
	for s.rest != "" {
		cells, err := s.row(nil)
		if err != nil {
			return Grid{}, err
		}
		if len(grid.Rows) == 0 && isBlank(cells) {
			continue
		}
		if !spending.Spend(len(cells) * cellBytes) {
			return Grid{}, spending.Err()
		}
		row := make([]item.Value, len(cells))
		for i, cell := range cells {
			if cell != "" {
				row[i] = item.String(cell)
			}
		}
		grid.Rows = append(grid.Rows, row)
		grid.Used = Range{Bottom: len(grid.Rows), Right: max(grid.Used.Right, len(row))}
	}
	return grid, nil
}

// WriteCSV returns the sheet as UTF-8 with a byte order mark, which Excel needs to read it so.
func (g Grid) WriteCSV(separator string, spending *budget.Budget) ([]byte, error) {
	out := []byte("\uFEFF")
	for i, row := range g.Rows {
		if i > 0 {
			out = append(out, '\n')
		}
		for column := range g.Used.Right {
			if column > 0 {
				out = append(out, separator...)
			}
			text := ""
			if column < len(row) {
				text = inertText(row[column])
			}
			if !spending.Spend(len(separator) + len(text)) {
				return nil, spending.Err()
			}
			// Excel takes a file that starts with ID for another format.
			if strings.ContainsAny(text, "\"\n\r") || strings.Contains(text, separator) || i == 0 && column == 0 && text == "ID" {
				text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
			}
			out = append(out, text...)
		}
	}
	return out, nil
}
