// Package commonmark reads users' Markdown with goldmark, in bounded time.
package commonmark

import (
	"fmt"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// maxMarks bounds the markup characters in one paragraph, because the parser's
// time can grow with the square of those that it cannot match.
const maxMarks = 20_000

// Guard is an option that every parser given to Parse must have.
func Guard() parser.Option { return parser.WithInlineParsers(util.Prioritized(guard{}, 0)) }

// Parse reads source. It asks goOn at each markup character, and skips the rest of the text once that is false.
func Parse(guarded parser.Parser, source []byte, goOn func() bool) (ast.Node, error) {
	state := &reading{Context: parser.NewContext(), goOn: goOn}
	document := guarded.Parse(text.NewReader(source), parser.WithContext(state))
	return document, state.err
}

// reading is the parser's context for one document.
type reading struct {
	parser.Context
	goOn      func() bool
	paragraph ast.Node
	marks     int
	err       error
}

// guard sees each markup character before the other parsers do. The parser cannot
// be interrupted, so once the reading must stop, guard swallows every line that is left.
type guard struct{}

func (guard) Trigger() []byte { return []byte("*_~[]`<") }

func (guard) Parse(paragraph ast.Node, block text.Reader, context parser.Context) ast.Node {
	r := context.(*reading)
	if paragraph != r.paragraph {
		r.paragraph, r.marks = paragraph, 0
	}
	r.marks++
	if r.marks > maxMarks && r.err == nil {
		r.err = fmt.Errorf("a paragraph of the Markdown has more than the limit of %d markup characters", maxMarks)
	}
	if r.goOn() && r.err == nil {
		return nil
	}
	line, _ := block.PeekLine()
	block.Advance(len(line))
	return ast.NewText()
}
