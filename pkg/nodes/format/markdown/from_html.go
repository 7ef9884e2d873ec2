// Package markdown converts between Markdown and HTML, with the output of n8n's Markdown node.
package markdown

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/belay-engine/belay/pkg/nodes/format/budget"
	"github.com/belay-engine/belay/pkg/nodes/format/page"
)

// Replacement replaces the first occurrence of a text.
type Replacement struct{ Find, With string }

func (r Replacement) apply(text string) string {
	return strings.Replace(text, r.Find, strings.NewReplacer("$$", "$", "$&", r.Find).Replace(r.With), 1)
}

// Style says how Markdown is written.
type Style struct {
	Bullet, Fence, Emphasis, Strong string
	IndentCode                      bool
	// Ignored and Blocks are the names of elements to leave out, and to set apart by blank lines.
	Ignored, Blocks []string
	KeepDataImages  bool
	// ReferenceLinks lists the links' targets at the end.
	ReferenceLinks bool
	MaxNewlines    int
	// Escape and LineStartEscape, if set, stand in for the usual escaping of text.
	Escape, LineStartEscape *Replacement
	Replacements            []Replacement
}

// place is what the enclosing elements mean for a node.
type place struct {
	// verbatim keeps text as it is, and unescaped only spares it the backslashes.
	verbatim, unescaped bool
	// inCode, inLink and inCell are within something that cannot hold blocks.
	inCode, inLink, inCell bool
	listDepth              int
	// nextNumber is set within a numbered list.
	nextNumber *int
}

type converter struct {
	Style
	output
	references []string
	numbers    map[string]int
}

var (
	hiddenElements = []atom.Atom{
		atom.Area, atom.Base, atom.Col, atom.Embed, atom.Head, atom.Input, atom.Link, atom.Meta, atom.Noscript,
		atom.Param, atom.Script, atom.Source, atom.Style, atom.Title, atom.Track, atom.Wbr,
	}
	blockElements = []atom.Atom{
		atom.Address, atom.Article, atom.Aside, atom.Audio, atom.Blockquote, atom.Canvas, atom.Center, atom.Dd,
		atom.Dir, atom.Div, atom.Dl, atom.Dt, atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer, atom.Form,
		atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Header, atom.Hgroup, atom.Hr, atom.Li, atom.Main,
		atom.Menu, atom.Nav, atom.Ol, atom.Output, atom.P, atom.Pre, atom.Section, atom.Table, atom.Ul,
	}

	escaper    = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "~", `\~`, "[", `\[`, "]", `\]`)
	blockStart = regexp.MustCompile(`^( ?)(\+ |[=>-]|#{1,6} )`)
	listNumber = regexp.MustCompile(`(\d)\. `)
	newlineRun = regexp.MustCompile(`\n\s*`)
)

// FromHTML returns the Markdown for a page or a part of one.
func FromHTML(source string, style Style, spending *budget.Budget) (string, error) {
	if !spending.Spend(page.TreeSize(source)) {
		return "", spending.Err()
	}
	body, err := page.ParseBody(source)
	if err != nil {
		return "", err
	}
	c := converter{Style: style, numbers: map[string]int{}, output: output{spending: spending}}
	c.children(body, place{})
	if c.references != nil && !bytes.HasSuffix(c.out, []byte("\n")) {
		c.write("\n")
	}
	for i, target := range c.references {
		c.write(fmt.Sprintf("\n[%d]: %s", i+1, target))
	}
	text := newlineRun.ReplaceAllStringFunc(string(c.out), func(run string) string {
		for extra := strings.Count(run, "\n") - max(style.MaxNewlines, 1); extra > 0; extra-- {
			run = run[1+strings.IndexByte(run[1:], '\n'):]
		}
		return run
	})
	return strings.Trim(text, "\r\n"), spending.Err()
}

// endLines makes the output end in at least count line breaks.
func (c *converter) endLines(count int) {
	for i := len(c.out) - 1; i >= 0 && count > 0 && isASCIISpace(c.out[i]); i-- {
		if c.out[i] == '\n' {
			count--
		}
	}
	c.write(strings.Repeat("\n", count))
}

func isASCIISpace(b byte) bool { return b == ' ' || b == '\n' || b == '\t' || b == '\r' }

func isSpace(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }

// capture returns the Markdown of an element's content, without writing it.
func (c *converter) capture(n *html.Node, at place) string {
	start := len(c.out)
	c.children(n, at)
	return c.cut(start)
}

func (c *converter) children(parent *html.Node, at place) {
	for n := range parent.ChildNodes() {
		switch {
		case c.spending.Err() != nil:
			return
		case n.Type == html.TextNode:
			c.text(n.Data, at)
		case n.Type == html.ElementNode && !c.hides(n, at):
			c.element(n, at)
		}
	}
}

func (c *converter) isBlock(n *html.Node) bool {
	return slices.Contains(blockElements, n.DataAtom) || slices.Contains(c.Blocks, n.Data)
}

// hides reports whether an element is left out. As in n8n, Ignored spares blocks and the content of links and cells.
func (c *converter) hides(n *html.Node, at place) bool {
	if slices.Contains(hiddenElements, n.DataAtom) {
		return true
	}
	return slices.Contains(c.Ignored, n.Data) && !c.isBlock(n) && !at.inLink && !at.inCell
}

func (c *converter) text(text string, at place) {
	if at.verbatim {
		c.write(text)
		return
	}
	if strings.TrimFunc(text, isSpace) == "" {
		if len(c.out) > 0 && !isASCIISpace(c.out[len(c.out)-1]) {
			c.write(" ")
		}
		return
	}
	// White space at either end counts unless it touches the words with a line break.
	before, _, after := splitSpace(text)
	text = strings.Join(strings.FieldsFunc(text, isSpace), " ")
	if before != "" && !strings.HasSuffix(before, "\n") {
		text = " " + text
	}
	if after != "" && !strings.HasPrefix(after, "\n") {
		text += " "
	}
	if !at.unescaped {
		text = c.escape(text)
	}
	c.write(text)
}

// splitSpace separates text from the white space around it.
func splitSpace(text string) (before, words, after string) {
	rest := strings.TrimLeftFunc(text, isSpace)
	words = strings.TrimRightFunc(rest, isSpace)
	return text[:len(text)-len(rest)], words, rest[len(words):]
}

func (c *converter) escape(text string) string {
	if c.Escape != nil {
		text = c.Escape.apply(text)
	} else {
		text = escaper.Replace(text)
	}
	if c.LineStartEscape != nil {
		text = c.LineStartEscape.apply(text)
	} else {
		text = blockStart.ReplaceAllString(text, `$1\$2`)
		if strings.Contains(text, ". ") {
			text = listNumber.ReplaceAllString(text, `$1\. `)
		}
	}
	for _, replacement := range c.Replacements {
		text = replacement.apply(text)
	}
	return text
}

func (c *converter) element(n *html.Node, at place) {
	switch {
	case at.inCode && n.DataAtom == atom.Br:
		c.write("\n")
	case at.inCode:
		c.children(n, at)
	case c.inline(n, at):
	case at.inLink || at.inCell || !c.isBlock(n):
		c.children(n, at)
	default:
		c.block(n, at)
	}
}
