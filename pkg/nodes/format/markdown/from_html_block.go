package markdown

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/belay-engine/belay/pkg/nodes/format/page"
)

func (c *converter) block(n *html.Node, at place) {
	breaks := 2
	if n.DataAtom == atom.Ul || n.DataAtom == atom.Ol || n.DataAtom == atom.Li {
		breaks = 1
	}
	c.endLines(breaks)
	switch n.DataAtom {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		c.write(strings.Repeat("#", int(n.Data[1]-'0')), " ")
		c.children(n, at)
	case atom.Hr:
		c.write("---")
	case atom.Pre:
		at.verbatim = true
		c.children(n, at)
	case atom.Blockquote:
		c.quote(n, at)
	case atom.Ul, atom.Ol:
		at.listDepth, at.nextNumber = at.listDepth+1, nil
		if n.DataAtom == atom.Ol {
			at.nextNumber = new(1)
		}
		c.children(n, at)
	case atom.Li:
		c.listItem(n, at)
	case atom.Table:
		c.table(n, at)
	default:
		c.children(n, at)
	}
	c.endLines(breaks)
}

// indentLines indents every line but the first.
func (c *converter) indentLines(text, indent string) string {
	if !c.spending.Spend(len(indent) * strings.Count(text, "\n")) {
		return ""
	}
	return strings.ReplaceAll(text, "\n", "\n"+indent)
}

func (c *converter) quote(n *html.Node, at place) {
	for line := range strings.SplitSeq(strings.Trim(c.capture(n, at), "\n"), "\n") {
		rest := strings.TrimLeft(line, ">")
		c.write(">", line[:len(line)-len(rest)], " ", strings.TrimPrefix(rest, " "), "\n")
	}
}

func (c *converter) listItem(n *html.Node, at place) {
	content := strings.TrimFunc(c.capture(n, at), isSpace)
	if content == "" {
		return
	}
	marker := c.Bullet
	if at.nextNumber != nil {
		marker = strconv.Itoa(*at.nextNumber) + "."
		*at.nextNumber++
	}
	lines := slices.DeleteFunc(strings.Split(content, "\n"), func(line string) bool { return line == "" })
	for i, line := range lines[:len(lines)-1] {
		if words := strings.TrimRight(line, " "); words != "" {
			line = words
		}
		lines[i] = line + "  "
	}
	indent := strings.Repeat("   ", max(at.listDepth-1, 0))
	c.write(indent, marker, " ", c.indentLines(strings.Join(lines, "\n"), indent))
}

var cellEscaper = strings.NewReplacer("|", `\|`, "\n", " ")

func (c *converter) table(n *html.Node, at place) {
	at.inCell = true
	var rows [][]string
	for part := range n.ChildNodes() {
		if part.DataAtom == atom.Caption {
			c.write("__", c.cell(part, at), "__\n")
			continue
		}
		for row := range part.ChildNodes() {
			var cells []string
			for cell := range row.ChildNodes() {
				if cell.DataAtom == atom.Td || cell.DataAtom == atom.Th {
					cells = append(cells, c.cell(cell, at))
				}
			}
			if slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
				rows = append(rows, cells)
			}
		}
	}

	var widths []int
	for _, cells := range rows {
		for i, cell := range cells {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], page.Length(cell))
		}
	}
	for i, cells := range rows {
		if c.row(cells, widths, " "); i == 0 {
			c.row(nil, widths, "-")
		}
	}
}

func (c *converter) cell(n *html.Node, at place) string {
	return cellEscaper.Replace(strings.TrimFunc(c.capture(n, at), isSpace))
}

func (c *converter) row(cells []string, widths []int, padding string) {
	for i, width := range widths {
		if c.spending.Err() != nil {
			return
		}
		cell := ""
		if i < len(cells) {
			cell = cells[i]
		}
		c.write("| ", cell, strings.Repeat(padding, width-page.Length(cell)), " ")
	}
	c.write("|\n")
}
