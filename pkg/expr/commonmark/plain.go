package commonmark

import (
	"bytes"
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"golang.org/x/net/html"
)

var plainParser = sync.OnceValue(func() parser.Parser {
	guards := goldmark.WithParserOptions(Guard(), parser.WithBlockParsers(util.Prioritized(nestingGuard{}, 0)))
	return goldmark.New(guards, goldmark.WithExtensions(extension.Strikethrough)).Parser()
})

// Plain returns source without its markup, images and HTML tags.
// Lines and their indentation stay, with at most one blank line in a row.
func Plain(ctx context.Context, source string) (string, error) {
	w := plainWriter{source: []byte(source)}
	document, err := Parse(plainParser(), w.source, func() bool { return ctx.Err() == nil })
	if err := cmp.Or(err, context.Cause(ctx)); err != nil {
		return "", err
	}
	if err := ast.Walk(document, w.visit); err != nil {
		return "", err
	}
	w.skipTo(len(w.source))
	return w.out.String(), nil
}

// plainWriter copies the parts of source that are text, and the layout of what lies between them.
type plainWriter struct {
	source []byte
	done   int
	out    strings.Builder
}

func (w *plainWriter) visit(n ast.Node, entering bool) (ast.WalkStatus, error) {
	if !entering {
		return ast.WalkContinue, nil
	}
	switch n := n.(type) {
	case *ast.Image:
		return ast.WalkSkipChildren, nil
	case *ast.Text:
		w.keep(n.Segment)
	case *ast.AutoLink:
		address := n.Pos() + len("<")
		w.keep(text.NewSegment(address, address+len(n.Label(w.source))))
	case *ast.CodeBlock, *ast.FencedCodeBlock:
		for i := range n.Lines().Len() {
			w.keep(n.Lines().At(i))
		}
	case *ast.HTMLBlock:
		w.keepBetweenTags(n)
	}
	return ast.WalkContinue, nil
}

func (w *plainWriter) keepBetweenTags(block *ast.HTMLBlock) {
	lines := block.Lines()
	at, end := lines.At(0).Start, lines.At(lines.Len()-1).Stop
	if block.HasClosure() {
		end = block.ClosureLine.Stop
	}
	tokens := html.NewTokenizer(bytes.NewReader(w.source[at:end]))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		next := at + len(tokens.Raw())
		if kind == html.TextToken {
			w.keep(text.NewSegment(at, next))
		}
		at = next
	}
}

// keep copies a part of source, but for the line ends around it, which count as layout.
func (w *plainWriter) keep(part text.Segment) {
	start := max(part.Start, w.done)
	kept := bytes.TrimRight(w.source[start:max(part.Stop, start)], "\r\n")
	stop := start + len(kept)
	if kept = bytes.TrimLeft(kept, "\r\n"); len(kept) > 0 {
		w.skipTo(stop - len(kept))
		w.out.Write(kept)
		w.done = stop
	}
}

// skipTo passes over markup. A line that holds nothing else, such as a fence or a rule, goes with it.
func (w *plainWriter) skipTo(position int) {
	const mostLineEnds = 2
	startsLine, lineEnds := w.done == 0, 0
	for line := range bytes.Lines(w.source[w.done:position]) {
		content := bytes.TrimRight(line, "\r\n")
		isWhole := len(content) < len(line)
		isMarkup := startsLine && len(bytes.Trim(content, "> \t")) > 0
		switch {
		case isWhole && !isMarkup && lineEnds < mostLineEnds:
			w.out.Write(line[len(content):])
			lineEnds++
		case !isWhole && startsLine:
			w.out.Write(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
		}
		startsLine = true
	}
}
