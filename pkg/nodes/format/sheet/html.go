package sheet

import (
	"errors"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/format/budget"
	"github.com/belay-engine/belay/pkg/nodes/format/page"
)

// ReadHTML returns a page's first table. A cell that spans others has its text in the first of them.
func ReadHTML(source string, spending *budget.Budget) (Grid, error) {
	if !spending.Spend(page.TreeSize(source)) {
		return Grid{}, spending.Err()
	}
	document, err := page.Parse(source)
	if err != nil {
		return Grid{}, err
	}
	for n := range document.Descendants() {
		if n.DataAtom == atom.Table {
			return readTable(n, spending), spending.Err()
		}
	}
	return Grid{}, errors.New("the HTML has no table")
}

func readTable(table *html.Node, spending *budget.Budget) Grid {
	var grid Grid
	// freeFrom holds, for each column, the first row that no cell above reaches into.
	var freeFrom []int
	for section := range table.ChildNodes() {
		for tr := range section.ChildNodes() {
			if tr.DataAtom != atom.Tr {
				continue
			}
			var row []item.Value
			for cell := range tr.ChildNodes() {
				if cell.DataAtom != atom.Td && cell.DataAtom != atom.Th {
					continue
				}
				start := len(row)
				for len(row) < len(freeFrom) && freeFrom[len(row)] > len(grid.Rows) {
					row = append(row, nil)
				}
				value, below := tableCell(cell), len(grid.Rows)+span(cell, "rowspan")
				for range span(cell, "colspan") {
					if len(row) == len(freeFrom) {
						freeFrom = append(freeFrom, 0)
					}
					freeFrom[len(row)] = below
					row, value = append(row, value), nil
				}
				if !spending.Spend((len(row) - start) * cellBytes) {
					return Grid{}
				}
			}
			grid.Rows = append(grid.Rows, row)
		}
	}
	grid.Used = Range{Bottom: len(grid.Rows), Right: len(freeFrom)}
	return grid
}

func span(cell *html.Node, attribute string) int {
	text, _ := page.Attribute(cell, attribute)
	count, _ := strconv.Atoi(text)
	return min(max(count, 1), maxColumns)
}

func tableCell(cell *html.Node) item.Value {
	var lines []string
	var line strings.Builder
	for n := range cell.Descendants() {
		if n.Type == html.TextNode {
			line.WriteString(n.Data)
		} else if n.DataAtom == atom.Br {
			lines = append(lines, line.String())
			line.Reset()
		}
	}
	lines = append(lines, line.String())
	for i, line := range lines {
		lines[i] = strings.Join(strings.Fields(line), " ")
	}
	if text := strings.Join(lines, "\n"); text != "" {
		return item.String(text)
	}
	return nil
}

// WriteHTML returns a page that holds the sheet as a table.
func (g Grid) WriteHTML(spending *budget.Budget) ([]byte, error) {
	out := []byte(`<html><head><meta charset="utf-8"/><title>Table</title></head><body><table>`)
	for _, row := range g.Rows {
		out = append(out, "<tr>"...)
		for column := range g.Used.Right {
			cell := "<td></td>"
			if column < len(row) {
				cell = "<td>" + strings.ReplaceAll(page.Escape(cellText(row[column])), "\n", "<br/>") + "</td>"
			}
			if !spending.Spend(len(cell)) {
				return nil, spending.Err()
			}
			out = append(out, cell...)
		}
		out = append(out, "</tr>"...)
	}
	return append(out, "</table></body></html>"...), nil
}
