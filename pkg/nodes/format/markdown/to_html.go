package markdown

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"

	"github.com/belay-engine/belay/pkg/expr/commonmark"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/format/budget"
)

// Renderer turns Markdown into HTML. It keeps the parser of the dialect that it
// read last. The zero value is ready, and safe for concurrent use.
type Renderer struct {
	mu      sync.Mutex
	dialect Dialect
	parser  parser.Parser
}

func (r *Renderer) parserFor(dialect Dialect) parser.Parser {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.parser == nil || r.dialect != dialect {
		r.dialect, r.parser = dialect, dialect.parser()
	}
	return r.parser
}

// ToHTML returns the HTML for source. HTML within the Markdown passes unchanged.
func (r *Renderer) ToHTML(source string, dialect Dialect, spending *budget.Budget) (string, error) {
	reworded, err := dialect.reword(source)
	if err != nil || source == "" {
		return "", err
	}
	document, err := commonmark.Parse(r.parserFor(dialect), reworded, func() bool { return spending.Spend(0) })
	if err != nil {
		return "", err
	}
	w := renderer{Dialect: dialect, source: reworded, ids: map[string]int{}, output: output{spending: spending}}
	w.blocks(document)
	out := string(w.out)
	if dialect.WholeDocument {
		out = "<!DOCTYPE HTML>\n<html>\n<head>\n<meta charset=\"utf-8\">\n</head>\n<body>\n" + out + "\n</body>\n</html>"
	}
	return out, cmp.Or(w.err, spending.Err())
}

type renderer struct {
	Dialect
	output
	source []byte
	ids    map[string]int
	depth  int
	err    error
}

// descend counts a level of nesting, and reports whether to go on. The caller undoes the count.
func (r *renderer) descend() bool {
	if r.depth++; r.depth > item.MaxDepth && r.err == nil {
		r.err = fmt.Errorf("the Markdown is nested deeper than the limit of %d levels", item.MaxDepth)
	}
	return r.err == nil && r.spending.Err() == nil
}

// capture returns the HTML of a node's inline content, without writing it.
func (r *renderer) capture(n ast.Node) string {
	start := len(r.out)
	r.inlines(n)
	return r.cut(start)
}

func (r *renderer) blocks(parent ast.Node) {
	if r.descend() {
		start := len(r.out)
		for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
			if n.Kind() == ast.KindLinkReferenceDefinition || n.Kind() == ast.KindTextBlock && !n.HasChildren() {
				continue
			}
			if len(r.out) > start {
				r.write("\n")
			}
			r.block(n)
		}
	}
	r.depth--
}

var (
	codeEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	inlineTag   = regexp.MustCompile(`^\s*</?(?:a|b|br|em|i|img|span|strong|u)\b`)
)

func (r *renderer) block(n ast.Node) {
	switch n := n.(type) {
	case *ast.Heading:
		r.heading(n)
	case *ast.ThematicBreak:
		r.write("<hr />")
	case *ast.CodeBlock:
		r.code(n, "")
	case *ast.FencedCodeBlock:
		r.code(n, string(n.Language(r.source)))
	case *ast.Blockquote:
		r.quote(n)
	case *ast.List:
		r.list(n)
	case *ast.HTMLBlock:
		r.html(n)
	case *extast.Table:
		r.table(n)
	default:
		r.write("<p>", r.capture(n), "</p>")
	}
}

func (r *renderer) html(n *ast.HTMLBlock) {
	markup := string(n.Lines().Value(r.source))
	if n.HasClosure() {
		markup += string(n.ClosureLine.Value(r.source))
	}
	if markup = strings.TrimRight(markup, "\n"); inlineTag.MatchString(markup) {
		markup = "<p>" + markup + "</p>"
	}
	r.write(markup)
}

func (r *renderer) code(n ast.Node, language string) {
	r.write("<pre><code")
	if language = attributeEscaper.Replace(language); language != "" {
		r.write(` class="`, language, " language-", language, `"`)
	}
	r.write(">", codeEscaper.Replace(string(bytes.Trim(n.Lines().Value(r.source), "\n"))), "\n</code></pre>")
}

// quote indents the lines of a block quote, except those of code.
func (r *renderer) quote(n ast.Node) {
	start := len(r.out)
	r.blocks(n)
	content := r.cut(start)
	r.write("<blockquote>\n")
	inCode := false
	for line := range strings.SplitSeq(content, "\n") {
		if inCode = inCode || strings.HasPrefix(line, "<pre>"); !inCode {
			r.write("  ")
		}
		inCode = inCode && !strings.Contains(line, "</pre>")
		r.write(line, "\n")
	}
	r.write("</blockquote>")
}

func (r *renderer) list(n *ast.List) {
	tag := "ul"
	if n.IsOrdered() {
		tag = "ol"
	}
	r.write("<", tag)
	if _, resumes := n.PreviousSibling().(*ast.List); n.IsOrdered() && n.Start != 1 && !resumes {
		r.write(` start="`, strconv.Itoa(n.Start), `"`)
	}
	r.write(">")
	loose := isLoose(n)
	for entry := n.FirstChild(); entry != nil; entry = entry.NextSibling() {
		r.listItem(entry, loose)
	}
	if n.Parent().Kind() != ast.KindListItem {
		r.write("\n")
	}
	r.write("</", tag, ">")
}

// isLoose reports whether a blank line lies anywhere within a list, its sublists included.
func isLoose(n ast.Node) bool {
	if list, ok := n.(*ast.List); ok && !list.IsTight {
		return true
	}
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		if (child.Kind() == ast.KindList || child.Kind() == ast.KindListItem) && isLoose(child) {
			return true
		}
	}
	return false
}

func (r *renderer) listItem(entry ast.Node, loose bool) {
	r.write("\n<li")
	first := entry.FirstChild()
	if first != nil && first.HasChildren() && first.FirstChild().Kind() == extast.KindTaskCheckBox {
		r.write(` class="task-list-item" style="list-style-type: none;"`)
	}
	r.write(">")
	if loose {
		r.blocks(entry)
	} else {
		r.tightContent(entry)
	}
	r.write("</li>")
}

func (r *renderer) tightContent(entry ast.Node) {
	if r.descend() {
		for n := entry.FirstChild(); n != nil; n = n.NextSibling() {
			if n.Kind() == ast.KindTextBlock {
				r.inlines(n)
			} else {
				r.block(n)
			}
		}
	}
	r.depth--
}

func (r *renderer) table(n *extast.Table) {
	r.write("<table>\n<thead>\n")
	r.row(n.FirstChild(), "th")
	r.write("</thead>\n<tbody>\n")
	for row := n.FirstChild().NextSibling(); row != nil; row = row.NextSibling() {
		r.row(row, "td")
	}
	r.write("</tbody>\n</table>")
}

func (r *renderer) row(row ast.Node, tag string) {
	r.write("<tr>\n")
	cell := row.FirstChild()
	for _, alignment := range row.Parent().(*extast.Table).Alignments {
		if cell == nil {
			break
		}
		r.write("<", tag)
		if tag == "th" && r.TableHeaderIDs {
			id := strings.ReplaceAll(string(cell.Lines().Value(r.source)), " ", "_")
			r.write(` id="`, attributeEscaper.Replace(strings.ToLower(id)), `"`)
		}
		if alignment != extast.AlignNone {
			r.write(` style="text-align:`, alignment.String(), `;"`)
		}
		r.write(">", r.capture(cell), "</", tag, ">\n")
		cell = cell.NextSibling()
	}
	r.write("</tr>\n")
}
