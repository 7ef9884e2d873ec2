package sheet

import (
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
)

// sampledRows is how many rows tell how a file is laid out.
const sampledRows = 20

// headerBelow returns the index of the row that holds the names of the columns, if the first row is
// a title or names groups of columns. Otherwise it returns 0.
func headerBelow(rows [][]string) int {
	if len(rows) == 0 {
		return 0
	}
	first := rows[0]
	below := 1 + slices.IndexFunc(rows[1:], func(row []string) bool { return filled(row) > 1 })
	if below == 0 {
		return 0
	}
	next := rows[below]
	// A lone name over the second column is that of a table with an unnamed index.
	isTitle := filled(first) <= 1 && (filled(first[:min(len(first), 1)]) == 1 || filled(next) > 2)
	hasMoreNames := filled(next[1:]) > filled(first[min(len(first), 1):]) && !hasNumber(next)
	// In a table that has only text, a row of data looks like a row of names.
	if isTitle || hasMoreNames && below+1 < len(rows) && hasNumber(rows[below+1]) {
		return below
	}
	return 0
}

func filled(cells []string) (count int) {
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			count++
		}
	}
	return count
}

func hasNumber(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool {
		return strings.ContainsAny(cell, "0123456789") && strings.Trim(cell, "0123456789+-., ") == ""
	})
}

// isCover reports whether a sheet is empty, or has only a few lines of notes: one column, under a sentence in place of a name.
func (g Grid) isCover() bool {
	const mostNotes, leastWords = 10, 3
	var notes []item.Value
	for row := range g.Rows {
		cells := g.cells(row, g.Used)
		if notes = append(notes, cells...); len(cells) > 1 || len(notes) > mostNotes {
			return false
		}
	}
	return len(notes) == 0 || len(strings.Fields(item.Text(notes[0]))) >= leastWords
}
