package page

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/belay-engine/belay/pkg/nodes/format/budget"
)

type typesetter struct {
	skipped  map[*html.Node]bool
	spending *budget.Budget
	capitals bool
}

// PlainText lays out an element's content for reading: lines of 80 characters,
// headings in capitals, lists with markers, and each link's target in brackets.
func PlainText(n *html.Node, skip Selector, spending *budget.Budget) (string, error) {
	if slices.Contains(rawTextElements, n.DataAtom) {
		var err error
		if n, err = ParseBody(TextContent(n)); err != nil {
			return "", err
		}
	}
	t := typesetter{skipped: map[*html.Node]bool{}, spending: spending}
	for _, skipped := range skip.All(n) {
		t.skipped[skipped] = true
	}
	if body := firstBody(n); body != nil {
		n = body
	}
	page := &block{width: pageWidth}
	t.children(page, n)
	return string(page.text), spending.Err()
}

func firstBody(n *html.Node) *html.Node {
	for child := range n.ChildNodes() {
		if child.DataAtom == atom.Body {
			return child
		}
	}
	return nil
}

func (t typesetter) children(b *block, parent *html.Node) {
	for n := range parent.ChildNodes() {
		t.node(b, n)
	}
}

func (t typesetter) node(b *block, n *html.Node) {
	if t.skipped[n] || !t.spending.Spend(len(n.Data)) {
		return
	}
	if n.Type == html.TextNode {
		t.words(b, n.Data)
		return
	}
	switch n.DataAtom {
	case atom.Script, atom.Style:
	case atom.Br:
		b.breakLines(1)
	case atom.A:
		t.link(b, n)
	case atom.Img:
		t.image(b, n)
	case atom.Hr:
		b.addBlock(&block{before: 2, text: bytes.Repeat([]byte("-"), pageWidth)}, 2)
	case atom.Ul, atom.Ol:
		t.list(b, n)
	case atom.Blockquote:
		t.quote(b, n)
	case atom.Noscript:
		if body, err := ParseBody(TextContent(n)); err == nil {
			t.children(b, body)
		}
	default:
		t.element(b, n)
	}
}

func (t typesetter) words(b *block, text string) {
	if t.capitals {
		text = cases.Upper(language.Und).String(text)
	}
	b.addText(text)
}

func (t typesetter) element(b *block, n *html.Node) {
	var before, after int
	switch n.DataAtom {
	case atom.H1, atom.H2, atom.H3:
		before, after, t.capitals = 3, 2, true
	case atom.H4, atom.H5, atom.H6:
		before, after, t.capitals = 2, 2, true
	case atom.P, atom.Pre, atom.Table:
		before, after = 2, 2
	case atom.Div, atom.Article, atom.Aside, atom.Footer, atom.Form, atom.Header, atom.Main, atom.Nav, atom.Section:
		before, after = 1, 1
	default:
		t.children(b, n)
		return
	}
	inner := b.inner(0, before)
	inner.verbatim = inner.verbatim || n.DataAtom == atom.Pre
	t.children(inner, n)
	b.addBlock(inner, after)
}

func (t typesetter) link(b *block, n *html.Node) {
	start := len(b.text)
	t.children(b, n)
	target, _ := Attribute(n, "href")
	target = strings.TrimPrefix(target, "mailto:")
	switch {
	case target == "" || target[0] == '#':
	case len(b.text) > start && hasWords(n):
		b.addText(" [" + target + "]")
	default:
		b.addText(target)
	}
}

// hasWords reports whether a link has a label; an image's address is not one.
func hasWords(link *html.Node) bool {
	for n := range link.Descendants() {
		if n.Type == html.TextNode && strings.TrimFunc(n.Data, isSpace) != "" {
			return true
		}
	}
	return false
}

func (t typesetter) image(b *block, n *html.Node) {
	text, _ := Attribute(n, "alt")
	if source, _ := Attribute(n, "src"); source != "" && text != "" {
		text += " [" + source + "]"
	} else if source != "" {
		text = "[" + source + "]"
	}
	b.addText(text)
}

func (t typesetter) quote(b *block, n *html.Node) {
	inner := b.inner(len("> "), 2)
	t.children(inner, n)
	inner.text = bytes.Trim(inner.text, "\n")
	t.indent(inner, "> ", "> ")
	b.addBlock(inner, 2)
}

func (t typesetter) indent(b *block, first, others string) {
	if t.spending.Spend(len(others) * bytes.Count(b.text, []byte("\n"))) {
		b.text = append([]byte(first), bytes.ReplaceAll(b.text, []byte("\n"), []byte("\n"+others))...)
	}
}

func (t typesetter) list(b *block, n *html.Node) {
	margin, breaks := " ", 2
	if n.Parent.DataAtom == atom.Li {
		margin, breaks = "", 1
	}
	start, _ := Attribute(n, "start")
	number, err := strconv.Atoi(start)
	if err != nil {
		number = 1
	}

	var entries []*html.Node
	var markers []string
	width := 0
	for entry := range n.ChildNodes() {
		marker := ""
		if entry.DataAtom == atom.Li {
			marker = margin + listMarker(n, number) + " "
			number++
		} else if entry.Type == html.TextNode && strings.TrimSpace(entry.Data) == "" {
			continue
		}
		entries, markers, width = append(entries, entry), append(markers, marker), max(width, len(marker))
	}
	if entries == nil {
		return
	}

	list, padding := b.inner(0, breaks), strings.Repeat(" ", width)
	for i, entry := range entries {
		inner := list.inner(width, 1)
		t.node(inner, entry)
		t.indent(inner, markers[i]+padding[len(markers[i]):], padding)
		list.addBlock(inner, 1)
	}
	list.after = 0
	b.addBlock(list, breaks)
}

func listMarker(list *html.Node, number int) string {
	const largestRoman = 3999
	if list.DataAtom == atom.Ul {
		return "*"
	}
	style, _ := Attribute(list, "type")
	var marker string
	switch {
	case number > 0 && strings.EqualFold(style, "a"):
		for ; number > 0; number = (number - 1) / 26 {
			marker = string(rune('a'+(number-1)%26)) + marker
		}
	case number > 0 && number <= largestRoman && strings.EqualFold(style, "i"):
		marker = roman(number)
	default:
		marker = strconv.Itoa(number)
	}
	if style == "A" || style == "I" {
		marker = strings.ToUpper(marker)
	}
	return marker + "."
}

func roman(number int) string {
	numerals := strings.Fields("m cm d cd c xc l xl x ix v iv i")
	var out strings.Builder
	for i, value := range [...]int{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1} {
		out.WriteString(strings.Repeat(numerals[i], number/value))
		number %= value
	}
	return out.String()
}
