package sheet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// split is the first rows of a file under one separator.
type split struct {
	separator string
	rows      [][]string
}

// findSeparator returns the one separator that splits the first rows evenly.
func findSeparator(start scanner) (string, error) {
	var fitting []split
	for _, separator := range []string{",", ";", "\t", "|"} {
		start.separator = separator
		rows, err := start.sample()
		if err == nil && isEven(rows) {
			fitting = append(fitting, split{separator, rows})
		}
	}
	if len(fitting) > 1 && fitting[0].separator == "," {
		if fitting[1].hasCommasOnlyInText() {
			fitting = fitting[1:]
		} else if len(fitting[0].rows[0]) >= len(fitting[1].rows[0]) {
			fitting = fitting[:1]
		}
	}
	switch len(fitting) {
	case 0:
		return likeliestSeparator(start), nil
	case 1:
		return fitting[0].separator, nil
	}
	return "", &lineError{start.line, fmt.Sprintf("either %q or %q could separate the columns; set Delimiter", fitting[0].separator, fitting[1].separator)}
}

func isEven(rows [][]string) bool {
	if len(rows) == 0 || len(rows[0]) == 1 {
		return false
	}
	return !slices.ContainsFunc(rows, func(row []string) bool { return len(row) == 1 || !fits(row, namedWidth(rows[0]), len(rows[0])) })
}

// fits reports whether a row has at least least cells, and nothing past the most. So a row may end in a separator.
func fits(row []string, least, most int) bool {
	return len(row) >= least && isBlank(row[min(most, len(row)):])
}

// namedWidth is the number of a header's columns, without the unnamed ones at its end.
func namedWidth(header []string) int {
	width := len(header)
	for width > 0 && isBlank(header[width-1:width]) {
		width--
	}
	return width
}

// commaInText is a decimal comma, or one between words.
var commaInText = regexp.MustCompile(`\d,\d|\S, `)

func (s split) hasCommasOnlyInText() bool {
	belowHeader := s.rows[min(1, len(s.rows)-1):]
	return !slices.ContainsFunc(slices.Concat(belowHeader...), func(cell string) bool {
		return strings.Contains(commaInText.ReplaceAllString(cell, ""), ",")
	})
}

// likeliestSeparator serves a file with a title or faulty rows, so that the error names the real fault.
func likeliestSeparator(s scanner) string {
	for _, separator := range []string{";", "\t"} {
		s.separator = separator
		rows, _ := s.sample() // a faulty row is reported when it is read
		if table := rows[headerBelow(rows):]; len(table) > 1 && isEven(table) {
			return separator
		}
	}
	first := s.takeLine()
	return slices.MaxFunc([]string{",", ";", "\t"}, func(a, b string) int { return strings.Count(first, a) - strings.Count(first, b) })
}
