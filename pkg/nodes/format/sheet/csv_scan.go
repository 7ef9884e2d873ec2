package sheet

import (
	"fmt"
	"strings"
)

// scanner splits CSV into rows. encoding/csv would not do: it knows neither a
// separator of several characters nor a lone CR, and rewrites line ends within quotes.
type scanner struct {
	rest      string
	separator string
	// relaxed keeps a misplaced quote as text.
	relaxed bool
	// line is where rest starts, counted from 1.
	line int
}

// lineError is a fault in the row that starts at a line.
type lineError struct {
	line  int
	cause string
}

func (e *lineError) Error() string { return fmt.Sprintf("invalid CSV at line %d: %s", e.line, e.cause) }

// endLine moves past a line end of any system.
func (s *scanner) endLine() {
	s.rest = strings.TrimPrefix(strings.TrimPrefix(s.rest, "\r"), "\n")
	s.line++
}

// takeLine returns what is left of the line, and moves to the next.
func (s *scanner) takeLine() string {
	end := strings.IndexAny(s.rest, "\r\n")
	if end < 0 {
		end = len(s.rest)
	}
	text := s.rest[:end]
	s.rest = s.rest[end:]
	s.endLine()
	return text
}

// row appends the cells of the next row to cells. After an error, the scanner is at the next line.
func (s *scanner) row(cells []string) ([]string, error) {
	line := s.line
	for {
		cell, cause := s.cell()
		if cause != "" {
			s.takeLine()
			return nil, &lineError{line, fmt.Sprintf("column %d %s", len(cells)+1, cause)}
		}
		cells = append(cells, cell)
		var more bool
		if s.rest, more = strings.CutPrefix(s.rest, s.separator); !more {
			s.endLine()
			return cells, nil
		}
	}
}

// sample returns the next rows, up to a faulty one, and leaves the scanner where it is.
func (s *scanner) sample() (rows [][]string, err error) {
	for ahead := *s; len(rows) < sampledRows && ahead.rest != ""; {
		cells, err := ahead.row(nil)
		if err != nil {
			return rows, err
		}
		if !isBlank(cells) {
			rows = append(rows, cells)
		}
	}
	return rows, nil
}

func (s *scanner) cell() (cell, cause string) {
	const advice = "; quote the cell and double its quotes, or turn on Preserve Quotes"
	if !strings.HasPrefix(s.rest, `"`) {
		if cell = s.bare(); strings.Contains(cell, `"`) && !s.relaxed {
			return "", "has a quote within its text" + advice
		}
		return cell, ""
	}

	end := 1
	for {
		next := strings.IndexByte(s.rest[end:], '"')
		if next < 0 {
			return "", "opens a quote that is never closed"
		}
		if end += next + 1; !strings.HasPrefix(s.rest[end:], `"`) {
			break
		}
		end++
	}
	cell, s.rest = s.rest[1:end-1], s.rest[end:]
	s.line += countLineEnds(cell)
	cell = strings.ReplaceAll(cell, `""`, `"`)
	switch after := s.bare(); {
	case after == "":
		return cell, ""
	case s.relaxed:
		return `"` + cell + `"` + after, ""
	}
	return "", "has text after its closing quote" + advice
}

// LineAfter returns the number of the line that text ends on.
func LineAfter(text string) int { return countLineEnds(text) + 1 }

func countLineEnds(text string) int {
	return strings.Count(text, "\n") + strings.Count(text, "\r") - strings.Count(text, "\r\n")
}

// bare takes the text up to the next separator or line end.
func (s *scanner) bare() string {
	end := 0
	for ; end < len(s.rest); end++ {
		c := s.rest[end]
		if c == '\n' || c == '\r' || c == s.separator[0] && strings.HasPrefix(s.rest[end:], s.separator) {
			break
		}
	}
	text := s.rest[:end]
	s.rest = s.rest[end:]
	return text
}
